#pragma once

#include <cstdint>

// The matrix product, for any kernel that needs one.

namespace spoolgrad::cuda {

/// A batch of matrices at any strides, in elements. Their sizes are in Gemm.
template <class T>
struct Matrices {
  T* data;
  int64_t row_stride;
  int64_t column_stride;
  /// 0 if one matrix serves the whole batch.
  int64_t batch_stride = 0;

  Matrices transposed() const { return {data, column_stride, row_stride, batch_stride}; }
  Matrices<const T> read_only() const { return {data, row_stride, column_stride, batch_stride}; }
};

/// out = alpha * a b + beta * out, for each of `count` matrices. a is m by k, and b is k by n.
/// With a beta of 0, `out` is not read. It overlaps neither itself nor an input.
template <class T>
struct Gemm {
  int64_t m, n, k;
  Matrices<T> out;
  Matrices<const T> a, b;
  T alpha = 1;
  T beta = 0;
  int64_t count = 1;
};

/// Enqueues the product on the GPU in scope, for float or double. Any size may be 0. An operand is
/// copied unless its rows or its columns are contiguous. cuBLAS runs even when a check on values
/// has failed, so `out` must be a new result or scratch.
template <class T>
void gemm(const Gemm<T>& product);

}  // namespace spoolgrad::cuda
