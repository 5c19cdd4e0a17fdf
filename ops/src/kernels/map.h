#pragma once

#include "core/src/dtypes.h"
#include "core/src/launch.h"
#include "ops/src/kernels/loop_plan.h"
#include "ops/src/kernels/operation_name.h"

namespace spoolgrad::kernels {

/// Applies a formula to every element. Operands: the result, then the formula's arguments. Each is
/// converted between its own dtype and `compute` on the way. One that is absent is a constant.
struct Map {
  static constexpr int kForward = -1;

  Map(int64_t count, int operands) : plan(count, operands) {}

  /// Whether on the CPU this is one run over contiguous elements of one dtype. If so, fills in
  /// `flat`.
  bool as_flat_loop(detail::Pointers data, detail::FlatLoop& flat) const;

  LoopPlan plan;
  /// Its number in formulas/list.h.
  int formula = 0;
  /// kForward, or the number of the input whose derivative is wanted.
  int part = kForward;
  ScalarType compute = kFloat32;
  ScalarType dtypes[LoopPlan::kMaxOperands];
  detail::Element constants[LoopPlan::kMaxOperands];
};

/// Throws if an integer divisor has a zero. Operand: the divisor.
struct CheckDivisor {
  LoopPlan plan;
  ScalarType dtype;
  OperationName operation;
};

}  // namespace spoolgrad::kernels
