#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>

#include "ops/src/cpu/chunk.h"
#include "ops/src/cpu/gemm/gemm.h"
#include "ops/src/cpu/gemm/transpose.h"
#include "ops/src/cpu/simd/exp_log.h"
#include "ops/src/kernels/attention.h"
#include "ops/src/kernels/run.h"

// What the two passes of attention share: one tile of scores, and the way to make it.
//
// A tile has a row for each key and a column for each query, so the SIMD lanes run along the
// queries. Softmax's peak and sum are then plain vector operations down a column, and no pass
// combines the lanes of a register. That matters most when sequences are short.

namespace spoolgrad::cpu {

using kernels::Attention;

/// exp(x) for x <= 0. It needs no care for overflow, and gives 0 well before the slow denormals.
template <class T>
[[gnu::always_inline]] inline Vec<T> exp_of_gap(Vec<T> x) {
  constexpr T kNegligible = simd_detail::by_precision<T>(-70, -600);
  return where(x < kNegligible, 0, simd_detail::scaled_exp<0>(x).value());
}

/// The rows, packed side by side if they lie so far apart that they would evict each other from
/// the cache. A product reads each of them many times.
template <class T>
inline Matrix<const T> close_rows(Matrix<const T> from, int64_t rows, int64_t columns, T* scratch) {
  constexpr int64_t kCached = 32768 / sizeof(T);
  if (from.row_stride == columns || rows * from.row_stride <= kCached) return from;
  for (int64_t i = 0; i < rows; ++i) {
    for_chunks<T>(0, columns,
                  [&](Chunk<T> at) { at.store(scratch + i * columns, at.load(from.at(i, 0))); });
  }
  return {scratch, columns, 1};
}

/// All products here have contiguous rows in b and in the result, so there is no method to choose.
inline constexpr ProductMethod kByTiles{
    .transposed = false, .plain = true, .by_dots = false, .depth = 128};

/// One thread's tile, which moves over the scores.
template <class T>
struct AttentionTile {
  using V = Vec<T>;
  static constexpr int64_t kSide = Attention::kTile;

  AttentionTile(const Attention& attention, Pointers operands, int64_t worker)
      : job(attention),
        data(operands),
        seed(operands.get<const uint64_t>(Attention::kSeed)),
        unreserved(operands.get<T>(Attention::kScratch) + worker * job.scratch_rows() * kSide) {}

  /// The next piece of scratch, for `count` numbers of each query or key.
  T* reserve(int64_t count) { return std::exchange(unreserved, unreserved + count * kSide); }

  /// The rows of an operand in the present head, from `first` on.
  Matrix<T> output(int operand, const kernels::HeadStrides& strides, int64_t first) const {
    return {data.get<T>(operand) + job.offset(strides, head, first), strides.row, 1};
  }
  Matrix<const T> input(int operand, const kernels::HeadStrides& strides, int64_t first) const {
    return output(operand, strides, first).read_only();
  }
  /// Scratch with a column for each query.
  Matrix<T> by_query(T* elements) const { return {elements, width, 1}; }
  /// The addend of a sum over the tiles of keys, which the first of them starts.
  Matrix<const T> after_first(Matrix<T> sums) const {
    return first_key > 0 ? sums.read_only() : Matrix<const T>();
  }
  /// The peaks of the present queries; their reciprocals are `job.queries` further on.
  T* statistics() const {
    return data.get<T>(Attention::kStatistics) + head * 2 * job.queries + first_query;
  }

  /// Moves to the queries from `first` on, in some head.
  void load_queries(int64_t new_head, int64_t first) {
    head = new_head;
    first_query = first;
    queries = std::min(kSide, job.queries - first);
    width = (queries + V::kLanes - 1) / V::kLanes * V::kLanes;
    read_columns(input(Attention::kQuery, job.query, first), job.key_width, query_columns);
    const V scale = static_cast<T>(job.scale);
    for_chunks<T>(0, job.key_width * width, [&, columns = query_columns](Chunk<T> at) {
      at.store(columns, at.load(columns) * scale);
    });
    for (int64_t i = 0; seed != nullptr && i < width; ++i) {
      dropout_words[i] = job.dropout.word_of(*seed, head * job.queries + first + i);
    }
  }

