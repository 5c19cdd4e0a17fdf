#include "core/src/layout.h"

#include <algorithm>
#include <functional>
#include <limits>
#include <new>
#include <utility>
#include <vector>

#include "core/src/allocator.h"
#include "core/src/cuda_backend.h"

namespace spoolgrad::detail {
namespace {

// Leaves room for the largest element, so that a count of bytes cannot overflow either. With 32
// bits, as in WebAssembly, it binds views too: any size or count of bytes then fits in a size_t.
constexpr int64_t kMaxElements =
    sizeof(size_t) == 4 ? 250'000'000 : std::numeric_limits<int64_t>::max() / 32;

[[gnu::always_inline]] inline Tensor new_tensor(Ref<Storage> storage, ScalarType dtype,
                                                const Device& device) {
  void* block = allocate(sizeof(TensorImpl));
  return Tensor(Ref<TensorImpl>::adopt(new (block) TensorImpl(std::move(storage), dtype, device)));
}

[[gnu::always_inline]] inline Ref<Storage> new_storage(const char* operation,
                                                       const IntArrayRef& sizes, int64_t count,
                                                       ScalarType dtype, Device device) {
  try {
    return Storage::make(count * elementSize(dtype), device);
  } catch (const OutOfMemory& error) {
    throw OutOfMemory(str(operation, ": ", error.msg(), " for a ", dtype, " tensor ", sizes));
  }
}

// Replaces each size with its row-major stride.
void sizes_to_strides(Dims& sizes) {
  int64_t stride = 1, inner_size = 1;
  for (size_t dim = sizes.size(); dim-- > 0;) {
    stride *= std::max<int64_t>(inner_size, 1);
    inner_size = std::exchange(sizes[dim], stride);
  }
}

// The dimensions that hold more than one position, from the smallest stride to the largest.
Dims dims_by_stride(IntArrayRef sizes, IntArrayRef strides) {
  Dims order;
  for (size_t dim = sizes.size(); dim-- > 0;) {
    if (sizes[dim] == 1) continue;
    size_t place = order.size();
    while (place > 0 && strides[order[place - 1]] > strides[dim]) --place;
    order.insert_at(place, static_cast<int64_t>(dim));
  }
  return order;
}

const std::byte* end_of(const TensorImpl& tensor) {
  return address_of(tensor) +
         span_of("overlap", tensor.sizes, tensor.strides) * elementSize(tensor.dtype);
}

[[gnu::noinline]] bool ranges_meet(const TensorImpl& a, const TensorImpl& b) {
  const std::less<> before;
  return before(address_of(a), end_of(b)) && before(address_of(b), end_of(a));
}

bool has_repeated_offset(IntArrayRef sizes, IntArrayRef strides) {
  std::vector<int64_t> offsets{0};
  for (size_t dim = 0; dim < sizes.size(); ++dim) {
    const size_t known = offsets.size();
    for (int64_t step = 1; step < sizes[dim]; ++step) {
      for (size_t i = 0; i < known; ++i) offsets.push_back(offsets[i] + step * strides[dim]);
    }
  }
  std::sort(offsets.begin(), offsets.end());
  return std::adjacent_find(offsets.begin(), offsets.end()) != offsets.end();
}

}  // namespace

// Inlined into itself to free a view's base, it would be slower for every tensor.
template <>
[[gnu::noinline]] void destroy<TensorImpl>(Counted* object) noexcept {
  auto* tensor = static_cast<TensorImpl*>(object);
  tensor->~TensorImpl();
  deallocate(tensor, sizeof(TensorImpl));
}

int64_t checked_numel(const char* operation, IntArrayRef sizes) {
  // Sizes of 0 are left out of the product, since strides are made of the others.
  int64_t count = 1;
  bool empty = false;
  for (const int64_t size : sizes) {
    SPOOLGRAD_REQUIRE(size >= 0, operation, "the shape ", sizes, " has a negative size");
    if (size == 0) empty = true;
    const bool overflows = size > 0 && __builtin_mul_overflow(count, size, &count);
    SPOOLGRAD_REQUIRE(!overflows && count <= kMaxElements, operation, "the shape ", sizes,
                      " has too many elements: their count overflows the limit of ", kMaxElements);
  }
  return empty ? 0 : count;
}

Dims contiguous_strides(IntArrayRef sizes) {
  Dims strides = sizes;
  sizes_to_strides(strides);
  return strides;
}

Dims dense_strides_like(IntArrayRef sizes, IntArrayRef model) {
  Dims strides = contiguous_strides(sizes);
  int64_t next = 1;
  for (const int64_t dim : dims_by_stride(sizes, model)) {
    if (model[dim] == 0) return contiguous_strides(sizes);  // an expanded tensor has no order
    strides[dim] = next;
    next *= std::max<int64_t>(sizes[dim], 1);
  }
  return strides;
}

int64_t span_of(const char* operation, IntArrayRef sizes, IntArrayRef strides) {
  SPOOLGRAD_REQUIRE(sizes.size() == strides.size(), operation, "the shape ", sizes,
                    " and the strides ", strides, " differ in length");
  int64_t span = 1;
  for (size_t dim = 0; dim < sizes.size(); ++dim) {
    SPOOLGRAD_REQUIRE(strides[dim] >= 0, operation, "the strides ", strides,
                      " must not be negative");
    int64_t reach = 0;
    const bool overflows =
        __builtin_mul_overflow(std::max<int64_t>(sizes[dim], 1) - 1, strides[dim], &reach);
    SPOOLGRAD_REQUIRE(!overflows && std::max(reach, strides[dim]) <= kMaxElements - span, operation,
                      "the shape ", sizes, " with the strides ", strides, " overflows");
    span += reach;
  }
  return checked_numel(operation, sizes) == 0 ? 0 : span;
}

Dims broadcast_sizes(const char* operation, IntArrayRef a, IntArrayRef b) {
  const IntArrayRef shorter = a.size() < b.size() ? a : b;
  Dims sizes = a.size() < b.size() ? b : a;
  int64_t* size = sizes.end() - shorter.size();
  for (const int64_t other : shorter) {
    SPOOLGRAD_REQUIRE(*size == other || *size == 1 || other == 1, operation, "the shapes ", a,
                      " and ", b, " do not broadcast: counted from the right, each pair of sizes ",
                      "must be equal or hold a 1");
    if (*size == 1) *size = other;
    ++size;
  }
  return sizes;
}

bool broadcasts_to(IntArrayRef from, IntArrayRef to) {
  return from.size() <= to.size() &&
         std::equal(from.rbegin(), from.rend(), to.rbegin(),
                    [](int64_t size, int64_t wanted) { return size == wanted || size == 1; });
}

Tensor make_tensor(const char* operation, IntArrayRef sizes, ScalarType dtype, Device device) {
  const int64_t count = checked_numel(operation, sizes);
  device = resolved(operation, device);
  Tensor tensor = new_tensor(new_storage(operation, sizes, count, dtype, device), dtype, device);
  TensorImpl& impl = tensor.impl();
  impl.numel = count;
  impl.sizes.append(sizes);
  impl.strides.append(sizes);
  sizes_to_strides(impl.strides);
  return tensor;
}

Tensor make_tensor(const char* operation, IntArrayRef sizes, IntArrayRef strides, ScalarType dtype,
                   Device device) {
  const int64_t span = span_of(operation, sizes, strides);
  device = resolved(operation, device);
  return make_alias(new_storage(operation, sizes, span, dtype, device), dtype, device, sizes,
                    strides, 0);
}

Tensor make_alias(Ref<Storage> storage, ScalarType dtype, Device device, IntArrayRef sizes,
                  IntArrayRef strides, int64_t offset) {
  Tensor tensor = new_tensor(std::move(storage), dtype, device);
  TensorImpl& impl = tensor.impl();
  impl.offset = offset;
  impl.sizes.append(sizes);
  impl.strides.append(strides);
  for (size_t dim = sizes.size(); dim-- > 0;) {
    if (sizes[dim] != 1 && strides[dim] != impl.numel) impl.contiguous = false;
    impl.numel *= sizes[dim];
  }
  impl.contiguous |= impl.numel == 0;
  return tensor;
}

Tensor make_alias(const Tensor& source, IntArrayRef sizes, IntArrayRef strides, int64_t offset) {
  TensorImpl& impl = source.impl();
  note_use(impl);
  return make_alias(impl.storage, impl.dtype, impl.device, sizes, strides, offset);
}

// Everything that the tape saves comes through here, so the layout is copied and not worked out.
Tensor make_alias(const Tensor& source) {
  TensorImpl& original = source.impl();
  note_use(original);
  Tensor tensor = new_tensor(original.storage, original.dtype, original.device);
  TensorImpl& impl = tensor.impl();
  impl.contiguous = original.contiguous;
  impl.offset = original.offset;
  impl.numel = original.numel;
  impl.sizes.append(original.sizes);
  impl.strides.append(original.strides);
  return tensor;
}

void adopt_elements(TensorImpl& tensor, const TensorImpl& source) {
  note_use(tensor);
  tensor.dtype = source.dtype;
  tensor.device = source.device;
  tensor.contiguous = source.contiguous;
  tensor.storage = source.storage;
  tensor.offset = source.offset;
  tensor.numel = source.numel;
  tensor.sizes = source.sizes;
  tensor.strides = source.strides;
}

bool overlaps_itself(IntArrayRef sizes, IntArrayRef strides) {
  constexpr int64_t kMaxToEnumerate = int64_t{1} << 20;
  const int64_t count = checked_numel("overlap", sizes);
  if (count == 0) return false;
  // If each dimension steps over all that the finer ones reach, no two positions can meet.
  int64_t reach = 0;
  for (const int64_t dim : dims_by_stride(sizes, strides)) {
    if (strides[dim] <= reach) {
      const bool outnumbers_elements = count > span_of("overlap", sizes, strides);
      return strides[dim] == 0 || outnumbers_elements || count > kMaxToEnumerate ||
             has_repeated_offset(sizes, strides);
    }
    reach += (sizes[dim] - 1) * strides[dim];
  }
  return false;
}

bool overlaps_itself(const Tensor& tensor) {
  return !tensor.is_contiguous() && overlaps_itself(tensor.sizes(), tensor.strides());
}

bool is_dense(const Tensor& tensor) {
  if (tensor.is_contiguous()) return true;
  int64_t next = 1;
  for (const int64_t dim : dims_by_stride(tensor.sizes(), tensor.strides())) {
    if (tensor.stride(dim) != next) return false;
    next *= tensor.size(dim);
  }
  return true;
}

bool may_share_memory(const Tensor& a, const Tensor& b) {
  if (a.numel() == 0 || b.numel() == 0) return false;
  if (a.is_same(b)) return true;
  const TensorImpl& first = a.impl();
  const TensorImpl& second = b.impl();
  const bool borrowed = first.storage->is_borrowed() || second.storage->is_borrowed();
  if (first.storage != second.storage && (!borrowed || first.device != second.device)) return false;
  return ranges_meet(first, second);
}

bool lies_within(const Tensor& part, const Tensor& whole) {
  return part.numel() == 0 ||
         (part.is_alias_of(whole) && address_of(part.impl()) >= address_of(whole.impl()) &&
          end_of(part.impl()) <= end_of(whole.impl()));
}

bool same_elements(const Tensor& a, const Tensor& b) {
  if (a.is_same(b)) return true;
  if (address_of(a.impl()) != address_of(b.impl()) || a.dtype() != b.dtype()) return false;
  if (a.sizes() != b.sizes()) return false;
  for (int64_t dim = 0; dim < a.dim(); ++dim) {
    if (a.size(dim) != 1 && a.stride(dim) != b.stride(dim)) return false;
  }
  return true;
}

}  // namespace spoolgrad::detail
