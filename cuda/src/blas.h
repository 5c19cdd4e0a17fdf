#pragma once

#include <cstdint>

// The one door to cuBLAS, in its own terms: matrices are stored column by column.

namespace spoolgrad::cuda {

/// A batch of matrices, each `batch_stride` elements after the last.
template <class T>
struct BlasMatrices {
  T* data;
  /// Whether the product uses the transpose of what is stored.
  bool transposed;
  /// From one stored column to the next: at least a column's length.
  int leading;
  int64_t batch_stride;
};

/// Enqueues out = alpha * a b + beta * out for `count` matrices, on the GPU in scope. a is m by k
/// and b is k by n; no size is 0, and `out` is not transposed. T is float, double or a Complex.
template <class T>
void blas_gemm(int m, int n, int k, int count, T alpha, const BlasMatrices<const T>& a,
               const BlasMatrices<const T>& b, T beta, const BlasMatrices<T>& out);

}  // namespace spoolgrad::cuda
