#pragma once

// Assignment 8: a tiled and vectorised product.

#include <array>
#include <cstring>

#include "5_matmul.h"

namespace mini {

#if defined(__AVX__)
constexpr int kLanes = 8;
#else
constexpr int kLanes = 4;
#endif

/// Floats that the processor adds or multiplies all at once. `3.0F * lanes` multiplies each, and
/// `lanes[2]` is one of them.
using Lanes = float __attribute__((vector_size(4 * kLanes)));

/// The kLanes floats that start at an address.
inline Lanes load(const float* from) {
  Lanes lanes;
  std::memcpy(&lanes, from, sizeof(Lanes));
  return lanes;
}

constexpr int kTileRows = 4;
constexpr int kTileColumns = 2 * kLanes;
using Tile = std::array<std::array<float, kTileColumns>, kTileRows>;

/// Copies `width` columns of a matrix, from `first` on, into a panel: panel[k * width + j] is the
/// element [k][first + j]. Columns past the edge of the matrix are zeros.
inline std::vector<float> pack(const Array& matrix, int first, int width) {
  // BEGIN SOLUTION
  std::vector<float> panel(matrix.shape[0] * width);
  const int inside = std::min(width, matrix.shape[1] - first);
  for (int k = 0; k < matrix.shape[0]; ++k) {
    const float* row = matrix.data() + k * matrix.strides[0] + first * matrix.strides[1];
    for (int j = 0; j < inside; ++j) panel[k * width + j] = row[j * matrix.strides[1]];
  }
  return panel;
  // END SOLUTION
}

/// tile[i][j] is the sum over k of left[k * kTileRows + i] * right[k * kTileColumns + j].
inline Tile multiply_panels(const float* left, const float* right, int depth) {
  // BEGIN SOLUTION
  Lanes sums[kTileRows][2] = {};
  for (int k = 0; k < depth; ++k, left += kTileRows, right += kTileColumns) {
    const Lanes low = load(right), high = load(right + kLanes);
    for (int i = 0; i < kTileRows; ++i) {
      sums[i][0] += left[i] * low;
      sums[i][1] += left[i] * high;
    }
  }
  Tile tile;
  std::memcpy(tile.data(), sums, sizeof(Tile));
  return tile;
  // END SOLUTION
}

/// The same result as product(a, b), tile by tile.
inline Array tiled_product(const Array& a, const Array& b) {
  require_product_shapes(a, b);
  // BEGIN SOLUTION
  const int rows = a.shape[0], depth = a.shape[1], columns = b.shape[1];
  std::vector<std::vector<float>> lefts;
  for (int i = 0; i < rows; i += kTileRows) lefts.push_back(pack(transpose(a), i, kTileRows));
  Array result = zeros({rows, columns});
  for (int j = 0; j < columns; j += kTileColumns) {
    const std::vector<float> right = pack(b, j, kTileColumns);
    const int width = std::min(kTileColumns, columns - j);
    for (int i = 0; i < rows; i += kTileRows) {
      const Tile tile = multiply_panels(lefts[i / kTileRows].data(), right.data(), depth);
      for (int row = i; row < std::min(i + kTileRows, rows); ++row) {
        std::copy_n(tile[row - i].begin(), width, result.data() + row * columns + j);
      }
    }
  }
  return result;
  // END SOLUTION
}

}  // namespace mini
