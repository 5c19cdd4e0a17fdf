#pragma once

#include <spoolgrad/core/tensor.h>

#include <optional>

// Products of vectors and matrices. Both factors must have one dtype, except in outer().

namespace spoolgrad {

/// The general product. A vector counts as a row on the left and as a column on the right, and
/// the dimensions before the last two are a batch, which broadcasts.
Tensor matmul(const Tensor& self, const Tensor& other);
Tensor& matmul_out(Tensor& out, const Tensor& self, const Tensor& other);

/// [m, k] times [k, n].
Tensor mm(const Tensor& self, const Tensor& mat2);
Tensor& mm_out(Tensor& out, const Tensor& self, const Tensor& mat2);

/// [b, m, k] times [b, k, n].
Tensor bmm(const Tensor& self, const Tensor& mat2);
Tensor& bmm_out(Tensor& out, const Tensor& self, const Tensor& mat2);

/// [m, k] times [k].
Tensor mv(const Tensor& self, const Tensor& vec);
Tensor& mv_out(Tensor& out, const Tensor& self, const Tensor& vec);

/// [k] times [k]. Neither is conjugated.
Tensor dot(const Tensor& self, const Tensor& other);
Tensor& dot_out(Tensor& out, const Tensor& self, const Tensor& other);

/// The matrix of all products `self[i] * vec2[j]`.
Tensor outer(const Tensor& self, const Tensor& vec2);
Tensor& outer_out(Tensor& out, const Tensor& self, const Tensor& vec2);

/// `beta * self + alpha * mm(mat1, mat2)`. If beta is 0, a NaN in `self` does not spread.
Tensor addmm(const Tensor& self, const Tensor& mat1, const Tensor& mat2, const Scalar& beta = 1,
             const Scalar& alpha = 1);
Tensor& addmm_out(Tensor& out, const Tensor& self, const Tensor& mat1, const Tensor& mat2,
                  const Scalar& beta = 1, const Scalar& alpha = 1);

/// The same with bmm.
Tensor baddbmm(const Tensor& self, const Tensor& batch1, const Tensor& batch2,
               const Scalar& beta = 1, const Scalar& alpha = 1);

/// `matmul(input, weight.t()) + bias` in one step: [..., in] and [out, in] give [..., out].
Tensor linear(const Tensor& input, const Tensor& weight, const std::optional<Tensor>& bias = {});
Tensor& linear_out(Tensor& out, const Tensor& input, const Tensor& weight,
                   const std::optional<Tensor>& bias = {});

/// The sum of a matrix's diagonal.
Tensor trace(const Tensor& self);
Tensor& trace_out(Tensor& out, const Tensor& self);

/// The cross products of the 3-vectors along `dim`, by default the first dimension of size 3.
Tensor cross(const Tensor& self, const Tensor& other, std::optional<int64_t> dim = std::nullopt);
Tensor& cross_out(Tensor& out, const Tensor& self, const Tensor& other,
                  std::optional<int64_t> dim = std::nullopt);

}  // namespace spoolgrad
