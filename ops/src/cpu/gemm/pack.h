#pragma once

#include <concepts>
#include <cstdint>

#include "core/src/dtypes.h"
#include "ops/src/cpu/gemm/tile.h"
#include "ops/src/cpu/gemm/transpose.h"
#include "ops/src/kernels/divide_up.h"

// Copies operands into the order in which the tiles of a product read them.

namespace spoolgrad::cpu {

template <class T>
inline constexpr int64_t kLanes = Vec<T>::kLanes;

constexpr int64_t round_up(int64_t count, int64_t unit) { return divide_up(count, unit) * unit; }

/// Whether `count` elements, `stride` apart, lie side by side.
inline bool is_contiguous(int64_t count, int64_t stride) { return stride == 1 || count == 1; }

/// Prefetches `count` contiguous elements. A processor does that by itself only
/// along a run that it has been reading for a while.
template <class T>
[[gnu::always_inline]] inline void prefetch(const T* first, int64_t count) {
  constexpr int64_t kLine = 64 / sizeof(T);
  for (int64_t i = 0; i < count; i += kLine) __builtin_prefetch(first + i, 0, 2);
}

/// Copies a matrix to contiguous rows, each filled up with zeros to a whole number of vectors.
/// It widens 16-bit floats.
template <class T, class From = T>
void pack(const Matrix<const From>& from, int64_t rows, int64_t columns, const Matrix<T>& to) {
  if (is_contiguous(columns, from.column_stride)) {
    const int64_t whole = columns / kLanes<T> * kLanes<T>;
    for (int64_t i = 0; whole > 0 && i < rows; ++i) {
      for (int64_t j = 0; j < whole; j += kLanes<T>) {
        load_vector(from.at(i, 0) + j).store(to.at(i, 0) + j);
      }
    }
    for (int64_t i = 0; whole < columns && i < rows; ++i) {
      load_lanes(from.at(i, 0) + whole, columns - whole).store(to.at(i, 0) + whole);
    }
    return;
  }
  if constexpr (std::floating_point<T>) {
    if (from.row_stride == 1) {
      return transpose_matrix(from, rows, columns, to, round_up(columns, kLanes<T>));
    }
  }
  for (int64_t i = 0; i < rows; ++i) {
    Vec<T>(0).store(to.at(i, round_up(columns, kLanes<T>) - kLanes<T>));
    for (int64_t j = 0; j < columns; ++j) to.at(i, 0)[j] = detail::convert<T>(*from.at(i, j));
  }
}

}  // namespace spoolgrad::cpu
