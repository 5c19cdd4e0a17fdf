#pragma once

#include <algorithm>
#include <array>
#include <concepts>
#include <cstdint>
#include <utility>

#include "ops/src/cpu/product.h"
#include "ops/src/cpu/simd/vec.h"

// The innermost loops of the matrix product: those that keep their work in SIMD registers.
//
// A processor can multiply faster than it can load. So we hold a whole tile of the result in
// registers, say 6 rows of 4 vectors. One step along k then loads 4 vectors of b and 6 numbers of
// a, and gets 24 multiply-adds out of them.

namespace spoolgrad::cpu {

#if defined(__AVX512F__) || defined(__aarch64__)
inline constexpr int kSimdRegisters = 32;
#else
inline constexpr int kSimdRegisters = 16;
#endif

/// The largest tile. Beside it the registers must hold one row of b and one number of a. The
/// rarer types get a small one, which compiles quickly.
template <class T>
inline constexpr int kTileRows = std::floating_point<T> ? 6 : 2;
template <class T>
inline constexpr int kTileVectors = std::floating_point<T>
                                        ? (kSimdRegisters - 1) / (kTileRows<T> + 1)
                                        : 1;
template <class T>
inline constexpr int kTileColumns = kTileVectors<T>* Vec<T>::kLanes;

/// The first `count` lanes from contiguous memory, and zeros in any others.
template <class T>
[[gnu::always_inline]] inline Vec<T> load_lanes(const T* source, int64_t count) {
  return count >= Vec<T>::kLanes ? Vec<T>::load(source) : Vec<T>::load_partial(source, count);
}

template <class T>
[[gnu::always_inline]] inline void store_lanes(Vec<T> lanes, T* destination, int64_t count) {
  if (count >= Vec<T>::kLanes) {
    lanes.store(destination);
  } else {
    lanes.store_partial(destination, count);
  }
}

template <class T>
[[gnu::always_inline]] inline Vec<T> multiply_add(Vec<T> a, Vec<T> b, Vec<T> sum) {
  if constexpr (kernels::ComplexNumber<T>) {
    // The textbook formula, as in BLAS. Vec's own guards against overflow, at many times the cost.
    return {fma(a.re(), b.re(), fma(-a.im(), b.im(), sum.re())),
            fma(a.re(), b.im(), fma(a.im(), b.re(), sum.im()))};
  } else {
    return fma(a, b, sum);
  }
}

/// One tile's work: out = a b + addend. All but `a` have contiguous rows, and those of `b` can be
/// read up to a whole number of vectors. A and B need no more than Matrix's at().
template <class T, class A = Matrix<const T>, class B = Matrix<const T>>
struct Tile {
  int64_t columns;
  int64_t depth;
  Matrix<T> out;
  A a;
  B b;
  Matrix<const T> addend;
};

template <class T, int kRows, int kVectors, class A = Matrix<const T>, class B = Matrix<const T>>
void multiply_tile(const Tile<T, A, B>& tile) {
  using V = Vec<T>;
  V sums[kRows][kVectors];
#pragma GCC unroll 8
  for (int i = 0; i < kRows; ++i) {
#pragma GCC unroll 8
    for (int j = 0; j < kVectors; ++j) sums[i][j] = 0;
  }

  for (int64_t p = 0; p < tile.depth; ++p) {
    V b_row[kVectors];
#pragma GCC unroll 8
    for (int j = 0; j < kVectors; ++j) b_row[j] = V::load(tile.b.at(p, 0) + j * V::kLanes);
#pragma GCC unroll 8
    for (int i = 0; i < kRows; ++i) {
      const V a_element = *tile.a.at(i, p);
#pragma GCC unroll 8
      for (int j = 0; j < kVectors; ++j) sums[i][j] = multiply_add(a_element, b_row[j], sums[i][j]);
    }
  }

  // Copies, because the compiler must assume that each store changes `tile`.
  const Matrix<T> out = tile.out;
  const Matrix<const T> addend = tile.addend;
  const int64_t last_lanes = tile.columns - (kVectors - 1) * V::kLanes;
  const auto lanes = [&](int j) { return j + 1 < kVectors ? V::kLanes : last_lanes; };
  if (addend.data != nullptr) {
#pragma GCC unroll 8
    for (int i = 0; i < kRows; ++i) {
#pragma GCC unroll 8
      for (int j = 0; j < kVectors; ++j) {
        sums[i][j] += load_lanes(addend.at(i, 0) + j * V::kLanes, lanes(j));
      }
    }
  }
#pragma GCC unroll 8
  for (int i = 0; i < kRows; ++i) {
#pragma GCC unroll 8
    for (int j = 0; j < kVectors; ++j) {
      store_lanes(sums[i][j], out.at(i, 0) + j * V::kLanes, lanes(j));
    }
  }
}

/// Runs the version of multiply_tile that has this many rows and enough vectors.
template <class T, class A = Matrix<const T>>
void multiply_tile(int64_t rows, const Tile<T, A>& tile) {
  constexpr int kVectors = kTileVectors<T>;
  static constexpr auto kVersions = []<int... kIndex>(std::integer_sequence<int, kIndex...>) {
    return std::array{&multiply_tile<T, kIndex / kVectors + 1, kIndex % kVectors + 1, A>...};
  }
  (std::make_integer_sequence<int, kTileRows<T> * kVectors>());
  kVersions[(rows - 1) * kVectors + (tile.columns - 1) / Vec<T>::kLanes](tile);
}

/// The dot products of kRows contiguous rows with one contiguous vector.
template <int kRows, std::floating_point T>
void multiply_rows(const Matrix<const T>& rows, const T* vector, int64_t depth, T* results) {
  using V = Vec<T>;
  V sums[kRows];
#pragma GCC unroll 8
  for (int i = 0; i < kRows; ++i) sums[i] = 0;

  const auto step = [&](int64_t p, int64_t lanes) {
    const V factor = load_lanes(vector + p, lanes);
#pragma GCC unroll 8
    for (int i = 0; i < kRows; ++i) {
      sums[i] = fma(load_lanes(rows.at(i, 0) + p, lanes), factor, sums[i]);
    }
  };
  int64_t p = 0;
  for (; p + V::kLanes <= depth; p += V::kLanes) step(p, V::kLanes);
  if (p < depth) step(p, depth - p);

#pragma GCC unroll 8
  for (int i = 0; i < kRows; ++i) results[i] = horizontal_sum(sums[i]);
}

/// Copies a block of at most kLanes by kLanes from contiguous columns to contiguous rows. It
/// writes a whole square, filled up with zeros.
template <std::floating_point T>
void transpose_block(const Matrix<const T>& from, int64_t rows, int64_t columns,
                     const Matrix<T>& to) {
  using V = Vec<T>;
  V block[V::kLanes];
  if (rows >= V::kLanes && columns >= V::kLanes) {
#pragma GCC unroll 16
    for (int j = 0; j < V::kLanes; ++j) block[j] = V::load(from.at(0, j));
  } else {
#pragma GCC unroll 16
    for (int j = 0; j < V::kLanes; ++j) {
      block[j] = j < columns ? load_lanes(from.at(0, j), rows) : V(0);
    }
  }
  transpose(block);
#pragma GCC unroll 16
  for (int i = 0; i < V::kLanes; ++i) block[i].store(to.at(i, 0));
}

}  // namespace spoolgrad::cpu
