#pragma once

#include <spoolgrad/core/scalar_type.h>

#include <cstdint>

#include "ops/src/kernels/axis.h"
#include "ops/src/kernels/loop_plan.h"

namespace spoolgrad::kernels {

/// How a reduction combines elements. Sums and products take int64 and the floating and complex
/// compute dtypes, kSumOfSquares the floating ones, kMax and kMin all that are not complex.
enum class Fold : uint8_t { kSum, kSumOfSquares, kProduct, kMax, kMin };

/// For each position of `kept`, folds `length` elements that lie `stride` apart, and divides by
/// `divisor`. Either that stride is 1, or the innermost loop of `kept` reads adjacent elements.
/// Operands, also of the plan: input, result.
struct Reduce {
  LoopPlan kept;
  int64_t length;
  int64_t stride;
  double divisor;
  Fold fold;
  ScalarType dtype;
};

/// For each line, the first position that holds the line's wanted value or a NaN. There is one.
/// Operands: positions (int64), input, wanted values.
struct FindFirst {
  Axis axis;
  ScalarType dtype;
};

/// The running sum of each line, from its first element or, if `reversed`, from its last.
/// Operands: result, input.
struct Cumsum {
  Axis axis;
  bool reversed;
  ScalarType dtype;
};

}  // namespace spoolgrad::kernels
