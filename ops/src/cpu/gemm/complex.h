#pragma once

#include <algorithm>
#include <cstdint>

#include "ops/src/cpu/gemm/tile.h"
#include "ops/src/lane/complex.h"

// Complex products on the real tiles. They use the textbook formula, as BLAS does. Vec's product
// guards against overflow, at many times the cost.

namespace spoolgrad::cpu {

/// A complex matrix as a real one of twice as many rows: real parts, then imaginary parts, in turn.
template <class T>
struct PartsInRows {
  const T* at(int64_t row, int64_t column) const {
    return reinterpret_cast<const T*>(matrix.at(row / 2, column)) + row % 2;
  }
  Matrix<const kernels::Complex<T>> matrix;
};

/// Adds the addend to the results of a tile from (row, column) on, and writes one vector of them.
template <class T>
[[gnu::always_inline]] inline void finish_vector(const Tile<T>& tile, int64_t row, int64_t column,
                                                 Vec<T> sums) {
  const int64_t count = tile.columns - column;
  if (tile.addend.data != nullptr) sums += load_lanes(tile.addend.at(row, 0) + column, count);
  store_lanes(sums, tile.out.at(row, 0) + column, count);
}

/// a b = Re(a) b + i Im(a) b. Both products are real ones, if a row of b is read as twice as many
/// real numbers.
template <kernels::ComplexNumber T, int kRows, int kVectors, class A, class... SideJob>
void multiply_tile(const Tile<T, A>& tile, SideJob... side_job) {
  using V = Vec<T>;
  using Part = decltype(T::re);
  constexpr int64_t kWidth = 2 * kVectors * V::kLanes;
  Part products[2 * kRows * kWidth];
  const Matrix<const Part> b{reinterpret_cast<const Part*>(tile.b.data), 2 * tile.b.row_stride, 1};
  multiply_tile<Part, 2 * kRows, 2 * kVectors>(
      Tile<Part, PartsInRows<Part>>{kWidth, tile.depth, {products, kWidth, 1}, {tile.a}, b, {}},
      side_job...);
  for (int i = 0; i < kRows; ++i) {
    for (int64_t j = 0; j < kVectors * V::kLanes; j += V::kLanes) {
      const V first = V::load(reinterpret_cast<const T*>(products + 2 * i * kWidth) + j);
      const V second = V::load(reinterpret_cast<const T*>(products + (2 * i + 1) * kWidth) + j);
      finish_vector(tile, i, j, V(first.re() - second.im(), first.im() + second.re()));
    }
  }
}

/// Each result as two real dot products: of a column of b with (Re a, -Im a), and with (Im a, Re
/// a). `buffer` takes these two rows.
template <class T>
void multiply_by_complex_dots(const Product<kernels::Complex<T>>& p, T* buffer) {
  using Complex = kernels::Complex<T>;
  constexpr int64_t kWidth = Vec<T>::kLanes;
  const Matrix<T> a{buffer, 2 * p.k, 1};
  for (int64_t i = 0; i < p.m; ++i) {
    for (int64_t q = 0; q < p.k; ++q) {
      const Complex element = *p.a.at(i, q);
      *a.at(0, 2 * q) = *a.at(1, 2 * q + 1) = element.re;
      *a.at(0, 2 * q + 1) = -element.im;
      *a.at(1, 2 * q) = element.im;
    }
    const Tile<Complex> row{p.n, p.k, p.out, p.a, p.b, p.addend};
    for (int64_t j = 0; j < p.n; j += kWidth) {
      T parts[2 * kWidth] = {};
      const Matrix<const T> b{reinterpret_cast<const T*>(p.b.at(0, j)), 1, 2 * p.b.column_stride};
      multiply_dots<T, 2, T>(
          {std::min(kWidth, p.n - j), 2 * p.k, {parts, kWidth, 1}, a.read_only(), b, {}});
      finish_vector(row, i, j, {Vec<T>::load(parts), Vec<T>::load(parts + kWidth)});
    }
  }
}

}  // namespace spoolgrad::cpu
