#include "ops/src/kernels/distance.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>

#include "core/src/dtypes.h"
#include "ops/src/cpu/chunk.h"
#include "ops/src/cpu/gemm/gemm.h"
#include "ops/src/cpu/gemm/tile.h"
#include "ops/src/cpu/loop.h"
#include "ops/src/cpu/panel.h"
#include "ops/src/kernels/divide_up.h"
#include "ops/src/kernels/run.h"
#include "ops/src/lane/range.h"

// Both passes have the shape of a matrix product, with a difference inside each term. The usual
// |a|^2 + |b|^2 - 2 a.b is a true product, but cancels for points that are near each other.

namespace spoolgrad::cpu {
namespace {

using kernels::Distances;

// A task sums a block of up to kLinesPerTask lines of results, over kLeafTerms terms at a time.
constexpr int64_t kLinesPerTask = 256;
constexpr int64_t kLeafTerms = 128;
constexpr int kTileRows = 4;
static_assert(kLinesPerTask % kTileRows == 0);

template <class T>
struct Line {
  static constexpr int kParts = 2;
  static constexpr int64_t kLength = kParts * Vec<T>::kLanes;

  T* data() { return reinterpret_cast<T*>(parts); }

  Vec<T> parts[kParts];
};

template <class T>
Panel panel_of(Matrix<T> matrix) {
  return {reinterpret_cast<std::byte*>(const_cast<std::remove_const_t<T>*>(matrix.data)),
          detail::dtype_of<std::remove_const_t<T>>(), matrix.row_stride, matrix.column_stride};
}

template <class T>
Panel panel_of(Line<T>* lines) {
  return panel_of(Matrix<T>{lines->data(), Line<T>::kLength, 1});
}

// Copies `count` rows of `length` elements, and pads each with zeros.
template <class T>
[[gnu::noinline]] void read_lines(Line<T>* lines, Matrix<const T> from, int64_t count,
                                  int64_t length) {
  if (length == Line<T>::kLength && from.column_stride == 1) {
    for (int64_t i = 0; i < count; ++i) {
      for (int k = 0; k < Line<T>::kParts; ++k) {
        lines[i].parts[k] = Vec<T>::load(from.at(i, 0) + k * Vec<T>::kLanes);
      }
    }
    return;
  }
  if (length < Line<T>::kLength) std::fill_n(lines->data(), count * Line<T>::kLength, T{0});
  copy_panel(panel_of(lines), panel_of(from), count, length);
}

// What a term adds to a total. Forward, x and y are coordinates of two points.
struct SquaredDifference {
  template <class V>
  static V add(V total, V x, V y, const V& /*own*/) {
    return fma(x - y, x - y, total);
  }
};
struct AbsoluteDifference {
  template <class V>
  static V add(V total, V x, V y, const V& /*own*/) {
    return total + abs(x - y);
  }
};
// Backward, `own` and x are the coordinates, and y is the weight of that pair of points.
struct WeightedDifference {
  template <class V>
  static V add(V total, V x, V y, V own) {
    return fma(-(x - own), y, total);
  }
};
struct WeightedSign {
  template <class V>
  static V add(V total, V x, V y, V own) {
    return fma(sgn(own - x), y, total);
  }
};

// totals[r] is the sum over t of the term for x(r, t), y[t] and own[r]. The rows of x are
// contiguous. `totals` and `own` are padded to a whole tile, which stays in registers.
template <class Term, class T>
[[gnu::noinline]] void sum_terms(Line<T>* totals, int64_t rows, Matrix<const T> x, const Line<T>* y,
                                 int64_t terms, const Line<T>* own) {
  for (int64_t first = 0; first < rows; first += kTileRows) {
    Line<T> sums[kTileRows] = {};
    const T* from[kTileRows];
    for (int r = 0; r < kTileRows; ++r) from[r] = x.at(std::min(first + r, rows - 1), 0);
    for (int64_t t = 0; t < terms; ++t) {
      const Vec<T> ys[] = {in_register(y[t].parts[0]), in_register(y[t].parts[1])};
#pragma GCC unroll 4
      for (int r = 0; r < kTileRows; ++r) {
        const Vec<T> element = from[r][t];
#pragma GCC unroll 2
        for (int k = 0; k < Line<T>::kParts; ++k) {
          sums[r].parts[k] = Term::add(sums[r].parts[k], element, ys[k], own[first + r].parts[k]);
        }
      }
    }
#pragma GCC unroll 4
    for (int r = 0; r < kTileRows; ++r) {
      for (int k = 0; k < Line<T>::kParts; ++k) totals[first + r].parts[k] = sums[r].parts[k];
    }
  }
}

// Sums the terms [begin, end) pairwise, from the totals that `leaf(totals, begin, count)` gives.
template <class T, class Leaf>
[[gnu::noinline]] void sum_pairwise(Line<T>* totals, int64_t rows, int64_t begin, int64_t end,
                                    const Leaf& leaf) {
  if (end - begin <= kLeafTerms) return leaf(totals, begin, end - begin);
  const int64_t middle = begin + divide_up(end - begin, 2 * kLeafTerms) * kLeafTerms;
  Line<T> second[kLinesPerTask];
  sum_pairwise(totals, rows, begin, middle, leaf);
  sum_pairwise(second, rows, middle, end, leaf);
  for (int64_t r = 0; r < rows; ++r) {
    for (int k = 0; k < Line<T>::kParts; ++k) totals[r].parts[k] += second[r].parts[k];
  }
}

// `lines` lines of `length` results, from this row and column of one matrix of the batch.
struct LineBlock {
  int64_t item, row, column, lines, length;
};

template <class T, class Body>
void for_each_line_block(int64_t count, int64_t rows, int64_t columns, int64_t terms,
                         const Body& body) {
  constexpr int64_t kLength = Line<T>::kLength;
  const int64_t down = divide_up(rows, kLinesPerTask), across = divide_up(columns, kLength);
  const int64_t cost = std::min(rows, kLinesPerTask) * kLength * (terms / 4 + 4);
  parallel_for_each(count * down * across, cost, [&](int64_t task) {
    const int64_t row = task / across % down * kLinesPerTask, column = task % across * kLength;
    body(LineBlock{task / across / down, row, column, std::min(kLinesPerTask, rows - row),
                   std::min(kLength, columns - column)});
  });
}

// A distance whose squares overflowed or underflowed, from scaled differences.
template <class T>
[[gnu::noinline]] T scaled_distance(const T* a, const T* b, int64_t width, T quick) {
  if (quick == 0 && std::memcmp(a, b, width * sizeof(T)) == 0) return 0;  // as in padding
  const double scale = quick < 1 ? kernels::kScaleUp<T> : kernels::kScaleDown<T>;
  double total = 0;
  for (int64_t k = 0; k < width; ++k) {
    const double difference = (a[k] - b[k]) * scale;
    total += difference * difference;
  }
  return static_cast<T>(std::sqrt(total) / scale);
}

template <class T>
void measure_block(const Distances& kernel, Pointers data, const LineBlock& block) {
  const int64_t width = kernel.width, first = block.item * kernel.rows + block.row;
  T* result = data.get<T>(0) + first * kernel.others + block.column;
  const Matrix<const T> a{data.get<T>(1) + first * width, width, 1};
  const Matrix<const T> b{data.get<T>(2) + (block.item * kernel.others + block.column) * width,
                          width, 1};
  const auto sum =
      kernel.is_euclidean ? sum_terms<SquaredDifference, T> : sum_terms<AbsoluteDifference, T>;
  Line<T> totals[kLinesPerTask];
  sum_pairwise(totals, block.lines, 0, width, [&](Line<T>* sums, int64_t begin, int64_t count) {
    Line<T> coordinates[kLeafTerms];
    read_lines(coordinates, b.from(0, begin).transposed(), count, block.length);
    sum(sums, block.lines, a.from(0, begin), coordinates, count, /*own=*/sums);
  });

  const bool takes_root = kernel.is_euclidean;
  for (int64_t r = 0; r < block.lines; ++r) {
    T* row = result + r * kernel.others;
    for_chunks<T>(0, block.length, [&](Chunk<T> at) {
      const Vec<T> total = at.load(totals[r].data(), 1);
      if (!takes_root) return at.store(row, total);
      const Vec<T> root = sqrt(total);
      at.store(row, root);
      const auto is_safe = isfinite(root) & (kernels::kSmallNorm<T> <= root);
      if (all(is_safe)) return;
      for (int64_t j = at.offset; j < at.offset + at.count; ++j) {
        if (is_safe[static_cast<int>(j - at.offset)]) continue;
        row[j] = scaled_distance(a.at(r, 0), b.at(j, 0), width, row[j]);
      }
    });
  }
}

// Whether grad / distance is out of range, although grad * (difference / distance) may not be.
template <class T>
auto is_unsafe_weight(Vec<T> grad, Vec<T> distance) {
  constexpr T kNormal = kernels::kSmallestNormal<T>;
  const Vec<T> size = abs(grad / distance);
  return (distance != 0) & (isinf(size) | ((size < kNormal) & (abs(grad) >= kNormal)));
}

// Here a line holds one coordinate of several points of a, and the terms are the points of b.
template <class T>
void differentiate_block(const kernels::DistancesBackward& kernel, Pointers data,
                         const LineBlock& block) {
  const int64_t rows = kernel.forward.rows, others = kernel.forward.others;
  const int64_t width = kernel.forward.width;
  const int64_t start = (block.item * rows + block.column) * width + block.row;
  const Matrix<const T> b{data.get<T>(2) + (block.item * width + block.row) * others, others, 1};
  const auto by_pair = [&](int operand) {
    const T* first = data.get<T>(operand) + block.item * rows * others;
    return (kernel.transposed ? Matrix<const T>{first, rows, 1} : Matrix<const T>{first, 1, others})
        .from(0, block.column);
  };
  Line<T> own[kLinesPerTask], totals[kLinesPerTask];
  std::fill_n(own + block.lines, (kLinesPerTask - block.lines) % kTileRows, Line<T>{});
  read_lines(own, Matrix<const T>{data.get<T>(1) + start, 1, width}, block.lines, block.length);

  sum_pairwise(totals, block.lines, 0, others, [&](Line<T>* sums, int64_t begin, int64_t count) {
    Line<T> grads[kLeafTerms], distances[kLeafTerms], weights[kLeafTerms];
    const Matrix<const T> x = b.from(0, begin);
    read_lines(grads, by_pair(4).from(begin, 0), count, block.length);
    if (!kernel.forward.is_euclidean) {
      return sum_terms<WeightedSign>(sums, block.lines, x, grads, count, own);
    }
    read_lines(distances, by_pair(3).from(begin, 0), count, block.length);
    bool has_unsafe = false;
    if (count <= 0) return;  // never, but GCC would warn that no weight is set
    for (int64_t t = 0; t < count; ++t) {
      for (int k = 0; k < Line<T>::kParts; ++k) {
        const Vec<T> grad = grads[t].parts[k], distance = distances[t].parts[k];
        const auto unsafe = is_unsafe_weight(grad, distance);
        weights[t].parts[k] = where((distance == 0) | unsafe, 0, grad / distance);
        has_unsafe |= any(unsafe);
      }
    }
    sum_terms<WeightedDifference>(sums, block.lines, x, weights, count, own);
    for (int64_t t = 0; has_unsafe && t < count; ++t) {
      for (int k = 0; k < Line<T>::kParts; ++k) {
        const Vec<T> grad = grads[t].parts[k], distance = distances[t].parts[k];
        const auto unsafe = is_unsafe_weight(grad, distance);
        for (int64_t r = 0; any(unsafe) && r < block.lines; ++r) {
          sums[r].parts[k] += where(unsafe, (own[r].parts[k] - *x.at(r, t)) / distance * grad, 0);
        }
      }
    }
  });
  copy_panel(panel_of(Matrix<T>{data.get<T>(0) + start, width, 1}),
             panel_of(Matrix<T>{totals->data(), 1, Line<T>::kLength}), block.length, block.lines);
}

}  // namespace

template <>
void run(const Distances& kernel, Pointers data) {
  detail::dispatch<float, double>("cdist", kernel.dtype, [&]<class T>(std::type_identity<T>) {
    for_each_line_block<T>(kernel.count, kernel.rows, kernel.others, kernel.width,
                           [&](const LineBlock& block) { measure_block<T>(kernel, data, block); });
  });
}

template <>
void run(const kernels::DistancesBackward& kernel, Pointers data) {
  const Distances& sizes = kernel.forward;
  detail::dispatch<float, double>("cdist", sizes.dtype, [&]<class T>(std::type_identity<T>) {
    for_each_line_block<T>(
        sizes.count, sizes.width, sizes.rows, sizes.others,
        [&](const LineBlock& block) { differentiate_block<T>(kernel, data, block); });
  });
}

}  // namespace spoolgrad::cpu
