#pragma once

#include <spoolgrad/core/tensor.h>
#include <spoolgrad/ops/tensor_index.h>

#include <cstdint>
#include <vector>

// Reading and writing the elements that indices name. Every index is checked before anything is
// written. Values sent to one position arrive in row-major order: they are added in that order, or
// the last one stays and it alone gets the gradient.

namespace spoolgrad {

/// Python's `self[indices]`. Integers, slices, None and Ellipsis alone give a view.
Tensor index(const Tensor& self, ArrayRef<indexing::TensorIndex> indices);
Tensor& index_out(Tensor& out, const Tensor& self, ArrayRef<indexing::TensorIndex> indices);

/// Python's `self[indices] = values`. With `accumulate`, the values are added.
Tensor& index_put_(Tensor& self, ArrayRef<indexing::TensorIndex> indices, const Tensor& values,
                   bool accumulate = false);
Tensor index_put(const Tensor& self, ArrayRef<indexing::TensorIndex> indices, const Tensor& values,
                 bool accumulate = false);
Tensor& index_put_out(Tensor& out, const Tensor& self, ArrayRef<indexing::TensorIndex> indices,
                      const Tensor& values, bool accumulate = false);

/// The positions of `dim` that the vector `index` lists.
Tensor index_select(const Tensor& self, int64_t dim, const Tensor& index);
Tensor& index_select_out(Tensor& out, const Tensor& self, int64_t dim, const Tensor& index);

/// With `alpha` times position i of `source` added to position `index[i]`, both along `dim`.
Tensor index_add(const Tensor& self, int64_t dim, const Tensor& index, const Tensor& source,
                 const Scalar& alpha = 1);
Tensor& index_add_out(Tensor& out, const Tensor& self, int64_t dim, const Tensor& index,
                      const Tensor& source, const Scalar& alpha = 1);

/// With `value` at the positions of `dim` that `index` lists.
Tensor index_fill(const Tensor& self, int64_t dim, const Tensor& index, const Scalar& value);

/// With position i of `source` at position `index[i]`, both along `dim`.
Tensor index_copy(const Tensor& self, int64_t dim, const Tensor& index, const Tensor& source);

/// For `dim` 1 of a matrix, `result[i][j] = self[i][index[i][j]]`. Gradients are never sparse.
Tensor gather(const Tensor& self, int64_t dim, const Tensor& index, bool sparse_grad = false);
Tensor& gather_out(Tensor& out, const Tensor& self, int64_t dim, const Tensor& index,
                   bool sparse_grad = false);

/// For `dim` 1 of a matrix, a copy with `result[i][index[i][j]] = source[i][j]`, or `= value`.
Tensor scatter(const Tensor& self, int64_t dim, const Tensor& index, const Tensor& source);
Tensor scatter(const Tensor& self, int64_t dim, const Tensor& index, const Scalar& value);
Tensor& scatter_out(Tensor& out, const Tensor& self, int64_t dim, const Tensor& index,
                    const Tensor& source);
Tensor& scatter_out(Tensor& out, const Tensor& self, int64_t dim, const Tensor& index,
                    const Scalar& value);

/// Like scatter, but the values are added.
Tensor scatter_add(const Tensor& self, int64_t dim, const Tensor& index, const Tensor& source);
Tensor& scatter_add_out(Tensor& out, const Tensor& self, int64_t dim, const Tensor& index,
                        const Tensor& source);

/// The elements where `mask` is true, as a vector. The two are broadcast together.
Tensor masked_select(const Tensor& self, const Tensor& mask);
Tensor& masked_select_out(Tensor& out, const Tensor& self, const Tensor& mask);

/// The coordinates of the elements that are not zero, one row for each, in row-major order.
Tensor nonzero(const Tensor& self);
Tensor& nonzero_out(Tensor& out, const Tensor& self);

/// The same coordinates as one vector for each dimension.
std::vector<Tensor> where(const Tensor& condition);

/// int64 labels as rows of zeros with a single one. -1 takes the largest label for the last class.
Tensor one_hot(const Tensor& self, int64_t num_classes = -1);

}  // namespace spoolgrad
