#pragma once

#include <spoolgrad/core/tensor.h>

#include <optional>
#include <string_view>

// The rarer ways to read and write by indices or a mask. The rules of indexing.h apply.

namespace spoolgrad {

/// The elements that `index` names in the flattened tensor, in the shape of `index`.
Tensor take(const Tensor& self, const Tensor& index);
/// A copy with `source` at those positions. With `accumulate`, it is added.
Tensor put(const Tensor& self, const Tensor& index, const Tensor& source, bool accumulate = false);

/// Like gather, but the other dimensions broadcast. With no `dim`, both tensors are flattened.
Tensor take_along_dim(const Tensor& self, const Tensor& indices,
                      std::optional<int64_t> dim = std::nullopt);

/// A copy with the elements of `source`, one after another, where `mask` is true.
Tensor masked_scatter(const Tensor& self, const Tensor& mask, const Tensor& source);

/// Like scatter, but the values sent to one position are reduced by "sum", "prod", "mean", "amax"
/// or "amin". With `include_self`, the old element is one of them. Ties share the gradient.
Tensor scatter_reduce(const Tensor& self, int64_t dim, const Tensor& index, const Tensor& source,
                      std::string_view reduce, bool include_self = true);
/// The same with the arguments of index_add, and so without "sum".
Tensor index_reduce(const Tensor& self, int64_t dim, const Tensor& index, const Tensor& source,
                    std::string_view reduce, bool include_self = true);
/// The older form of scatter_reduce, where `reduce` is "add" or "multiply".
Tensor scatter(const Tensor& self, int64_t dim, const Tensor& index, const Tensor& source,
               std::string_view reduce);
Tensor scatter(const Tensor& self, int64_t dim, const Tensor& index, const Scalar& value,
               std::string_view reduce);

}  // namespace spoolgrad
