#pragma once

#include <spoolgrad/core/scalar_type.h>

#include <cstdint>
#include <type_traits>
#include <utility>

#include "core/src/dtypes.h"

// The matrix product, for any kernel that needs one.

namespace spoolgrad::cuda {

/// A batch of matrices at any strides, in elements. Their sizes are in Gemm.
struct Matrices {
  Matrices() = default;
  template <class T>
  Matrices(T* first, int64_t row, int64_t column, int64_t batch = 0)
      : data(const_cast<std::remove_const_t<T>*>(first)),
        dtype(detail::kDtypeOf<std::remove_const_t<T>>),
        row_stride(row),
        column_stride(column),
        batch_stride(batch) {}

  Matrices transposed() const {
    Matrices other = *this;
    std::swap(other.row_stride, other.column_stride);
    return other;
  }

  void* data = nullptr;
  ScalarType dtype = kFloat32;
  int64_t row_stride = 0;
  int64_t column_stride = 0;
  /// 0 if one matrix serves the whole batch.
  int64_t batch_stride = 0;
};

/// out = alpha * a b + addend, for each of `count` matrices. a is m by k, and b is k by n. The
/// addend may be absent, or be `out`; else `out` overlaps nothing. They have the floating dtype of
/// the factors, or float32 if that has 16 bits.
struct Gemm {
  int64_t m, n, k, count;
  Matrices out, a, b;
  Matrices addend = {};
  double alpha = 1;
};

/// Enqueues the product on the GPU in scope. Any size may be 0. An operand may be copied unless its
/// rows or its columns are contiguous. cuBLAS runs even when a check on values has failed, so `out`
/// must be a new result or scratch.
void gemm(const Gemm& product);

}  // namespace spoolgrad::cuda