  /// Calls `body()` for each tile of keys that these queries see, with the tile's data ready; or
  /// for every `step`-th of them, from the one with the number `first`.
  template <class Body>
  void for_each_key_tile(const Body& body, int64_t first = 0, int64_t step = 1) {
    const int64_t end = job.keys_seen_by(first_query + queries);
    for (first_key = first * kSide; first_key < end; first_key += step * kSide) {
      keys = std::min(kSide, end - first_key);
      multiply<T>({keys, width, job.key_width, by_query(scores), key_matrix(),
                   by_query(query_columns).read_only()},
                  kByTiles);
      for (int mask = 0; mask < Attention::kMasks; ++mask) add_mask(mask);
      if (job.causal && first_key == first_query) hide_future();
      if (seed != nullptr) draw_factors();
      body();
    }
  }

  Matrix<const T> key_matrix() const { return input(Attention::kKey, job.key, first_key); }
  Matrix<const T> value_matrix() const { return input(Attention::kValue, job.value, first_key); }
  /// The transpose of the keys or the values.
  Matrix<const T> transposed(Matrix<const T> rows, int64_t length, T* scratch) const {
    return close_rows(rows, keys, length, scratch).transposed();
  }

  /// Turns the rows of the present queries, each `length` long, into columns of scratch.
  void read_columns(Matrix<const T> rows, int64_t length, T* columns) const {
    transpose_matrix(rows.transposed(), length, queries, by_query(columns), width);
  }
  /// The reverse.
  void write_rows(T* columns, int64_t length, Matrix<T> rows) const {
    transpose_matrix(by_query(columns).transposed().read_only(), queries, length, rows, length);
  }

  void add_mask(int index) {
    const kernels::AttentionMask mask = job.masks[index];
    if (mask.kind == mask.kAbsent) return;
    const std::byte* elements = data.get(Attention::kFirstMask + index);
    const int64_t corner = job.offset(mask.rows, head, first_query) + first_key * mask.column;
    const auto add = [tile = scores, step = width](int64_t key, int64_t query, V bias) {
      (V::load(tile + key * step + query) + bias).store(tile + key * step + query);
    };

    // A padding mask is the same for all queries, and mostly adds nothing.
    if (mask.rows.row == 0) {
      for (int64_t j = 0; j < keys; ++j) {
        const T bias = mask.bias<T>(elements, corner + j * mask.column);
        for (int64_t i = 0; bias != 0 && i < width; i += V::kLanes) add(j, i, bias);
      }
      return;
    }
    T* __restrict biases = factors;  // which dropout needs only later
    const int64_t count = keys;
    for (int64_t i = 0; i < queries; ++i) {
      const int64_t row = corner + i * mask.rows.row;
      for (int64_t j = 0; j < count; ++j) {
        biases[i * kSide + j] = mask.bias<T>(elements, row + j * mask.column);
      }
    }
    alignas(V) T columns[kSide * V::kLanes];
    for (int64_t i = 0; i < queries; i += V::kLanes) {
      transpose_matrix<T, T>({biases + i * kSide, 1, kSide}, count,
                             std::min<int64_t>(V::kLanes, queries - i), {columns, V::kLanes, 1},
                             V::kLanes);
      for (int64_t j = 0; j < count; ++j) add(j, i, V::load(columns + j * V::kLanes));
    }
  }

  /// For a tile on the diagonal. Those above it are never visited.
  void hide_future() {
    for (int64_t j = 1; j < keys; ++j) std::fill_n(scores + j * width, j, -kernels::kInfinity<T>);
  }

  void draw_factors() {
    const kernels::AttentionDropout dropout = job.dropout;
    const int64_t count = width;
    for (int64_t j = 0; j < keys; ++j) {
      T* row = factors + j * count;
      for (int64_t i = 0; i < count; ++i)
        row[i] = dropout.factor<T>(dropout_words[i], first_key + j);
    }
  }

  const Attention& job;
  const Pointers data;
  const uint64_t* const seed;  // null without dropout
  T* unreserved;
  uint32_t dropout_words[kSide];

  int64_t head = 0, first_query = 0, first_key = 0;
  int64_t queries = 0, keys = 0;
  int64_t width = 0;  // the queries, rounded up to whole registers

  T* const scores = reserve(kSide);
  T* const factors = reserve(kSide);
  T* const query_columns = reserve(job.key_width);  // scaled
};

}  // namespace spoolgrad::cpu
