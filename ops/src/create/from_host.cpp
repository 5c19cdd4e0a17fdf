#include <spoolgrad/ops/creation.h>

#include <cstdint>
#include <cstring>
#include <optional>
#include <utility>

#include "core/src/cuda_backend.h"
#include "ops/src/cpu/convert.h"
#include "ops/src/create/factory.h"

// Tensors from the program's own data: tensor() copies it, and from_blob() borrows it.

namespace spoolgrad {

using detail::TensorLiteral;

namespace {

/// The shape that the first item at each depth suggests.
Dims sizes_of(const TensorLiteral& literal) {
  Dims sizes;
  for (const TensorLiteral* item = &literal; item->kind != TensorLiteral::kNumber;
       item = item->items) {
    sizes.push_back(item->count);
    if (item->kind == TensorLiteral::kArray || item->count == 0) break;
  }
  return sizes;
}

/// Calls `visit` on each number and array in order, and throws if they do not make up `sizes`.
template <class Visit>
void for_each_leaf(const TensorLiteral& literal, IntArrayRef sizes, const Visit& visit) {
  const Dims found = sizes_of(literal);
  SPOOLGRAD_REQUIRE(sizes == found, "tensor", "the braces are ragged: an item of shape ",
                    IntArrayRef(found), " follows one of shape ", sizes);
  if (literal.kind != TensorLiteral::kBraces) return visit(literal);
  for (int64_t i = 0; i < literal.count; ++i) {
    for_each_leaf(literal.items[i], sizes.slice(1), visit);
  }
}

/// As in libtorch, the types of C++'s plain literals give way to Python's defaults.
ScalarType default_dtype(ScalarType written) {
  if (written == kInt32) return kInt64;
  return written == kFloat32 || written == kFloat64 ? get_default_dtype() : written;
}

/// Writes the elements of a number or an array at `to`, and returns where the next ones go.
std::byte* write_leaf(const TensorLiteral& leaf, ScalarType dtype, std::byte* to) {
  if (leaf.kind == TensorLiteral::kArray) {
    SPOOLGRAD_REQUIRE(
        isComplexType(dtype) || !isComplexType(leaf.dtype), "tensor", "the numbers are ",
        leaf.dtype, ", and ", dtype,
        " would drop their imaginary parts; give a complex dtype, and then take real()");
    if (leaf.count > 0) cpu::converter(dtype, leaf.dtype)(to, 1, leaf.elements, 1, leaf.count);
    return to + leaf.count * elementSize(dtype);
  }
  detail::check_fits("tensor", leaf.number, dtype);
  std::memcpy(to, detail::to_element(leaf.number, dtype).bytes, elementSize(dtype));
  return to + elementSize(dtype);
}

}  // namespace

Tensor tensor(const TensorLiteral& values, TensorOptions options) {
  const Dims sizes = sizes_of(values);
  std::optional<ScalarType> widest;
  for_each_leaf(values, sizes, [&](const TensorLiteral& leaf) {
    const ScalarType own = default_dtype(leaf.dtype);
    widest = promoteTypes(widest.value_or(own), own);
  });
  options = detail::with_default(widest.value_or(get_default_dtype()), options);
  detail::check_requires_grad("tensor", options);

  const ScalarType dtype = options.dtype();
  const Tensor on_host = detail::make_tensor("tensor", sizes, dtype, kCPU);
  if (options.pinned_memory()) {
    detail::check_pinnable("tensor", options.device());
    detail::pin_new_tensor("tensor", on_host);
  }
  std::byte* next = detail::host_access("tensor", on_host);
  for_each_leaf(values, sizes,
                [&](const TensorLiteral& leaf) { next = write_leaf(leaf, dtype, next); });
  return on_host.to(options.device(), dtype, false, false, options.memory_format_opt())
      .requires_grad_(options.requires_grad());
}

Tensor from_blob(void* data, IntArrayRef sizes, IntArrayRef strides,
                 std::function<void(void*)> deleter, TensorOptions options) {
  const ScalarType dtype = options.dtype();
  const Device device = detail::resolved("from_blob", options.device());
  detail::check_requires_grad("from_blob", options);
  SPOOLGRAD_REQUIRE(
      options.memory_format_opt().value_or(MemoryFormat::Contiguous) == MemoryFormat::Contiguous,
      "from_blob", "it takes no memory format; give the strides instead");
  const int64_t span = detail::span_of("from_blob", sizes, strides);
  SPOOLGRAD_REQUIRE(data != nullptr || span == 0, "from_blob",
                    "the pointer is null, but the sizes ", sizes, " call for ", span, " elements");
  const size_t alignment = elementSize(toRealValueType(dtype));
  SPOOLGRAD_REQUIRE(reinterpret_cast<uintptr_t>(data) % alignment == 0, "from_blob", dtype,
                    " needs an address that is a multiple of ", alignment, ", but got ", data,
                    "; copy the bytes to aligned memory");
  SPOOLGRAD_REQUIRE(device.is_cpu() || span == 0 || cuda::holds_address(device, data), "from_blob",
                    "the address ", data, " is not in the memory of ", device,
                    "; borrow it where it is, and move the tensor with to()");

  auto storage =
      detail::Storage::borrow(data, span * elementSize(dtype), std::move(deleter), device);
  const Tensor result = detail::make_alias(std::move(storage), dtype, device, sizes, strides, 0);
  return result.requires_grad_(options.requires_grad());
}

Tensor from_blob(void* data, IntArrayRef sizes, std::function<void(void*)> deleter,
                 TensorOptions options) {
  detail::checked_numel("from_blob", sizes);  // or the strides could overflow
  return from_blob(data, sizes, detail::contiguous_strides(sizes), std::move(deleter), options);
}

Tensor from_blob(void* data, IntArrayRef sizes, IntArrayRef strides, TensorOptions options) {
  return from_blob(data, sizes, strides, nullptr, options);
}

Tensor from_blob(void* data, IntArrayRef sizes, TensorOptions options) {
  return from_blob(data, sizes, std::function<void(void*)>(), options);
}

}  // namespace spoolgrad
