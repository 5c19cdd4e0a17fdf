#pragma once

#include <spoolgrad/core/scalar_type.h>

#include <cstdint>

namespace spoolgrad::kernels {

/// Throws, for binary_cross_entropy, unless every element is from 0 to 1.
/// Operands: the input and the target, both contiguous, and both float32 or float64.
struct CheckProbabilities {
  int64_t count;
  ScalarType dtype;
};

template <class T>
constexpr bool is_probability(T value) {
  return (value >= 0) & (value <= 1);
}

/// What that check found.
struct BadProbability {
  [[noreturn]] void fail() const;

  bool in_target;
  double value;
};

}  // namespace spoolgrad::kernels
