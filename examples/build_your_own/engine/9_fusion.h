#pragma once

// Assignment 9: fusion.

#include "4_broadcast.h"

namespace mini {

/// A number, and how fast it moves with the input of a formula. A constant has the slope 0.
struct Dual {
  Dual(float number, float rate = 0) : value(number), slope(rate) {}
  float value;
  float slope;
};

inline Dual operator+(Dual a, Dual b) { return {a.value + b.value, a.slope + b.slope}; }
inline Dual operator-(Dual a, Dual b) { return {a.value - b.value, a.slope - b.slope}; }
inline Dual operator-(Dual a) { return {-a.value, -a.slope}; }

inline Dual operator*(Dual a, Dual b) {
  // BEGIN SOLUTION
  return {a.value * b.value, a.slope * b.value + a.value * b.slope};
  // END SOLUTION
}

inline Dual operator/(Dual a, Dual b) {
  // BEGIN SOLUTION
  const float y = a.value / b.value;
  return {y, (a.slope - y * b.slope) / b.value};
  // END SOLUTION
}

inline Dual exp(Dual a) {
  // BEGIN SOLUTION
  const float y = std::exp(a.value);
  return {y, a.slope * y};
  // END SOLUTION
}

inline Dual log(Dual a) {
  // BEGIN SOLUTION
  return {std::log(a.value), a.slope / a.value};
  // END SOLUTION
}

/// formula(x) for each element, as one entry "fused". The formula takes a float or a Dual. For
/// row-major arrays, forward makes only the result, and the derivative only the gradient.
template <class Formula>
Tensor fuse(const Tensor& a, Formula formula) {
  // BEGIN SOLUTION
  const Array x = contiguous(a->value), y = zeros(x.shape);
  std::transform(x.data(), x.data() + count(x.shape), y.data(), formula);
  return record("fused", y, {a}, [x, formula](const Array& grad) {
    const Array arriving = contiguous(grad), leaving = zeros(x.shape);
    std::transform(x.data(), x.data() + count(x.shape), arriving.data(), leaving.data(),
                   [&](float at, float factor) { return factor * formula(Dual(at, 1)).slope; });
    return std::vector{leaving};
  });
  // END SOLUTION
}

}  // namespace mini
