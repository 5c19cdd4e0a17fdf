#pragma once

#include "autograd/src/tape.h"
#include "ops/src/elementwise.h"

namespace spoolgrad::detail {

/// Whether a call is to be recorded, and what the derivatives by its tracked inputs will read.
struct Tracking {
  bool recorded = false;
  formulas::Saves saves = formulas::kNothing;
};
Tracking tracking_of(const Elementwise& operation, Inputs inputs);

/// Puts an elementwise operation on the tape. `copies[i]`, if there and defined, holds the elements
/// that input i had before the operation overwrote them.
void record_elementwise(const Elementwise& operation, ScalarType compute, Inputs inputs,
                        TensorList copies, formulas::Saves saves, const Tensor& result);

}  // namespace spoolgrad::detail
