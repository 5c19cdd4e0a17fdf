#pragma once

#include <algorithm>
#include <array>
#include <concepts>
#include <cstdint>
#include <utility>

#include "ops/src/cpu/chunk.h"
#include "ops/src/cpu/gemm/gemm.h"
#include "ops/src/cpu/gemm/lanes.h"
#include "ops/src/cpu/simd/fold_each.h"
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

/// The largest tile. Beside it the registers must hold one row of b and one number of a. Integers
/// get a small one, which compiles quickly.
template <class T>
inline constexpr int kTileRows = std::floating_point<T> ? 6 : 2;
template <class T>
inline constexpr int kTileVectors = std::floating_point<T>
                                        ? (kSimdRegisters - 1) / (kTileRows<T> + 1)
                                        : 1;
template <class T>
inline constexpr int kTileRows<kernels::Complex<T>> = kTileRows<T> / 2;
template <class T>
inline constexpr int kTileVectors<kernels::Complex<T>> = kTileVectors<T> / 2;
template <class T>
inline constexpr int kTileColumns = kTileVectors<T>* Vec<T>::kLanes;

/// For a vector that is loaded once and used a few times. GCC would load it again for each use.
template <class T>
[[gnu::always_inline]] inline Vec<T> in_register(Vec<T> x) {
#if defined(__x86_64__) && !defined(__clang__)
  if constexpr (std::floating_point<T>) {
    auto lanes = x.lanes();
    asm("" : "+v"(lanes));
    return Vec<T>(lanes);
  }
#endif
  return x;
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

/// Calls any `side_job(p)` at each step p along k. The multiply-adds hide the time that it takes.
template <kernels::Literal T, int kRows, int kVectors, class A = Matrix<const T>,
          class B = Matrix<const T>, class... SideJob>
void multiply_tile(const Tile<T, A, B>& tile, const SideJob... side_job) {
  using V = Vec<T>;
  V sums[kRows][kVectors];
#pragma GCC unroll 8
  for (int i = 0; i < kRows; ++i) {
#pragma GCC unroll 8
    for (int j = 0; j < kVectors; ++j) sums[i][j] = 0;
  }

  // Copies, here and below, because the compiler must assume that each store changes `tile`.
  const A a = tile.a;
  const B b = tile.b;
  const int64_t depth = tile.depth;
  const auto step = [&](int64_t p) __attribute__((always_inline)) {
    (side_job(p), ...);
    V b_row[kVectors];
#pragma GCC unroll 8
    for (int j = 0; j < kVectors; ++j) {
      b_row[j] = in_register(load_vector(b.at(p, 0) + j * V::kLanes));
    }
#pragma GCC unroll 8
    for (int i = 0; i < kRows; ++i) {
      const V a_element = *a.at(i, p);
#pragma GCC unroll 8
      for (int j = 0; j < kVectors; ++j) sums[i][j] = fma(a_element, b_row[j], sums[i][j]);
    }
  };
  // Unrolling gains 2%, which is worth its compile time for the commonest tile alone.
  if constexpr (std::same_as<Tile<T, A, B>, Tile<float>> && kRows == kTileRows<T> &&
                kVectors == kTileVectors<T> && sizeof...(SideJob) == 0) {
#pragma GCC unroll 4
    for (int64_t p = 0; p < depth; ++p) step(p);
  } else {
    for (int64_t p = 0; p < depth; ++p) step(p);
  }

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

/// The version for complex numbers, which complex.h defines.
template <kernels::ComplexNumber T, int kRows, int kVectors, class A = Matrix<const T>,
          class... SideJob>
void multiply_tile(const Tile<T, A>& tile, SideJob... side_job);

/// Runs the version of multiply_tile that has this many rows and enough vectors.
template <class T, class A = Matrix<const T>>
void multiply_tile(int64_t rows, const Tile<T, A>& tile) {
  constexpr int kVectors = kTileVectors<T>;
  static constexpr auto kVersions = []<int... kIndex>(std::integer_sequence<int, kIndex...>) {
    return std::array<void (*)(const Tile<T, A>&), sizeof...(kIndex)>{
        &multiply_tile<T, kIndex / kVectors + 1, kIndex % kVectors + 1, A>...};
  }
  (std::make_integer_sequence<int, kTileRows<T> * kVectors>());
  kVersions[(rows - 1) * kVectors + (tile.columns - 1) / Vec<T>::kLanes](tile);
}

/// The same for a b of 16-bit floats, which must fill the widest tile.
template <std::floating_point T, SixteenBitFloat Factor>
void multiply_tile(int64_t rows, const Tile<T, Matrix<const T>, Matrix<const Factor>>& tile) {
  static constexpr auto kVersions = []<int... kIndex>(std::integer_sequence<int, kIndex...>) {
    return std::array<void (*)(decltype(tile)), sizeof...(kIndex)>{
        &multiply_tile<T, kIndex + 1, kTileVectors<T>>...};
  }
  (std::make_integer_sequence<int, kTileRows<T>>());
  kVersions[rows - 1](tile);
}

/// A tile of one vector's width whose results are dot products, with the lanes along k. It needs
/// contiguous rows in a, and contiguous columns in b.
template <std::floating_point T, int kRows, class Factor>
[[gnu::flatten]] void multiply_dots(const Tile<T, Matrix<const T>, Matrix<const Factor>>& tile) {
  using V = Vec<T>;
  constexpr int kAtOnce = std::min(4, V::kLanes);
  const auto [columns, depth, out, a, b, addend] = tile;
  // A processor does not foresee the jump from long columns to the next ones.
  const bool prefetches = depth * sizeof(Factor) > 512;
  const int64_t to_next_columns = kAtOnce * b.column_stride;
  V groups[kRows][V::kLanes / kAtOnce] = {};
  for (int64_t first = 0; first < columns; first += kAtOnce) {
    const T* a_rows[kRows];
    const Factor* b_columns[kAtOnce];
    for (int i = 0; i < kRows; ++i) a_rows[i] = a.at(i, 0);
    for (int j = 0; j < kAtOnce; ++j) b_columns[j] = b.at(0, std::min(first + j, columns - 1));
    V sums[kRows][kAtOnce] = {};
    for_chunks<T>(0, depth, [&](Chunk<T> at) {
      V factors[kRows];
#pragma GCC unroll 4
      for (int i = 0; i < kRows; ++i) factors[i] = in_register(at.load(a_rows[i]));
#pragma GCC unroll 4
      for (int j = 0; j < kAtOnce; ++j) {
        if (prefetches) __builtin_prefetch(b_columns[j] + to_next_columns + at.offset);
        V column = load_lanes(b_columns[j] + at.offset, at.count);
        if (kRows > 1) column = in_register(column);
#pragma GCC unroll 4
        for (int i = 0; i < kRows; ++i) sums[i][j] = fma(factors[i], column, sums[i][j]);
      }
    });
#pragma GCC unroll 4
    for (int i = 0; i < kRows; ++i) groups[i][first / kAtOnce] = fold_each<kAtOnce>(sums[i]);
  }
  for (int i = 0; i < kRows; ++i) {
    V results = fold_each<V::kLanes / kAtOnce>(groups[i]);
    if (addend.data != nullptr) results += load_lanes(addend.at(i, 0), columns);
    store_lanes(results, out.at(i, 0), columns);
  }
}

}  // namespace spoolgrad::cpu
