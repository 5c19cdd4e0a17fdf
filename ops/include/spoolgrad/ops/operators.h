#pragma once

#include <spoolgrad/core/tensor.h>

// The C++ operators, element by element, with a number on either side.

#define SPOOLGRAD_OPERATOR(symbol)                          \
  Tensor operator symbol(const Tensor& a, const Tensor& b); \
  Tensor operator symbol(const Tensor& a, const Scalar& b); \
  Tensor operator symbol(const Scalar& a, const Tensor& b);

namespace spoolgrad {

/// Arithmetic. `%` is remainder().
SPOOLGRAD_OPERATOR(+)
SPOOLGRAD_OPERATOR(-)
SPOOLGRAD_OPERATOR(*)
SPOOLGRAD_OPERATOR(/)
SPOOLGRAD_OPERATOR(%)

/// Bitwise, on integers or bool.
SPOOLGRAD_OPERATOR(&)
SPOOLGRAD_OPERATOR(|)
SPOOLGRAD_OPERATOR(^)

/// Comparisons, which give bool tensors.
SPOOLGRAD_OPERATOR(==)
SPOOLGRAD_OPERATOR(!=)
SPOOLGRAD_OPERATOR(<)
SPOOLGRAD_OPERATOR(<=)
SPOOLGRAD_OPERATOR(>)
SPOOLGRAD_OPERATOR(>=)

}  // namespace spoolgrad

#undef SPOOLGRAD_OPERATOR
