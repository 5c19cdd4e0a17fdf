#pragma once

#include <algorithm>
#include <cstdint>

#include "ops/src/cpu/gemm/tile.h"

// Products of an unfolded image that exists only as a staged patch and two tables of offsets.

namespace spoolgrad::cpu {

/// A tile's rows of an unfolded image, or of its transpose.
template <class T>
struct UnfoldedStrip {
  const T* at(int64_t row, int64_t column) const { return rows[row] + column_offsets[column]; }

  const T* rows[kTileRows<T>];
  const int32_t* column_offsets;
};

/// A whole block of it.
template <class T>
struct Unfolded {
  const T* staged;
  int64_t rows, columns;
  const int32_t* row_offsets;
  const int32_t* column_offsets;
};

/// sums = a panel, or sums += a panel. The rows of `sums` are whole vectors, with no gap between.
template <class T>
void multiply_panel(Unfolded<T> a, Matrix<const T> panel, Matrix<T> sums, bool accumulate) {
  Tile<T, UnfoldedStrip<T>> tile{sums.row_stride,        a.columns, sums,
                                 {{}, a.column_offsets}, panel,     {}};
  for (int64_t i = 0; i < a.rows;) {
    // The last two strips share their rows, since a very low tile cannot keep the processor busy.
    const int64_t left = a.rows - i;
    const int64_t rows = left <= kTileRows<T>      ? left
                         : left < 2 * kTileRows<T> ? left / 2
                                                   : kTileRows<T>;
    for (int r = 0; r < kTileRows<T>; ++r) {
      tile.a.rows[r] = a.staged + a.row_offsets[i + (r < rows ? r : 0)];
    }
    tile.out = sums.from(i, 0);
    if (accumulate) tile.addend = tile.out.read_only();
    multiply_tile<T>(rows, tile);
    i += rows;
  }
}

/// The same with lanes along groups, where each element of `a` is a vector, as is each row of sums.
template <class T>
void multiply_lanes(Unfolded<T> a, Matrix<const T> panel, Matrix<T> sums, bool accumulate) {
  using V = Vec<T>;
  constexpr int kRows = 9;  // enough to keep the processor busy, and all taps of 3 by 3
  for (int64_t i = 0; i < a.rows; i += kRows) {
    const int64_t count = std::min<int64_t>(kRows, a.rows - i);
    const T* rows[kRows];
    V tile[kRows];
#pragma GCC unroll 16
    for (int r = 0; r < kRows; ++r) {
      rows[r] = a.staged + a.row_offsets[i + (r < count ? r : 0)];
      tile[r] = 0;
    }
    for (int64_t p = 0; p < a.columns; ++p) {
      const V factor = V::load(panel.at(p, 0));
      const int64_t offset = a.column_offsets[p];
#pragma GCC unroll 16
      for (int r = 0; r < kRows; ++r) tile[r] = fma(V::load(rows[r] + offset), factor, tile[r]);
    }
#pragma GCC unroll 16
    for (int r = 0; r < kRows; ++r) {
      if (r >= count) break;
      T* sum = sums.at(i + r, 0);
      (accumulate ? tile[r] + V::load(sum) : tile[r]).store(sum);
    }
  }
}

}  // namespace spoolgrad::cpu
