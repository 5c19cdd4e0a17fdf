#pragma once

#include <spoolgrad/core/scalar_type.h>

#include <cstdint>

#include "ops/src/kernels/operation_name.h"

// Kernels for the CPU alone. Each matrix is float64 or complex128, and is stored row by row with no
// gaps. Threads share out the matrices of a batch.

namespace spoolgrad::kernels {

/// The input of a decomposition, which is not empty.
struct MatrixBatch {
  OperationName operation;
  ScalarType dtype;
  int64_t count;
  int64_t rows;
  int64_t columns;
};

/// Operands: the matrices, which become their lower factors; for each, 0 or the order of the first
/// leading minor that is not positive definite (int32). With `must_succeed`, that throws instead.
struct CholeskyFactor {
  MatrixBatch input;
  bool must_succeed;
};

/// Operands: the matrices; Q with `inner` columns, which may be absent; R.
struct QrFactor {
  MatrixBatch input;
  int64_t inner;
};

/// Operands: the matrices; the eigenvalues (float64); the eigenvectors, which may be absent.
/// Vectors whose values differ by a fraction of less than `tie` are mixed, unless it is 0: see
/// ties.h.
struct EighFactor {
  MatrixBatch input;
  double tie;
};

/// Operands: the matrices; the singular values (float64); U and V, which may both be absent.
struct SvdFactor {
  MatrixBatch input;
  double tie;
  bool full;
  bool must_be_finite;
};

/// Operands: the matrices, which become their exponentials.
struct MatrixExponential {
  MatrixBatch input;
};

/// Warns that a gradient holds noise: see ties.h. Operands: whether it does (bool).
struct NoiseWarning {
  OperationName operation;
};

/// Applies `steps` row swaps to 0, 1, 2 and so on, and throws if one names no row.
/// Operands: the swaps, counted from 1 (int32); the order of the rows (int64).
struct RowOrder {
  OperationName operation;
  int64_t count;
  int64_t steps;
  int64_t rows;
};

}  // namespace spoolgrad::kernels
