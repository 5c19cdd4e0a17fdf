#pragma once

#include "core/src/dtypes.h"
#include "core/src/kernel_kind.h"
#include "core/src/launch.h"
#include "ops/src/kernels/loop_plan.h"
#include "ops/src/kernels/operation_name.h"

namespace spoolgrad::kernels {

/// Applies a formula to every element. Operands: the result, then the formula's arguments. Each is
/// converted between its own dtype and `compute` on the way. One that is absent is a constant.
struct Map {
  static constexpr auto kKind = detail::KernelKind::kMap;
  static constexpr int kForward = -1;

  Map(int64_t count, int operands) : plan(count, operands) {}

  bool is_large() const { return plan.numel >= kFewestToHold; }
  size_t used_bytes() const { return offsetof(Map, plan) + plan.used_bytes(); }

  /// Its number in formulas/list.h.
  int formula = 0;
  /// kForward, or the number of the input whose derivative is wanted.
  int part = kForward;
  ScalarType compute = kFloat32;
  ScalarType dtypes[LoopPlan::kMaxOperands];
  detail::Element constants[LoopPlan::kMaxOperands];
  LoopPlan plan;
};

/// Throws if an integer divisor has a zero. Operand: the divisor.
struct CheckDivisor {
  LoopPlan plan;
  ScalarType dtype;
  OperationName operation;
};

}  // namespace spoolgrad::kernels
