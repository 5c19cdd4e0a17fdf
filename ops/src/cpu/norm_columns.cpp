#include <algorithm>
#include <cstdint>
#include <vector>

#include "core/src/parallel.h"
#include "core/src/per_thread.h"
#include "ops/src/cpu/norm.h"
#include "ops/src/kernels/divide_up.h"

// The norm kernels, for sets that are the columns of a matrix. They work on a strip of columns
// that is many cache lines wide, a few rows at a time, so that each line that is fetched is
// used.

namespace spoolgrad::cpu {
namespace {

using kernels::Moments;
using kernels::TwoSums;

template <class T>
struct Strip {
  using V = Vec<T>;
  static constexpr int64_t kWidth = 2048 / sizeof(T);
  static constexpr int64_t kBand = 4;

  /// Two sums for each column. A strip is no wider than this ring, so its columns never collide.
  struct Sums {
    static size_t place(Chunk<T> at) { return static_cast<size_t>(at.offset) % kWidth / V::kLanes; }
    TwoSums<V>& operator[](Chunk<T> at) { return parts[place(at)]; }

    TwoSums<V> parts[kWidth / V::kLanes];
  };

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
      return for_chunks<T>(first, width, [&](Chunk<T> at) { sums[at] = sums[at] + rest[at]; });
    }
    for_chunks<T>(first, width, [&](Chunk<T> at) { sums[at] = {0, 0}; });
    for_each_band(begin, end, [&](Chunk<T> at, int64_t start, int64_t stop) {
      const auto term = term_for(at);
      TwoSums<V> total = sums[at];
      for (int64_t row = start; row < stop; row += stride) total = total + term(row);
      sums[at] = total;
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
    for (int64_t band = begin; band < end; band += kBand) {
      const int64_t stop = std::min(band + kBand, end) * stride;
      for_chunks<T>(first, width, [&](Chunk<T> at) { body(at, band * stride, stop); });
    }
  }

  Moments<V> moments(Chunk<T> at, const T* statistics) const {
    return Moments<V>::read([&](int64_t row) { return at.load(statistics + row * stride); });
  }

  int64_t top, bottom;
  int64_t stride;
  int64_t first;
  int64_t width;
};

/// Calls `body(strip)` to cover the rows [top, bottom) of the columns [first, end).
template <class T, class Body>
void cover(int64_t stride, int64_t top, int64_t bottom, int64_t first, int64_t end,
           const Body& body) {
  for (; first < end; first += Strip<T>::kWidth) {
    body(Strip<T>{top, bottom, stride, first, std::min(Strip<T>::kWidth, end - first)});
  }
}

/// For sums. Those of a column do not depend on its strip, so the threads may cut the columns
/// anywhere. They do so at whole cache lines.
template <class T, class Body>
void share_columns(const kernels::NormShape& shape, const Body& body) {
  constexpr int64_t kStep = 128 / sizeof(T);
  const int64_t steps = divide_up(shape.groups, kStep);
  detail::parallel_for(steps, kStep * shape.samples, [&](int64_t begin, int64_t end) {
    const int64_t last = std::min(end * kStep, shape.groups);
    cover<T>(shape.groups, 0, shape.samples, begin * kStep, last, body);
  });
}

/// For results. Threads that wrote parts of the same rows would take cache lines from each other.
template <class T, class Body>
void share_rows(const kernels::NormShape& shape, const Body& body) {
  detail::parallel_for(shape.samples, shape.groups, [&](int64_t begin, int64_t end) {
    cover<T>(shape.groups, begin, end, 0, shape.groups, body);
  });
}

}  // namespace

template <class T>
void normalise_columns(const kernels::Norm& kernel, NormOperands<T> operands) {
  using V = Vec<T>;
  const T* x = operands.x;
  const V count = kernel.shape.samples;
  share_columns<T>(kernel.shape, [&](const Strip<T>& strip) {
    typename Strip<T>::Sums totals;
    strip.sum(totals, strip.top, strip.bottom, [&](Chunk<T> at) {
      return [=](int64_t row) { return TwoSums<V>{at.load(x + row), 0}; };
    });
    typename Strip<T>::Sums sums;
    strip.sum(sums, strip.top, strip.bottom, [&](Chunk<T> at) {
      return [=, center = totals[at].first / count](int64_t row) {
        const V distance = at.load(x + row) - center;
        return TwoSums<V>{distance, distance * distance};
      };
    });
    for_chunks<T>(strip.first, strip.width, [&](Chunk<T> at) {
      const auto [distances, squares] = sums[at];
      const auto moments =
          Moments<V>::of(totals[at].first / count, distances, squares, count, kernel.eps);
      moments.write(
          [&](int64_t row, V value) { at.store(operands.statistics + row * strip.stride, value); });
      if (any(moments.is_out_of_range())) remeasure(kernel, operands, at);
    });
  });
  share_rows<T>(kernel.shape, [&](const Strip<T>& strip) {
    strip.fill(operands.y, [&](Chunk<T> at) {
      const Moments<V> moments = strip.moments(at, operands.statistics);
      const V weight = load_or(at, operands.weight, 0, 1);
      const V bias = load_or(at, operands.bias, 0, 0);
      return [=](int64_t row) { return fma(moments.standardised(at.load(x + row)), weight, bias); };
    });
  });
}

template <class T>
void differentiate_columns(const kernels::Norm& kernel, NormBackwardOperands<T> operands) {
  using V = Vec<T>;
  const T* x = operands.x;
  const T* grad = operands.grad;
  const V share = 1 / static_cast<T>(kernel.shape.samples);
  if (operands.weight_sums == nullptr) {
    // The input's gradient needs them too. The thread keeps this, so a warm call allocates nothing.
    struct Unwanted : std::vector<T> {};
    auto& kept = detail::per_thread<Unwanted>();
    kept.resize(std::max<size_t>(kept.size(), 2 * kernel.shape.groups));
    operands.weight_sums = kept.data();
    operands.bias_sums = kept.data() + kernel.shape.groups;
  }
  share_columns<T>(kernel.shape, [&](const Strip<T>& strip) {
    typename Strip<T>::Sums sums;
    strip.sum(sums, strip.top, strip.bottom, [&](Chunk<T> at) {
      return [=, moments = strip.moments(at, operands.statistics)](int64_t row) {
        const V g = at.load(grad + row);
        return TwoSums<V>{g, g * moments.standardised(at.load(x + row))};
      };
    });
    for_chunks<T>(strip.first, strip.width, [&](Chunk<T> at) {
      at.store(operands.bias_sums, sums[at].first);
      at.store(operands.weight_sums, sums[at].second);
    });
  });
  if (operands.x_grad == nullptr) return;
  share_rows<T>(kernel.shape, [&](const Strip<T>& strip) {
    strip.fill(operands.x_grad, [&](Chunk<T> at) {
      const Moments<V> moments = strip.moments(at, operands.statistics);
      const V weight = load_or(at, operands.weight, 0, 1);
      const V mean_g = at.load(operands.bias_sums) * share;
      const V mean_gz = at.load(operands.weight_sums) * share;
      return [=](int64_t row) {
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
