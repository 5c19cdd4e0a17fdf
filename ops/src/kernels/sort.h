#pragma once

#include <spoolgrad/core/scalar_type.h>

#include <cstdint>

#include "ops/src/kernels/axis.h"

namespace spoolgrad::kernels {

/// The first `count` elements of each line in sorted order, for a compute dtype that is not
/// complex. NaN is the largest number, and equal elements keep their order. Operands: values,
/// positions (int64), scratch (four int64 per value), input.
struct Sort {
  Axis axis;
  int64_t count;
  bool descending;
  ScalarType dtype;
};

}  // namespace spoolgrad::kernels
