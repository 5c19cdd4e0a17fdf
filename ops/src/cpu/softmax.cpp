#include "ops/src/kernels/softmax.h"

#include <algorithm>
#include <cstdint>
#include <functional>

#include "core/src/dtypes.h"
#include "ops/src/cpu/chunk.h"
#include "ops/src/cpu/gemm/transpose.h"
#include "ops/src/cpu/lines.h"
#include "ops/src/cpu/simd/exp_log.h"
#include "ops/src/cpu/simd/fold_each.h"
#include "ops/src/kernels/run.h"

// Each formula is written once, over a "walk" that hands it a few lines register by register. The
// lanes either run along one line, or hold the same position of each. What belongs to a whole line,
// such as its sum, is kept in that line's lane of a vector.

namespace spoolgrad::cpu {
namespace {

// Long sums go in blocks of this many registers, so that they do not outgrow their terms.
constexpr int64_t kSumBlock = 256;

// `count` lines of adjacent elements. Each step of a formula is taken for all of them before the
// next, since within one short line every step would wait for the last.
template <class T>
struct Along {
  using V = Vec<T>;

  // Combines `term(chunk, value)` over each line, where `value` is that line's lane of `values`.
  template <class Combine, class Term>
  V fold(V start, Combine combine, V values, const Term& term) const {
    V totals[V::kLanes];
    const int64_t whole = length / V::kLanes * V::kLanes;
    for (int line = 0; line < V::kLanes; ++line) totals[line] = start;
    T of_line[V::kLanes];
    values.store(of_line);
    for (int64_t first = 0; first < whole; first += kSumBlock * V::kLanes) {
      const int64_t end = std::min(whole, first + kSumBlock * V::kLanes);
      for (int64_t line = 0; line < count; ++line) {
        const V value = of_line[line];
        V block = start;
        for (int64_t i = first; i < end; i += V::kLanes) {
          block = combine(block, term(Chunk<T>{line * length + i, V::kLanes}, value));
        }
        totals[line] = combine(totals[line], block);
      }
    }
    for (int64_t line = 0; whole < length && line < count; ++line) {
      const Chunk<T> rest{line * length + whole, length % V::kLanes};
      totals[line] = combine(totals[line], term(rest, V(of_line[line])));
    }
    return fold_each<V::kLanes>(totals, combine);
  }

  template <class Body, class... Values>
  void visit(const Body& body, Values... values) const {
    const auto visit_line = [&](int line, auto... value) {
      for_chunks<T>(line * length, length, [&](Chunk<T> at) { body(at, value...); });
    };
    for (int line = 0; line < count; ++line) visit_line(line, V(values[line])...);
  }

  int64_t length;
  int64_t count;
};

// `count` lines side by side, one in each lane.
template <class T>
struct Across {
  using V = Vec<T>;

  template <class Combine, class Term>
  V fold(V start, Combine combine, V values, const Term& term) const {
    V total = start;
    for (int64_t first = 0; first < length; first += kSumBlock) {
      V block = start;
      for (int64_t i = first; i < std::min(length, first + kSumBlock); ++i) {
        block = combine(block, term(Chunk<T>{i * stride, count}, values));
      }
      total = combine(total, block);
    }
    return total;
  }

  template <class Body, class... Values>
  void visit(const Body& body, Values... values) const {
    for (int64_t i = 0; i < length; ++i) body(Chunk<T>{i * stride, count}, values...);
  }

