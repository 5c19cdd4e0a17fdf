#pragma once

#include <spoolgrad/core/scalar_type.h>

#include <cstdint>

#include "core/src/kernel_kind.h"
#include "ops/src/kernels/axis.h"
#include "ops/src/kernels/loop_plan.h"

namespace spoolgrad::kernels {

/// How a reduction combines its terms. kSum and kProduct take int64 and the floating and complex
/// compute dtypes, kMax and kMin all that are not complex, and the other two the floating ones.
/// kNorm is the root of kSumOfSquares.
enum class Fold : uint8_t { kSum, kSumOfSquares, kNorm, kProduct, kMax, kMin };

/// What an element x contributes. `a` and `b` are numbers that are given for each result.
enum class Term : uint8_t {
  kElement,      // x
  kMagnitude,    // |x|
  kPower,        // (|x| / a)^exponent
  kExponential,  // exp(x - a)
  kDeviation,    // (x - a) / 2 - b; half of a difference cannot overflow
};

/// The arithmetic of a reduction.
struct Folding {
  constexpr bool takes_magnitudes() const {
    return term == Term::kMagnitude || term == Term::kPower;
  }

  Fold fold;
  /// Each element is converted to `read_as` and then to `dtype`, in which the terms are folded.
  ScalarType read_as;
  ScalarType dtype;
  ScalarType result;
  Term term = Term::kElement;
  /// A floating sum is divided by this, before any root is taken.
  double divisor = 1;
  double exponent = 1;
};

/// For each position of `kept`, folds the elements that `reduced` walks from there. The input may
/// have any dtype and strides. A result that fits is not lost to an overflow or underflow on the
/// way. Given `scales`, neither is a sum or norm that does not fit: it is left multiplied by its
/// scale, which is 1 for all others.
/// Operands: input and result, which `kept` walks; then a, b and scales, which are optional, and
/// are laid out like the result in the dtype of the terms.
struct Reduce {
  static constexpr auto kKind = detail::KernelKind::kReduce;
  enum Operand : uint8_t { kInput, kResult, kA, kB, kScales };

  LoopPlan kept;
  LoopPlan reduced;
  ScalarType input;
  Folding folding;
};

/// For each position of `kept`, the number of the first element that `reduced` walks from there
/// that is the wanted value or a NaN. There is one.
/// Operands: input and numbers (int64), which `kept` walks; the wanted values, which are laid out
/// like the numbers in the input's compute dtype.
struct FindFirst {
  LoopPlan kept;
  LoopPlan reduced;
  ScalarType input;
};

/// The running sum of each line, from its first element or, if `reversed`, from its last.
/// Operands: result, input.
struct Cumsum {
  Axis axis;
  bool reversed;
  ScalarType dtype;
};

/// The running product of each line, in int64, float64 or complex128. Operands: result, input.
struct Cumprod {
  Axis axis;
  ScalarType dtype;
};

/// Its derivative, (grad[i] y[i] + ... + grad[last] y[last]) / x[i], in WideFloat numbers.
/// Operands: the input's gradient, a buffer of one WideFloat for each element, input, the result's
/// gradient.
struct CumprodBackward {
  Cumprod forward;
};

}  // namespace spoolgrad::kernels
