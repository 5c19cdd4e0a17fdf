#pragma once

#include <spoolgrad/core/scalar_type.h>

#include "core/src/kernel_kind.h"
#include "ops/src/kernels/axis.h"
#include "ops/src/kernels/loop_plan.h"

namespace spoolgrad::kernels {

/// The softmax of each line, or its logarithm, in float32 or float64.
/// Operands: result, input.
struct Softmax {
  static constexpr auto kKind = detail::KernelKind::kSoftmax;

  bool is_large() const { return axis.inner == 1 && axis.outer * axis.length >= kFewestToHold; }

  Axis axis;
  bool logarithm;
  ScalarType dtype;
};

/// Its derivative.
/// Operands: the input's gradient, the result, the result's gradient.
struct SoftmaxBackward {
  static constexpr auto kKind = detail::KernelKind::kSoftmaxBackward;

  bool is_large() const { return forward.is_large(); }

  Softmax forward;
};

}  // namespace spoolgrad::kernels