  int64_t length;
  int64_t stride;
  int64_t count;
};

// A NaN is passed over here; it spreads through the sum of the powers.
template <class Walk, class T>
Vec<T> peaks_of(const Walk& walk, const T* x) {
  constexpr T kLowest = -kernels::kInfinity<T>;
  const auto larger = [](Vec<T> peak, Vec<T> value) { return where(value > peak, value, peak); };
  return walk.fold(kLowest, larger, 0, [=](Chunk<T> at, Vec<T>) { return at.load(x, kLowest); });
}

// Subtracting the peak changes no probability, and keeps exp from overflowing.
struct Softmax {
  template <class Walk, class T>
  [[gnu::flatten]] static void apply(Walk walk, T* y, const T* x, const T* /*grad*/) {
    using V = Vec<T>;
    const V totals = walk.fold(0, std::plus(), peaks_of(walk, x), [=](Chunk<T> at, V peak) {
      const V power = exp_of_negative(at.load(x, -kernels::kInfinity<T>) - peak);
      at.store(y, power);
      return power;
    });
    walk.visit([=](Chunk<T> at, V scale) { at.store(y, at.load(y) * scale); }, 1 / totals);
  }
};

// The peak and the logarithm are subtracted in turn: added first, a large peak would swallow it.
struct LogSoftmax {
  template <class Walk, class T>
  [[gnu::flatten]] static void apply(Walk walk, T* y, const T* x, const T* /*grad*/) {
    using V = Vec<T>;
    const V peaks = peaks_of(walk, x);
    const V totals = walk.fold(0, std::plus(), peaks, [=](Chunk<T> at, V peak) {
      return exp_of_negative(at.load(x, -kernels::kInfinity<T>) - peak);
    });
    walk.visit(
        [=](Chunk<T> at, V peak, V log_total) { at.store(y, (at.load(x) - peak) - log_total); },
        peaks, log(totals));
  }
};

struct SoftmaxBackward {
  template <class Walk, class T>
  [[gnu::flatten]] static void apply(Walk walk, T* result, const T* y, const T* grad) {
    using V = Vec<T>;
    const V totals =
        walk.fold(0, std::plus(), 0, [=](Chunk<T> at, V) { return at.load(grad) * at.load(y); });
    walk.visit(
        [=](Chunk<T> at, V total) { at.store(result, at.load(y) * (at.load(grad) - total)); },
        totals);
  }
};

struct LogSoftmaxBackward {
  template <class Walk, class T>
  [[gnu::flatten]] static void apply(Walk walk, T* result, const T* y, const T* grad) {
    using V = Vec<T>;
    const V totals = walk.fold(0, std::plus(), 0, [=](Chunk<T> at, V) { return at.load(grad); });
    walk.visit(
        [=](Chunk<T> at, V total) {
          at.store(result, fma(exp_of_negative(at.load(y)), -total, at.load(grad)));
        },
        totals);
  }
};

// Rows this short would leave many lanes idle, so the forward pass transposes them and gives each
// a lane. Backward has too little arithmetic to pay for that.
constexpr int64_t kShortRow = 32;

// Applies a formula to every line. `grad` is null in the forward pass.
template <class Formula, class T>
void apply_to_lines(const Axis& axis, T* result, const T* input, const T* grad) {
  constexpr int64_t kLanes = Vec<T>::kLanes;
  constexpr int64_t kCost = 8;
  const auto apply = [=](auto walk, int64_t start) {
    Formula::apply(walk, result + start, input + start, grad ? grad + start : nullptr);
  };
  const int64_t length = axis.length;
  if (axis.inner != 1) {
    return for_each_line_group(axis, kLanes, kCost,
                               [&](int64_t /*line*/, int64_t start, int64_t count) {
                                 apply(Across<T>{length, axis.inner, count}, start);
                               });
  }

  constexpr int64_t kCached = 8192 / sizeof(T);
  const int64_t at_once = std::clamp<int64_t>(kCached / (length + 1), 1, kLanes);
  detail::parallel_for(axis.outer, kCost * length, [&](int64_t begin, int64_t end) {
    for (int64_t line = begin; line < end; line += at_once) {
      const int64_t count = std::min(at_once, end - line), start = line * length;
      if (length > kShortRow || grad) {
        apply(Along<T>{length, count}, start);
        continue;
      }
      alignas(Vec<T>) T values[kShortRow * kLanes];
      transpose_matrix<T, T>({input + start, 1, length}, length, count, {values, kLanes, 1},
                             kLanes);
      Formula::apply(Across<T>{length, kLanes, kLanes}, values, values, grad);
      transpose_matrix<T, T>({values, 1, kLanes}, count, length, {result + start, length, 1},
                             length);
    }
  });
}

template <class Plain, class Logarithmic>
void run_formula(const kernels::Softmax& kernel, Pointers data, bool has_grad) {
  detail::dispatch<float, double>("softmax", kernel.dtype, [&]<class T>(std::type_identity<T>) {
    const auto apply = kernel.logarithm ? apply_to_lines<Logarithmic, T> : apply_to_lines<Plain, T>;
    apply(kernel.axis, data.get<T>(0), data.get<T>(1), has_grad ? data.get<T>(2) : nullptr);
  });
}

}  // namespace

template <>
void run(const kernels::Softmax& kernel, Pointers data) {
  run_formula<Softmax, LogSoftmax>(kernel, data, false);
}

template <>
void run(const kernels::SoftmaxBackward& kernel, Pointers data) {
  run_formula<SoftmaxBackward, LogSoftmaxBackward>(kernel.forward, data, true);
}

}  // namespace spoolgrad::cpu
