#include <algorithm>
#include <cstdint>
#include <vector>

#include "core/src/parallel.h"
#include "core/src/per_thread.h"
#include "ops/src/cpu/norm.h"
#include "ops/src/kernels/divide_up.h"

// The norm kernels, for sets that are one or a few columns of a matrix. They work on a strip of
// columns that is many cache lines wide, a few rows at a time, so that each line that is fetched is
// used.

namespace spoolgrad::cpu {
namespace {

using kernels::Moments;
using kernels::TwoSums;

/// The columns of some whole sets. Chunks count from its first column, or from its first set.
template <class T>
struct Strip {
  using V = Vec<T>;
  static constexpr int64_t kWidth = 2048 / sizeof(T);
  static constexpr int64_t kBand = 4;

  /// A number for each column, or for each set. Vectors are read and written whole.
  struct Numbers {
    V operator[](Chunk<T> at) const { return V::load(values + at.offset); }
    void set(Chunk<T> at, V value) { value.store(values + at.offset); }

    alignas(64) T values[kWidth + V::kLanes];
  };
  struct Sums {
    TwoSums<V> operator[](Chunk<T> at) const { return {first[at], second[at]}; }
    void set(Chunk<T> at, TwoSums<V> sums) {
      first.set(at, sums.first);
      second.set(at, sums.second);
    }

    Numbers first, second;
  };

  /// For each column, the number of its set: from `of_sets`, or `absent` if that is null.
  [[gnu::noinline]] Numbers spread(const T* of_sets, T absent = 0) const {
    Numbers numbers;
    if (positions == 1) {
      for_chunks<T>(0, sets,
                    [&](Chunk<T> at) { numbers.set(at, of_sets ? at.load(of_sets) : absent); });
      return numbers;
    }
    for (int64_t set = 0; set < sets; ++set) {
      const V value = of_sets ? of_sets[set] : absent;
      for (int64_t i = 0; i < positions; i += V::kLanes)
        value.store(numbers.values + set * positions + i);
    }
    V(0).store(numbers.values + width());
    return numbers;
  }

  /// The sums of each set.
  template <class TermFor>
  Sums sum(const TermFor& term_for) const {
    Sums sums;
    sum(sums, top, bottom, term_for);
    if (positions > 1) add_columns(sums);
    return sums;
  }

  [[gnu::noinline]] void add_columns(Sums& sums) const {
    for (T* values : {sums.first.values, sums.second.values}) {
      for (int64_t set = 0; set < sets; ++set) {
        V total = 0;
        for_chunks<T>(set * positions, positions, [&](Chunk<T> at) { total += at.load(values); });
        values[set] = horizontal_sum(total);
      }
    }
  }

  /// Sums the rows [begin, end) pairwise. `term_for(columns)` returns the function from the start
  /// of a row to its term.
  template <class TermFor>
  [[gnu::noinline, gnu::flatten]] void sum(Sums& sums, int64_t begin, int64_t end,
                                           const TermFor& term_for) const {
    if (end - begin > 16 * kBand) {
      const int64_t middle = begin + (end - begin) / 2 / kBand * kBand;
      Sums rest;
      sum(sums, begin, middle, term_for);
      sum(rest, middle, end, term_for);
      return for_chunks<T>(0, width(), [&](Chunk<T> at) { sums.set(at, sums[at] + rest[at]); });
    }
    for_chunks<T>(0, width(), [&](Chunk<T> at) { sums.set(at, {0, 0}); });
    for_each_band(begin, end, [&](Chunk<T> at, int64_t start, int64_t stop) {
      const auto term = term_for(at);
      TwoSums<V> total = sums[at];
      for (int64_t row = start; row < stop; row += stride) total = total + term(row);
      sums.set(at, total);
    });
  }

  /// The same for a function that gives the elements of `out`.
  template <class ValueFor>
  [[gnu::flatten]] void fill(T* out, const ValueFor& value_for) const {
    for_each_band(top, bottom, [&](Chunk<T> at, int64_t start, int64_t stop) {
      const auto value = value_for(at);
      for (int64_t row = start; row < stop; row += stride) at.store(out + row, value(row));
    });
  }

  template <class Body>
  void for_each_band(int64_t begin, int64_t end, const Body& body) const {
    const int64_t left = first_set * positions;
    for (int64_t band = begin; band < end; band += kBand) {
      const int64_t stop = std::min(band + kBand, end) * stride + left;
      for_chunks<T>(0, width(), [&](Chunk<T> at) { body(at, band * stride + left, stop); });
    }
  }

  int64_t width() const { return sets * positions; }
  /// Its part of something that has a number for each set, or null.
  template <class Number>
  Number* part_of(Number* all) const {
    return all != nullptr ? all + first_set : nullptr;
  }

  int64_t top, bottom;
  int64_t stride;
  int64_t first_set, sets, positions;
};

/// The moments that a norm's result depends on, for each column of a strip.
template <class T>
struct ColumnMoments {
  ColumnMoments(const Strip<T>& strip, const T* statistics, int64_t sets)
      : center(strip.spread(strip.part_of(statistics + kernels::kCenterRow * sets))),
        residual(strip.spread(strip.part_of(statistics + kernels::kResidualRow * sets))),
        scale(strip.spread(strip.part_of(statistics + kernels::kScaleRow * sets))) {}

  Moments<Vec<T>> operator[](Chunk<T> at) const { return {center[at], residual[at], scale[at], 0}; }

