#pragma once

#include <spoolgrad/core/tensor.h>
#include <spoolgrad/ops/tensor_index.h>

#include <optional>
#include <string_view>
#include <vector>

// Other names and rarer forms of operations. An error or a tape may show the usual name.

namespace spoolgrad {

/// multiply, divide, less, greater, negative, absolute and the other second names in the list.
#define SPOOLGRAD_UNARY_ALIAS(f, first) \
  Tensor f(const Tensor& self);         \
  Tensor& f##_(Tensor& self);
#define SPOOLGRAD_BINARY_ALIAS(f, in_place, first)   \
  Tensor f(const Tensor& self, const Tensor& other); \
  Tensor f(const Tensor& self, const Scalar& other);
#include <spoolgrad/core/methods/extra/alias_list.inc>

/// Other names for sub, div, clamp, cat, outer and where.
Tensor subtract(const Tensor& self, const Tensor& other, const Scalar& alpha = 1);
Tensor subtract(const Tensor& self, const Scalar& other, const Scalar& alpha = 1);
Tensor divide(const Tensor& self, const Tensor& other,
              std::optional<std::string_view> rounding_mode);
Tensor divide(const Tensor& self, const Scalar& other,
              std::optional<std::string_view> rounding_mode);
Tensor clip(const Tensor& self, const std::optional<Tensor>& min = {},
            const std::optional<Tensor>& max = {});
Tensor& clip_(Tensor& self, const std::optional<Tensor>& min = {},
              const std::optional<Tensor>& max = {});
Tensor& clip_(Tensor& self, const std::optional<Scalar>& min,
              const std::optional<Scalar>& max = std::nullopt);
Tensor concatenate(TensorList tensors, int64_t dim = 0);
Tensor ger(const Tensor& self, const Tensor& vec2);
std::vector<Tensor> nonzero_numpy(const Tensor& self);

/// other - alpha * self.
Tensor rsub(const Tensor& self, const Tensor& other, const Scalar& alpha = 1);
Tensor rsub(const Tensor& self, const Scalar& other, const Scalar& alpha = 1);
/// Python's +x: the tensor itself.
Tensor positive(const Tensor& self);
/// A view of the whole tensor.
Tensor alias(const Tensor& self);

/// The bitwise operations with a number on the left.
Tensor bitwise_and(const Scalar& self, const Tensor& other);
Tensor bitwise_or(const Scalar& self, const Tensor& other);
Tensor bitwise_xor(const Scalar& self, const Tensor& other);

/// self << other and self >> other, on integers. A right shift keeps the sign. A negative count,
/// like one that is too large, shifts every bit out.
Tensor bitwise_left_shift(const Tensor& self, const Tensor& other);
Tensor bitwise_left_shift(const Tensor& self, const Scalar& other);
Tensor bitwise_left_shift(const Scalar& self, const Tensor& other);
Tensor bitwise_right_shift(const Tensor& self, const Tensor& other);
Tensor bitwise_right_shift(const Tensor& self, const Scalar& other);
Tensor bitwise_right_shift(const Scalar& self, const Tensor& other);

/// conj, which is always physical here. So resolving gives the tensor itself.
Tensor conj_physical(const Tensor& self);
Tensor& conj_physical_(Tensor& self);
Tensor resolve_conj(const Tensor& self);
Tensor resolve_neg(const Tensor& self);

/// The dot products along the last dimensions: [a..., k] and [b..., k] give [a..., b...]. A 0-dim
/// tensor just multiplies.
Tensor inner(const Tensor& self, const Tensor& other);
/// dot(conj(self), other).
Tensor vdot(const Tensor& self, const Tensor& other);

/// `beta * self + alpha * product`, where the product is mv, outer, or bmm summed over the batch.
/// If beta is 0, a NaN in `self` does not spread.
Tensor addmv(const Tensor& self, const Tensor& mat, const Tensor& vec, const Scalar& beta = 1,
             const Scalar& alpha = 1);
Tensor& addmv_(Tensor& self, const Tensor& mat, const Tensor& vec, const Scalar& beta = 1,
               const Scalar& alpha = 1);
Tensor addr(const Tensor& self, const Tensor& vec1, const Tensor& vec2, const Scalar& beta = 1,
            const Scalar& alpha = 1);
Tensor addbmm(const Tensor& self, const Tensor& batch1, const Tensor& batch2,
              const Scalar& beta = 1, const Scalar& alpha = 1);

/// The dtype that an elementwise operation promotes these operands to.
ScalarType result_type(const Tensor& tensor, const Tensor& other);
ScalarType result_type(const Tensor& tensor, const Scalar& other);
ScalarType result_type(const Scalar& scalar, const Tensor& tensor);
ScalarType result_type(const Scalar& scalar1, const Scalar& scalar2);
/// Other names for promoteTypes and canCast.
inline ScalarType promote_types(ScalarType a, ScalarType b) { return promoteTypes(a, b); }
inline bool can_cast(ScalarType from, ScalarType to) { return canCast(from, to); }

/// Like arange, but `end` is included, and integers give the default floating dtype too.
Tensor range(const Scalar& start, const Scalar& end, TensorOptions options = {});
Tensor range(const Scalar& start, const Scalar& end, const Scalar& step,
             TensorOptions options = {});

/// Along several dimensions.
template <class = void>
Tensor count_nonzero(const Tensor& self, IntArrayRef dim) {
  return self.count_nonzero<>(dim);
}

/// With the value of a 0-dim tensor, which gets a gradient.
Tensor index_fill(const Tensor& self, int64_t dim, const Tensor& index, const Tensor& value);

/// Indexing by a container of `optional<Tensor>`, in which nullopt is Python's `:`.
template <detail::ContainerOf<std::optional<Tensor>> Container>
Tensor index(const Tensor& self, const Container& indices) {
  return self.index(indices);
}
template <detail::ContainerOf<std::optional<Tensor>> Container>
Tensor index_put(const Tensor& self, const Container& indices, const Tensor& values,
                 bool accumulate = false) {
  return self.index_put(indices, values, accumulate);
}
template <detail::ContainerOf<std::optional<Tensor>> Container>
Tensor& index_put_(Tensor& self, const Container& indices, const Tensor& values,
                   bool accumulate = false) {
  return self.index_put_(indices, values, accumulate);
}

}  // namespace spoolgrad
