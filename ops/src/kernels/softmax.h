#pragma once

#include <spoolgrad/core/scalar_type.h>

#include "ops/src/kernels/axis.h"

namespace spoolgrad::kernels {

/// The softmax of each line, or its logarithm, in float32 or float64.
/// Operands: result, input.
struct Softmax {
  Axis axis;
  bool logarithm;
  ScalarType dtype;
};

/// Its derivative.
/// Operands: the input's gradient, the result, the result's gradient.
struct SoftmaxBackward {
  Softmax forward;
};

}  // namespace spoolgrad::kernels
