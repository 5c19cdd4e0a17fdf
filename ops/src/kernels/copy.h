#pragma once

#include <spoolgrad/core/device.h>

#include "core/src/dtypes.h"
#include "core/src/kernel_kind.h"
#include "ops/src/kernels/loop_plan.h"

namespace spoolgrad::kernels {

/// Copies and converts. Operands: the destination; the source, or none to fill with `constant`.
struct Copy {
  static constexpr auto kKind = detail::KernelKind::kCopy;

  bool is_large() const { return plan.numel >= kFewestToHold; }
  size_t used_bytes() const { return offsetof(Copy, plan) + plan.used_bytes(); }
  /// If elements of one dtype are written along the innermost loop and read along another, that
  /// other loop; or else 0.
  int transposed_loop() const {
    if (to != from || plan.strides[0][0] != 1 || plan.strides[0][1] <= 1) return 0;
    for (int dim = 1; dim < plan.dims; ++dim) {
      if (plan.strides[dim][1] == 1) return dim;
    }
    return 0;
  }

  ScalarType to;
  ScalarType from;
  detail::Element constant;
  /// Whether it makes a new tensor that is sound whatever has failed. On a GPU that is done even
  /// after a failed check, or state that is made once, such as an optimizer's, would be garbage for
  /// a program that catches the Error.
  bool initialises;
  LoopPlan plan;
};

/// Copies bytes to a GPU or from one. Operands: the destination and the source, with no gaps.
struct Transfer {
  int64_t bytes;
  Device to;
  Device from;
  /// Whether the destination is a tensor that existed before the operation.
  bool overwrites;
  /// Whether the operand on the CPU is pinned.
  bool is_pinned;
  /// Whether the host goes on at once. Only for an upload, or a download to pinned memory.
  bool non_blocking;
};

}  // namespace spoolgrad::kernels
