#pragma once

#include <concepts>
#include <cstdint>
#include <memory>

#include "ops/src/cpu/product_tile.h"

// Copies operands into the order in which the tiles of a product read them.

namespace spoolgrad::cpu {

template <class T>
inline constexpr int64_t kLanes = Vec<T>::kLanes;

constexpr int64_t divide_up(int64_t count, int64_t unit) { return (count + unit - 1) / unit; }
constexpr int64_t round_up(int64_t count, int64_t unit) { return divide_up(count, unit) * unit; }

/// The calling thread's own `Buffers`. The pages that small problems never touch cost nothing.
template <class Buffers>
Buffers& workspace() {
  thread_local const auto kept = std::make_unique_for_overwrite<Buffers>();
  return *kept;
}

/// Whether `count` elements, `stride` apart, lie side by side.
inline bool is_contiguous(int64_t count, int64_t stride) { return stride == 1 || count == 1; }

/// Copies a matrix to contiguous rows, each filled up with zeros to a whole number of vectors.
/// From contiguous columns it also adds rows of zeros, up to a multiple of the lanes.
template <class T>
void pack(const Matrix<const T>& from, int64_t rows, int64_t columns, const Matrix<T>& to) {
  if (is_contiguous(columns, from.column_stride)) {
    for (int64_t i = 0; i < rows; ++i) {
      for (int64_t j = 0; j < columns; j += kLanes<T>) {
        load_lanes(from.at(i, 0) + j, columns - j).store(to.at(i, 0) + j);
      }
    }
    return;
  }
  if constexpr (std::floating_point<T>) {
    if (from.row_stride == 1) {
      for (int64_t j = 0; j < columns; j += kLanes<T>) {
        for (int64_t i = 0; i < rows; i += kLanes<T>) {
          transpose_block(from.from(i, j), rows - i, columns - j, to.from(i, j));
        }
      }
      return;
    }
  }
  for (int64_t i = 0; i < rows; ++i) {
    Vec<T>(0).store(to.at(i, round_up(columns, kLanes<T>) - kLanes<T>));
    for (int64_t j = 0; j < columns; ++j) to.at(i, 0)[j] = *from.at(i, j);
  }
}

}  // namespace spoolgrad::cpu
