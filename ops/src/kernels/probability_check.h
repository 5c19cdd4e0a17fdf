#pragma once

#include <spoolgrad/core/error.h>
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
  [[noreturn]] void fail() const {
    detail::fail_in("binary_cross_entropy", "the ", in_target ? "target" : "input",
                    " must be from 0 to 1, but it holds ", value,
                    in_target ? "" : "; for logits use binary_cross_entropy_with_logits");
  }

  bool in_target;
  double value;
};

}  // namespace spoolgrad::kernels