  typename Strip<T>::Numbers center, residual, scale;
};

/// Calls `sum(strip)` for strips of all rows, and `fill(strip)` once for each element after that.
/// The sums of a set do not depend on its strip, so the threads may cut between any two sets.
template <class T, class Sum, class Fill>
void share_strips(const kernels::NormShape& shape, const Sum& sum, const Fill& fill) {
  const int64_t stride = shape.groups * shape.positions;
  const auto cover = [&](int64_t top, int64_t bottom, int64_t first, int64_t end,
                         const auto& body) {
    const int64_t at_once = Strip<T>::kWidth / shape.positions;
    for (; first < end; first += at_once) {
      body(Strip<T>{top, bottom, stride, first, std::min(at_once, end - first), shape.positions});
    }
  };
  // Threads that wrote parts of the same short rows would take cache lines from each other.
  const bool fills_by_rows = shape.positions == 1;
  const int64_t step = divide_up(128 / sizeof(T), shape.positions);
  const int64_t cost = step * shape.set_size() * (fills_by_rows ? 1 : kNormCost);
  detail::parallel_for(divide_up(shape.groups, step), cost, [&](int64_t begin, int64_t end) {
    cover(0, shape.samples, begin * step, std::min(end * step, shape.groups),
          [&](const Strip<T>& strip) {
            sum(strip);
            if (!fills_by_rows) fill(strip);
          });
  });
  if (!fills_by_rows) return;
  detail::parallel_for(shape.samples, stride, [&](int64_t begin, int64_t end) {
    cover(begin, end, 0, shape.groups, fill);
  });
}

}  // namespace

template <class T>
void normalise_columns(const kernels::Norm& kernel, NormOperands<T> operands) {
  using V = Vec<T>;
  const T* x = operands.x;
  const int64_t sets = kernel.shape.sets();
  const V count = kernel.shape.set_size();
  const auto measure = [&](const Strip<T>& strip) {
    auto means = strip.sum([&](Chunk<T> at) {
      return [=](int64_t row) { return TwoSums<V>{at.load(x + row), 0}; };
    });
    for_chunks<T>(0, strip.sets,
                  [&](Chunk<T> at) { means.first.set(at, means.first[at] / count); });
    const auto centers = strip.spread(means.first.values);
    const auto sums = strip.sum([&](Chunk<T> at) {
      return [=, center = centers[at]](int64_t row) {
        const V distance = at.load(x + row) - center;
        return TwoSums<V>{distance, distance * distance};
      };
    });
    for_chunks<T>(0, strip.sets, [&](Chunk<T> at) {
      const auto [distances, squares] = sums[at];
      const auto moments = Moments<V>::of(means.first[at], distances, squares, count, kernel.eps);
      const Chunk<T> chosen{strip.first_set + at.offset, at.count};
      moments.write(
          [&](int64_t row, V value) { chosen.store(operands.statistics + row * sets, value); });
      if (any(moments.is_out_of_range())) remeasure(kernel, operands, chosen);
    });
  };
  share_strips<T>(kernel.shape, measure, [&](const Strip<T>& strip) {
    const ColumnMoments<T> all_moments(strip, operands.statistics, sets);
    const auto weights = strip.spread(strip.part_of(operands.weight), 1);
    const auto biases = strip.spread(strip.part_of(operands.bias));
    strip.fill(operands.y, [&](Chunk<T> at) {
      return [=, moments = all_moments[at], weight = weights[at], bias = biases[at]](int64_t row) {
        return fma(moments.standardised(at.load(x + row)), weight, bias);
      };
    });
  });
}

template <class T>
void differentiate_columns(const kernels::Norm& kernel, NormBackwardOperands<T> operands) {
  using V = Vec<T>;
  const T* x = operands.x;
  const T* grad = operands.grad;
  const int64_t sets = kernel.shape.sets();
  const V share = 1 / static_cast<T>(kernel.shape.set_size());
  if (operands.weight_sums == nullptr) {
    // The input's gradient needs them too. The thread keeps this, so a warm call allocates nothing.
    struct Unwanted : std::vector<T> {};
    auto& kept = detail::per_thread<Unwanted>();
    kept.resize(std::max<size_t>(kept.size(), 2 * sets));
    operands.weight_sums = kept.data();
    operands.bias_sums = kept.data() + sets;
  }
  const auto sum = [&](const Strip<T>& strip) {
    const ColumnMoments<T> all_moments(strip, operands.statistics, sets);
    const auto sums = strip.sum([&](Chunk<T> at) {
      return [=, moments = all_moments[at]](int64_t row) {
        const V g = at.load(grad + row);
        return TwoSums<V>{g, g * moments.standardised(at.load(x + row))};
      };
    });
    std::copy_n(sums.first.values, strip.sets, strip.part_of(operands.bias_sums));
    std::copy_n(sums.second.values, strip.sets, strip.part_of(operands.weight_sums));
  };
  share_strips<T>(kernel.shape, sum, [&](const Strip<T>& strip) {
    if (operands.x_grad == nullptr) return;
    const ColumnMoments<T> all_moments(strip, operands.statistics, sets);
    const auto weights = strip.spread(strip.part_of(operands.weight), 1);
    const auto g_sums = strip.spread(strip.part_of(operands.bias_sums));
    const auto gz_sums = strip.spread(strip.part_of(operands.weight_sums));
    strip.fill(operands.x_grad, [&](Chunk<T> at) {
      return [=, moments = all_moments[at], weight = weights[at], mean_g = g_sums[at] * share,
              mean_gz = gz_sums[at] * share](int64_t row) {
        return weight * moments.gradient(at.load(x + row), at.load(grad + row), mean_g, mean_gz);
      };
    });
  });
}

template void normalise_columns(const kernels::Norm&, NormOperands<float>);
template void normalise_columns(const kernels::Norm&, NormOperands<double>);
template void differentiate_columns(const kernels::Norm&, NormBackwardOperands<float>);
template void differentiate_columns(const kernels::Norm&, NormBackwardOperands<double>);

}  // namespace spoolgrad::cpu
