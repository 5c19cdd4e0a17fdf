#include <spoolgrad/core/tensor.h>

#include <ostream>

#include "core/src/layout.h"

namespace spoolgrad {
namespace {

using detail::Dims;

size_t rank_of(MemoryFormat channels_last) {
  return channels_last == MemoryFormat::ChannelsLast ? 4 : 5;
}

/// The dimensions of a channels-last tensor, innermost first.
Dims channels_last_order(size_t rank) {
  Dims order(1, 1);
  for (size_t d = rank - 1; d > 1; --d) order.push_back(static_cast<int64_t>(d));
  order.push_back(0);
  return order;
}

}  // namespace

Dims detail::strides_in_format(const char* operation, IntArrayRef sizes, MemoryFormat format) {
  checked_numel(operation, sizes);  // or the strides could overflow
  if (format == MemoryFormat::Contiguous) return contiguous_strides(sizes);
  SPOOLGRAD_REQUIRE(format != MemoryFormat::Preserve, operation,
                    "the memory format Preserve names no order here; choose another");
  SPOOLGRAD_REQUIRE(sizes.size() == rank_of(format), operation, "the memory format ", format,
                    " is for ", rank_of(format), " dimensions, but the tensor is ", sizes);
  Dims strides(sizes.size(), 0);
  int64_t stride = 1;
  for (const int64_t d : channels_last_order(sizes.size())) {
    strides[d] = stride;
    stride *= sizes[d];
  }
  return strides;
}

bool Tensor::is_contiguous(MemoryFormat format) const {
  if (format == MemoryFormat::Contiguous || format == MemoryFormat::Preserve) {
    return is_contiguous();
  }
  if (sizes().size() != rank_of(format)) return false;
  const Dims wanted = detail::strides_in_format("is_contiguous", sizes(), format);
  for (int64_t d = 0; d < dim(); ++d) {
    if (size(d) != 1 && stride(d) != wanted[d]) return false;
  }
  return true;
}

MemoryFormat Tensor::suggest_memory_format() const {
  if ((dim() != 4 && dim() != 5) || numel() == 0 || stride(1) == 0) return MemoryFormat::Contiguous;
  int64_t least = 0;
  for (const int64_t d : channels_last_order(sizes().size())) {
    // With one channel and one pixel, the strides tell no order.
    if (stride(d) < least || (d == 0 && least == stride(1))) return MemoryFormat::Contiguous;
    least = stride(d) * size(d);
  }
  return dim() == 4 ? MemoryFormat::ChannelsLast : MemoryFormat::ChannelsLast3d;
}

std::ostream& operator<<(std::ostream& out, MemoryFormat format) {
  constexpr const char* kNames[] = {"Contiguous", "Preserve", "ChannelsLast", "ChannelsLast3d"};
  return out << kNames[static_cast<int>(format)];
}

}  // namespace spoolgrad
