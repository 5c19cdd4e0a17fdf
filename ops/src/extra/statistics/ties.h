#pragma once

#include <spoolgrad/ops/operators.h>

// Giving a gradient to a value that was found without one, such as a maximum or a median. The
// elements that tie for it share the gradient, if it is written as
//
//   offset − Σ gaps / Σ ties,   where offset = finite_part(value) and gaps = gaps_at(ties, ...)
//
// For a finite value every gap is exactly 0. Otherwise the gaps carry the infinity or NaN.

namespace spoolgrad::detail {

/// Where `x` equals `value`, or both are NaN.
inline Tensor ties_with(const Tensor& x, const Tensor& value) {
  return (x == value) | (x.isnan() & value.isnan());
}

/// `value` where it is finite, and 0 elsewhere.
inline Tensor finite_part(const Tensor& value) { return value.nan_to_num(0, 0, 0); }

/// `finite_part(value) − x` at the ties, and 0 elsewhere.
inline Tensor gaps_at(const Tensor& ties, const Tensor& x, const Tensor& value) {
  const Tensor others = ties.logical_not();
  return finite_part(value).masked_fill(others, 0) - x.masked_fill(others, 0);
}

}  // namespace spoolgrad::detail
