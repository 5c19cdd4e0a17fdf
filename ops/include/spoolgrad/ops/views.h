#pragma once

#include <spoolgrad/core/tensor.h>

#include <optional>
#include <vector>

// Views: tensors that share the elements of another. A write through one is seen through all.

namespace spoolgrad {

/// The same elements under another shape, in which one size may be -1. A copy if no view fits.
Tensor reshape(const Tensor& self, IntArrayRef shape);
/// Dimensions `start_dim` to `end_dim` merged into one.
Tensor flatten(const Tensor& self, int64_t start_dim = 0, int64_t end_dim = -1);
/// Dimension `dim` split into several.
Tensor unflatten(const Tensor& self, int64_t dim, IntArrayRef sizes);

/// Without the dimensions of size 1: all of them, or those named.
Tensor squeeze(const Tensor& self);
Tensor squeeze(const Tensor& self, int64_t dim);
Tensor squeeze(const Tensor& self, IntArrayRef dims);
/// With a new dimension of size 1 at `dim`.
Tensor unsqueeze(const Tensor& self, int64_t dim);

/// Two dimensions swapped.
Tensor transpose(const Tensor& self, int64_t dim0, int64_t dim1);
/// The transpose of a matrix; a vector or a number as it is.
Tensor t(const Tensor& self);
/// The dimensions in the order given.
Tensor permute(const Tensor& self, IntArrayRef dims);

/// One dimension moved to another place.
Tensor movedim(const Tensor& self, int64_t source, int64_t destination);
/// Another name for transpose.
inline Tensor swapaxes(const Tensor& self, int64_t axis0, int64_t axis1) {
  return self.swapaxes(axis0, axis1);
}
/// Tensor::expand as a function; and each tensor expanded to the shape that they broadcast to.
inline Tensor broadcast_to(const Tensor& self, IntArrayRef size) { return self.expand(size); }
std::vector<Tensor> broadcast_tensors(TensorList tensors);

/// Position `index` of `dim`, without that dimension.
Tensor select(const Tensor& self, int64_t dim, int64_t index);
/// Python's `start:end:step` along `dim`.
Tensor slice(const Tensor& self, int64_t dim = 0, std::optional<int64_t> start = std::nullopt,
             std::optional<int64_t> end = std::nullopt, int64_t step = 1);
/// `length` positions of `dim` from `start`.
Tensor narrow(const Tensor& self, int64_t dim, int64_t start, int64_t length);
Tensor narrow(const Tensor& self, int64_t dim, const Tensor& start, int64_t length);
/// A diagonal of two dimensions, as the last dimension.
Tensor diagonal(const Tensor& self, int64_t offset = 0, int64_t dim1 = 0, int64_t dim2 = 1);
/// Any window on the tensor's storage.
Tensor as_strided(const Tensor& self, IntArrayRef size, IntArrayRef stride,
                  std::optional<int64_t> storage_offset = std::nullopt);

/// Pieces along `dim`: of one length (the last may be shorter), or of the lengths given.
std::vector<Tensor> split(const Tensor& self, int64_t split_size, int64_t dim = 0);
std::vector<Tensor> split(const Tensor& self, IntArrayRef split_sizes, int64_t dim = 0);
std::vector<Tensor> split_with_sizes(const Tensor& self, IntArrayRef split_sizes, int64_t dim = 0);
/// At most `chunks` pieces of one length along `dim`.
std::vector<Tensor> chunk(const Tensor& self, int64_t chunks, int64_t dim = 0);
/// Every position of `dim`, without that dimension.
std::vector<Tensor> unbind(const Tensor& self, int64_t dim = 0);

/// The real parts; a real tensor as it is.
Tensor real(const Tensor& self);
/// The imaginary parts of a complex tensor.
Tensor imag(const Tensor& self);
/// Complex numbers as pairs in a new last dimension, and back.
Tensor view_as_real(const Tensor& self);
Tensor view_as_complex(const Tensor& self);

}  // namespace spoolgrad
