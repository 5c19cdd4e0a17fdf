#pragma once

#include <algorithm>
#include <concepts>
#include <cstdint>

#include "ops/src/cpu/gemm/gemm.h"
#include "ops/src/cpu/gemm/lanes.h"

// Copies from contiguous columns to contiguous rows, a square of registers at a time.

namespace spoolgrad::cpu {

/// Loads `rows` vectors of `columns` elements, transposes them, and stores `columns` vectors of
/// `width` elements, with zeros past `rows`. Each case is a function with no branch among its
/// loads; otherwise GCC passes all the vectors through memory.
template <bool kLoadsAll, bool kStoresAll, class T, class From>
[[gnu::noinline]] void transpose_square(const From* from, int64_t from_stride, T* to,
                                        int64_t to_stride, int rows, int columns, int width) {
  using V = Vec<T>;
  static constexpr From kZeros[V::kLanes] = {};
  V block[V::kLanes];
#pragma GCC unroll 16
  for (int i = 0; i < V::kLanes; ++i, from += from_stride) {
    block[i] = kLoadsAll ? load_vector(from) : load_masked(i < rows ? from : kZeros, columns);
  }
  transpose(block);
#pragma GCC unroll 16
  for (int j = 0; j < V::kLanes; ++j, to += to_stride) {
    if constexpr (kStoresAll) {
      block[j].store(to);
    } else {
      packet::store_first(to, width, block[j].lanes());
    }
    if (!kLoadsAll && j + 1 == columns) break;
  }
}

/// Copies the first kLanes by kLanes elements at most, and fills up the rows with zeros to `width`.
template <std::floating_point T, class From = T>
[[gnu::always_inline]] inline void transpose_block(const Matrix<const From>& from, int64_t rows,
                                                   int64_t columns, const Matrix<T>& to,
                                                   int64_t width = Vec<T>::kLanes) {
  constexpr int64_t kLanes = Vec<T>::kLanes;
  const auto copy = [&](auto* version) {
    version(from.data, from.column_stride, to.data, to.row_stride, std::min(columns, kLanes),
            std::min(rows, kLanes), width);
  };
  if constexpr (std::same_as<T, From>) {
    if (width < kLanes) return copy(transpose_square<false, false, T, From>);
  }
  if (rows < kLanes || columns < kLanes) return copy(transpose_square<false, true, T, From>);
  copy(transpose_square<true, true, T, From>);
}

/// Copies them all. `width` is `columns`, or that rounded up to whole vectors.
template <std::floating_point T, class From = T>
[[gnu::always_inline]] inline void transpose_matrix(Matrix<const From> from, int64_t rows,
                                                    int64_t columns, Matrix<T> to, int64_t width) {
  for (int64_t j = 0; j < columns; j += Vec<T>::kLanes) {
    for (int64_t i = 0; i < rows; i += Vec<T>::kLanes) {
      transpose_block(from.from(i, j), rows - i, columns - j, to.from(i, j), width - j);
    }
  }
}

}  // namespace spoolgrad::cpu
