#pragma once

#include <spoolgrad/core/tensor.h>

#include "autograd/src/engine/write.h"

// The one primitive under matmul, mm, bmm, mv, dot, addmm, linear and einsum.

namespace spoolgrad::detail {

/// The variations on a product. Its derivative is two more products, in other forms.
struct ProductForm {
  bool transpose_a = false;
  bool transpose_b = false;
  Scalar alpha = 1;
  Scalar beta = 1;
  /// Its formulas. With none, it is a plain product of matrices or vectors.
  const Op* op = nullptr;
};

/// `alpha * matmul(a, b) + beta * addend`, recorded as one entry. The addend may be undefined;
/// otherwise it broadcasts to the result. A vector is never transposed.
Tensor product(const char* operation, Destination destination, const Tensor& a, const Tensor& b,
               const Tensor& addend = {}, const ProductForm& form = {});

/// Moves a `result` that was computed in a wider dtype to its destination, as `dtype`.
Tensor deliver_as(const char* operation, Destination destination, const Tensor& result,
                  ScalarType dtype);

}  // namespace spoolgrad::detail
