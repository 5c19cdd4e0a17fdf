#pragma once

#include <spoolgrad/core/tensor.h>

#include <cstdint>

#include "core/src/observer.h"
#include "core/src/storage.h"

// Sizes, strides and offsets: how tensors are laid over storage. Nothing here is recorded on the
// tape or touches an element.

namespace spoolgrad::detail {

/// The number of elements. Throws for a negative size, or a count that overflows.
int64_t checked_numel(const char* operation, IntArrayRef sizes);

/// Row-major strides.
Dims contiguous_strides(IntArrayRef sizes);

/// The strides of a format other than Preserve. Throws if it is for another number of dimensions.
Dims strides_in_format(const char* operation, IntArrayRef sizes, MemoryFormat format);

/// Gap-free strides for `sizes` that order the dimensions as `model` does.
Dims dense_strides_like(IntArrayRef sizes, IntArrayRef model);

/// How many elements lie from the first to the last, gaps included. Throws on overflow.
int64_t span_of(const char* operation, IntArrayRef sizes, IntArrayRef strides);

/// The shape that two shapes broadcast to. Throws, naming both, if there is none.
Dims broadcast_sizes(const char* operation, IntArrayRef a, IntArrayRef b);
bool broadcasts_to(IntArrayRef from, IntArrayRef to);

/// A new, uninitialised tensor: row-major, or with the given strides.
Tensor make_tensor(const char* operation, IntArrayRef sizes, ScalarType dtype, Device device);
Tensor make_tensor(const char* operation, IntArrayRef sizes, IntArrayRef strides, ScalarType dtype,
                   Device device);

/// A tensor with no history over existing storage. The caller vouches that it fits.
Tensor make_alias(Ref<Storage> storage, ScalarType dtype, Device device, IntArrayRef sizes,
                  IntArrayRef strides, int64_t offset);
/// The same, over the storage of `source` and with its dtype.
Tensor make_alias(const Tensor& source, IntArrayRef sizes, IntArrayRef strides, int64_t offset);
/// The same elements as `source`.
Tensor make_alias(const Tensor& source);

/// Makes `tensor` show the elements of `source`, and leaves its history alone.
void adopt_elements(TensorImpl& tensor, const TensorImpl& source);

/// Whether two positions may share an element, as after expand. Exact for the layouts that views
/// other than as_strided give, and for small tensors.
bool overlaps_itself(IntArrayRef sizes, IntArrayRef strides);
bool overlaps_itself(const Tensor& tensor);

/// Whether the elements fill their span with no gap and no overlap, in any order.
bool is_dense(const Tensor& tensor);

/// Whether the address ranges of two tensors meet, also across borrowed storages.
bool may_share_memory(const Tensor& a, const Tensor& b);

/// Whether the address range of `part` lies inside that of `whole`.
bool lies_within(const Tensor& part, const Tensor& whole);

/// Whether each position of `a` is the very same element as that position of `b`.
bool same_elements(const Tensor& a, const Tensor& b);

/// Tells the observers that the thread depends on the layout of `tensor`, or is about to change it.
inline void note_use(TensorImpl& tensor) {
  notify(&Observer::on_tensor_use, tensor, Access::kRead);
}

/// The address of the first element. To read or write there, use launch() or host_access().
inline std::byte* address_of(const TensorImpl& tensor) {
  return tensor.storage->data() + tensor.offset * elementSize(tensor.dtype);
}

}  // namespace spoolgrad::detail
