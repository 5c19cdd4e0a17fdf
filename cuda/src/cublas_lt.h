#pragma once

#include <spoolgrad/core/scalar_type.h>

#include <cstdint>

#include "core/src/dtypes.h"

namespace spoolgrad::cuda {

/// A batch of matrices that are stored column by column, each `batch_stride` elements after the
/// last.
struct BlasMatrices {
  const void* data;
  /// Whether the product uses the transpose of what is stored.
  bool transposed;
  /// From one stored column to the next: at least a column's length.
  int64_t leading;
  int64_t batch_stride;
};

/// out = alpha * a b + beta * out + bias, for `count` matrices. a is m by k and b is k by n; no
/// size is 0, and `out` is not transposed.
struct BlasCall {
  /// Of the factors, and of `out`. Sums, alpha and beta have the compute dtype.
  ScalarType dtype, result;
  int64_t m, n, k, count;
  BlasMatrices a, b, out;
  detail::Element alpha, beta;
  /// Null, or a column that is added to each of the result's.
  const void* bias;
};

/// Enqueues the call on the GPU in scope; or returns false, if cuBLAS has no kernel for it there.
bool try_blas(const BlasCall& call);

}  // namespace spoolgrad::cuda
