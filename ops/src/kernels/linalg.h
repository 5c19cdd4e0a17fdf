#pragma once

#include <spoolgrad/core/scalar_type.h>

#include <cstdint>

#include "ops/src/kernels/loop_plan.h"
#include "ops/src/kernels/operation_name.h"

// Each matrix here is float64 or complex128, and is stored row by row with no gaps.
// These kernels exist for the CPU alone.

namespace spoolgrad::kernels {

/// Factors `count` n by n matrices as P A = L U, and throws if one is singular.
/// Operands: the matrices, which become L and U; for each step, the row swapped in (int32).
struct LuFactor {
  ScalarType dtype;
  int64_t n;
  int64_t count;
};

/// LuFactor for matrices of any shape, which may be singular unless `needs_pivots`.
struct GeneralLuFactor {
  ScalarType dtype;
  int64_t rows;
  int64_t columns;
  int64_t count;
  bool needs_pivots;
  OperationName operation;
};

/// Solves A X = B, or Aᵀ X = B, for each matrix of a batch.
/// Operands: B, which becomes X; the two results of LuFactor.
struct LuSolve {
  ScalarType dtype;
  int64_t n;
  int64_t columns;
  bool transposed;
  LoopPlan batch;
};

/// Solves T X = B for one triangle T of each matrix of a batch.
/// Operands: B, which becomes X; the matrices.
struct TriangularSolve {
  ScalarType dtype;
  int64_t n;
  int64_t columns;
  bool is_lower;
  bool has_unit_diagonal;
  LoopPlan batch;
};

}  // namespace spoolgrad::kernels
