#pragma once

#include <concepts>
#include <cstdint>
#include <limits>

#include "ops/src/cpu/simd/vec.h"
#include "ops/src/lane/range.h"

// The inner loops of the reductions. They alone are compiled for each kind of fold; reduce.cpp
// decides what they run on.

namespace spoolgrad::cpu {

// A fold says what an element contributes, how two totals combine, and which value changes nothing.
template <class T>
struct Sum {
  static constexpr T kNeutral = 0;
  static Vec<T> term(Vec<T> x) { return x; }
  static Vec<T> combine(Vec<T> a, Vec<T> b) { return a + b; }
  static T combine_lanes(Vec<T> x) { return horizontal_sum(x); }
};

template <class T>
struct SumOfSquares : Sum<T> {
  static Vec<T> term(Vec<T> x) { return x * x; }
};

template <class T>
struct Prod {
  static constexpr T kNeutral = 1;
  static Vec<T> term(Vec<T> x) { return x; }
  // A denormal product has lost digits. As 0 it marks the result, which is then done again.
  static Vec<T> combine(Vec<T> a, Vec<T> b) {
    const Vec<T> product = a * b;
    if constexpr (std::integral<T>) {
      return product;
    } else if constexpr (std::floating_point<T>) {
      return where(abs(product) < kernels::kSmallestNormal<T>, 0, product);
    } else {
      const auto size = abs(product.re()) + abs(product.im());
      return where(size < kernels::kSmallestNormal<kernels::RealOf<T>>, 0, product);
    }
  }
  static T combine_lanes(Vec<T> x) {
    Vec<T> product = x[0];
    for (int lane = 1; lane < Vec<T>::kLanes; ++lane) product = combine(product, x[lane]);
    return product[0];
  }
};

template <class T>
struct Max {
  using Limits = std::numeric_limits<T>;
  static constexpr T kNeutral = Limits::has_infinity ? -Limits::infinity() : Limits::lowest();
  static Vec<T> term(Vec<T> x) { return x; }
  static Vec<T> combine(Vec<T> a, Vec<T> b) { return maximum(a, b); }
  static T combine_lanes(Vec<T> x) { return horizontal_max(x); }
};

template <class T>
struct Min {
  using Limits = std::numeric_limits<T>;
  static constexpr T kNeutral = Limits::has_infinity ? Limits::infinity() : Limits::max();
  static Vec<T> term(Vec<T> x) { return x; }
  static Vec<T> combine(Vec<T> a, Vec<T> b) { return minimum(a, b); }
  static T combine_lanes(Vec<T> x) { return horizontal_min(x); }
};

/// An array of `totals` is padded to whole registers.
template <class T>
struct FoldLoops {
  T neutral;
  /// Leaves one total for each column of a matrix.
  void (*fold_rows)(const T* input, int64_t rows, int64_t stride, int64_t width, T* totals);
  /// Combines each of the totals with one of the others.
  void (*merge)(T* totals, const T* others, int64_t width);
  /// Folds adjacent elements into one register of totals.
  void (*add_run)(T* totals, const T* input, int64_t length);
  T (*combine_lanes)(const T* totals);
  /// Both of those, for each of `count` short runs that start `spacing` apart.
  void (*fold_lines)(const T* input, int64_t count, int64_t spacing, int64_t length, T* totals);
};

template <class T, class Fold>
class LoopsOfFold {
  using V = Vec<T>;
  static constexpr int64_t kLanes = V::kLanes;

  static V add(V total, V elements) { return Fold::combine(total, Fold::term(elements)); }

  // Four totals take turns, so that no addition waits for the one before.
  template <class Load>
  static V fold_column(const T* input, int64_t rows, int64_t stride, Load load) {
    const auto row = [&](int64_t i) { return load(input + i * stride); };
    V a = Fold::kNeutral, b = a, c = a, d = a;
    int64_t i = 0;
    for (; i + 4 <= rows; i += 4) {
      a = add(a, row(i));
      b = add(b, row(i + 1));
      c = add(c, row(i + 2));
      d = add(d, row(i + 3));
    }
    for (; i < rows; ++i) a = add(a, row(i));
    return Fold::combine(Fold::combine(a, b), Fold::combine(c, d));
  }

  static V fold_whole_column(const T* input, int64_t rows, int64_t stride) {
    return fold_column(input, rows, stride, [](const T* at) { return V::load(at); });
  }

  // Adds the elements of a run that fill no whole register.
  static V add_tail(V total, const T* input, int64_t length) {
    const int64_t rest = length % kLanes;
    if (rest == 0) return total;
    return add(total, V::load_partial(input + length - rest, rest, Fold::kNeutral));
  }

  static void fold_rows(const T* input, int64_t rows, int64_t stride, int64_t width, T* totals) {
    int64_t column = 0;
    for (; column + kLanes <= width; column += kLanes) {
      fold_whole_column(input + column, rows, stride).store(totals + column);
    }
    if (const int64_t rest = width - column; rest > 0) {
      const auto load = [rest](const T* at) { return V::load_partial(at, rest, Fold::kNeutral); };
      fold_column(input + column, rows, stride, load).store(totals + column);
    }
  }

  static void merge(T* totals, const T* others, int64_t width) {
    for (int64_t i = 0; i < width; i += kLanes) {
      Fold::combine(V::load(totals + i), V::load(others + i)).store(totals + i);
    }
  }

  static void add_run(T* totals, const T* input, int64_t length) {
    V total = V::load(totals);
    if (length >= kLanes) {
      total = Fold::combine(total, fold_whole_column(input, length / kLanes, kLanes));
    }
    add_tail(total, input, length).store(totals);
  }

  static T combine_lanes(const T* totals) { return Fold::combine_lanes(V::load(totals)); }

  static void fold_lines(const T* input, int64_t count, int64_t spacing, int64_t length,
                         T* totals) {
    for (int64_t i = 0; i < count; ++i) {
      const T* line = input + i * spacing;
      const V total =
          length < kLanes ? Fold::kNeutral : fold_whole_column(line, length / kLanes, kLanes);
      totals[i] = Fold::combine_lanes(add_tail(total, line, length));
    }
  }

 public:
  static constexpr FoldLoops<T> kLoops = {Fold::kNeutral, fold_rows,     merge,
                                          add_run,        combine_lanes, fold_lines};
};

}  // namespace spoolgrad::cpu
