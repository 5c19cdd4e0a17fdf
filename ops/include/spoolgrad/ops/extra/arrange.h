#pragma once

#include <spoolgrad/core/tensor.h>

#include <vector>

// The rarer ways to make, reshape, split and join tensors.

namespace spoolgrad {

/// `base` to the power of linspace(start, end, steps).
Tensor logspace(const Scalar& start, const Scalar& end, int64_t steps, double base = 10,
                TensorOptions options = {});

/// The coordinates of what tril or triu keeps of a `row` by `col` matrix: a row of row numbers, and
/// one of column numbers. They are int64, or int32 if the options say so.
Tensor tril_indices(int64_t row, int64_t col, int64_t offset = 0, TensorOptions options = {});
Tensor triu_indices(int64_t row, int64_t col, int64_t offset = 0, TensorOptions options = {});

/// Square matrices in the result's dimensions `dim1` and `dim2`, with the last dimension of `self`
/// on a diagonal and zeros elsewhere.
Tensor diag_embed(const Tensor& self, int64_t offset = 0, int64_t dim1 = -2, int64_t dim2 = -1);
/// diag() of the flattened tensor.
Tensor diagflat(const Tensor& self, int64_t offset = 0);
/// The matrices corner to corner along a diagonal, with zeros elsewhere. A vector counts as a row.
Tensor block_diag(TensorList tensors);

/// The Kronecker product: a copy of `other` for each element of `self`, multiplied by it.
Tensor kron(const Tensor& self, const Tensor& other);
/// Sums products over the pairs of dimensions named. Those left of `self` come first in the result.
Tensor tensordot(const Tensor& self, const Tensor& other, IntArrayRef dims_self,
                 IntArrayRef dims_other);
/// Every way to pick one element of each vector, a row for each. A single vector stays as it is.
Tensor cartesian_prod(TensorList tensors);

/// A view with dimensions of size 1 added, if it has too few. [n] becomes [1, n] or [1, n, 1].
Tensor atleast_1d(const Tensor& self);
Tensor atleast_2d(const Tensor& self);
Tensor atleast_3d(const Tensor& self);
std::vector<Tensor> atleast_1d(TensorList tensors);
std::vector<Tensor> atleast_2d(TensorList tensors);
std::vector<Tensor> atleast_3d(TensorList tensors);

/// cat of columns, where a vector is one column.
Tensor column_stack(TensorList tensors);
/// Another name for vstack.
Tensor row_stack(TensorList tensors);
/// cat along the third dimension, after atleast_3d.
Tensor dstack(TensorList tensors);

/// Views of pieces along `dim`: exactly `sections` of nearly one length, or cut before each of
/// `indices`. A tensor of either is int64, and is read on the host.
std::vector<Tensor> tensor_split(const Tensor& self, int64_t sections, int64_t dim = 0);
std::vector<Tensor> tensor_split(const Tensor& self, IntArrayRef indices, int64_t dim = 0);
std::vector<Tensor> tensor_split(const Tensor& self, const Tensor& indices_or_sections,
                                 int64_t dim = 0);
/// tensor_split that undoes vstack, hstack or dstack. `sections` must divide the length.
std::vector<Tensor> vsplit(const Tensor& self, int64_t sections);
std::vector<Tensor> vsplit(const Tensor& self, IntArrayRef indices);
std::vector<Tensor> hsplit(const Tensor& self, int64_t sections);
std::vector<Tensor> hsplit(const Tensor& self, IntArrayRef indices);
std::vector<Tensor> dsplit(const Tensor& self, int64_t sections);
std::vector<Tensor> dsplit(const Tensor& self, IntArrayRef indices);

/// A copy turned by `k` right angles, from the first of `dims` towards the second.
Tensor rot90(const Tensor& self, int64_t k = 1, IntArrayRef dims = {0, 1});
/// flip() of the second dimension, and of the first.
Tensor fliplr(const Tensor& self);
Tensor flipud(const Tensor& self);

/// The elements as a contiguous vector; a view if the tensor is contiguous.
Tensor ravel(const Tensor& self);
/// Several dimensions moved to other places. The rest keep their order.
Tensor movedim(const Tensor& self, IntArrayRef source, IntArrayRef destination);
/// Other names for movedim and transpose.
Tensor moveaxis(const Tensor& self, IntArrayRef source, IntArrayRef destination);
Tensor moveaxis(const Tensor& self, int64_t source, int64_t destination);
Tensor swapdims(const Tensor& self, int64_t dim0, int64_t dim1);

}  // namespace spoolgrad
