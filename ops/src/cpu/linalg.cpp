#include "ops/src/kernels/linalg.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <functional>
#include <type_traits>
#include <utility>

#include "ops/src/cpu/gemm/gemm.h"
#include "ops/src/cpu/loop.h"
#include "ops/src/cpu/simd/vec.h"
#include "ops/src/kernels/dispatch.h"
#include "ops/src/kernels/divide_up.h"
#include "ops/src/kernels/run.h"

// Gaussian elimination with partial pivoting. A large matrix is halved again and again, which turns
// most of the work into matrix products. A small one needs no set-up, so batches of them are quick.

namespace spoolgrad::cpu {
namespace {

using Complex = kernels::Complex<double>;

// The halving stops at this many rows of a triangle, or columns of a matrix to factor.
constexpr int64_t kUnblockedSize = 16;
constexpr int64_t kFewColumns = 3;
// One task solves for this many columns of a right-hand side.
constexpr int64_t kBandColumns = 128;
// The work of starting on one row of a matrix, in the units of parallel_for.
constexpr int64_t kRowCost = 100;

int64_t first_half_of(int64_t size) { return (size / kUnblockedSize + 1) / 2 * kUnblockedSize; }

double pivot_size(double x) { return std::abs(x); }
double pivot_size(Complex z) { return std::abs(z.re) + std::abs(z.im); }

// x - factor * y. The product is rounded by itself, so that proportional rows such as {3, 6} and
// {1, 2} cancel to 0.
double less_multiple(double x, double factor, double y) { return x - factor * y; }
Complex less_multiple(Complex x, Complex factor, Complex y) {
  return x - kernels::complex_detail::textbook_product(factor, y);
}

void subtract_register(double* row, double factor, const double* other) {
  using V = Vec<double>;
  (V::load(row) - factor * V::load(other)).store(row);
}
void subtract_register(Complex* row, Complex factor, const Complex* other) {
  using V = Vec<Complex>;
  const V y = V::load_shuffled(other);
  const V product(factor.re * y.re() - factor.im * y.im(), factor.re * y.im() + factor.im * y.re());
  (V::load_shuffled(row) - product).store_shuffled(row);
}

// row -= factor * other. Registers count from the end, so each step reads them as the last wrote.
template <class T>
void subtract_row(T* row, T factor, const T* other, int64_t length) {
  constexpr int kLanes = Vec<T>::kLanes;
  int64_t left = length;
  for (; left >= kLanes; left -= kLanes) {
    subtract_register(row + left - kLanes, factor, other + left - kLanes);
  }
  for (int j = 0; j < kLanes - 1 && j < left; ++j) row[j] = less_multiple(row[j], factor, other[j]);
}

// out -= a b, where a is m by k and b is k by n. A product that is not scaled is much quicker, so
// b is negated meanwhile.
template <class T>
[[gnu::noinline]] void subtract_product(int64_t m, int64_t n, int64_t k, Matrix<T> out,
                                        Matrix<const T> a, Matrix<T> b) {
  const auto negate_b = [&] {
    for (int64_t i = 0; i < k; ++i)
      std::transform(b.at(i, 0), b.at(i, n), b.at(i, 0), std::negate());
  };
  negate_b();
  multiply(Product<T>{m, n, k, out, a, b.read_only(), out.read_only()});
  negate_b();
}

struct Triangle {
  bool is_lower;
  bool has_unit_diagonal;
};

// Replaces the n contiguous rows of x by the solution of t y = x, for one triangle of t.
template <class T>
void substitute_unblocked(Triangle triangle, Matrix<const T> t, int64_t n, Matrix<T> x,
                          int64_t columns) {
  for (int64_t step = 0; step < n; ++step) {
    const int64_t k = triangle.is_lower ? step : n - 1 - step;
    T* known = x.at(k, 0);
    if (!triangle.has_unit_diagonal) {
      const T pivot = *t.at(k, k);
      for (int64_t j = 0; j < columns; ++j) known[j] /= pivot;
    }
    const int64_t begin = triangle.is_lower ? k + 1 : 0, end = triangle.is_lower ? n : k;
    for (int64_t i = begin; i < end; ++i) subtract_row(x.at(i, 0), *t.at(i, k), known, columns);
  }
}

// The same for one column, whose running sums can stay in a register.
template <class T>
void substitute_column(Triangle triangle, Matrix<const T> t, int64_t n, Matrix<T> x,
                       int64_t /*columns*/) {
  const auto place = [&](int64_t step) { return triangle.is_lower ? step : n - 1 - step; };
  for (int64_t step = 0; step < n; ++step) {
    const int64_t i = place(step);
    T rest = *x.at(i, 0);
    for (int64_t known = 0; known < step; ++known) {
      rest = less_multiple(rest, *t.at(i, place(known)), *x.at(place(known), 0));
    }
    *x.at(i, 0) = triangle.has_unit_diagonal ? rest : rest / *t.at(i, i);
  }
}

template <class T>
[[gnu::noinline, gnu::flatten]] void substitute(Triangle triangle, Matrix<const T> t, int64_t n,
                                                Matrix<T> x, int64_t columns) {
  if (n <= kUnblockedSize) return substitute_unblocked(triangle, t, n, x, columns);
  const int64_t known = first_half_of(n), rest = n - known;
  const int64_t first = triangle.is_lower ? 0 : rest, second = triangle.is_lower ? known : 0;
  substitute(triangle, t.from(first, first), known, x.from(first, 0), columns);
  subtract_product(rest, columns, known, x.from(second, 0), t.from(second, first),
                   x.from(first, 0));
  substitute(triangle, t.from(second, second), rest, x.from(second, 0), columns);
}

// It does not ask whether the rows differ: that branch would often be mispredicted.
template <class T>
void swap_rows(Matrix<T> x, int64_t row, int64_t other, int64_t columns) {
  for (int64_t j = 0; j < columns; ++j) std::swap(x.at(row, 0)[j], x.at(other, 0)[j]);
}

// Eliminates below the diagonal in columns [begin, end) of a matrix with n rows. Other columns
// only have their rows swapped. A pivot of zero stays on the diagonal.
template <class T>
void eliminate_unblocked(Matrix<T> a, int64_t n, int32_t* swaps, int64_t begin, int64_t end) {
  for (int64_t k = begin; k < end; ++k) {
    int64_t best = k;
    double largest = pivot_size(*a.at(k, k));
    for (int64_t i = k + 1; i < n; ++i) {
      const double size = pivot_size(*a.at(i, k));
      best = size > largest ? i : best;
      largest = std::max(largest, size);
    }
    swaps[k] = static_cast<int32_t>(best);
    swap_rows(a, k, best, a.row_stride);
    // Below a pivot of zero all is zero already.
    const T pivot = largest == 0 ? T(1) : *a.at(k, k);
    for (int64_t i = k + 1; i < n; ++i) {
      const T factor = *a.at(i, k) /= pivot;
      subtract_row(a.at(i, k + 1), factor, a.at(k, k + 1), end - k - 1);
    }
  }
}

template <class T>
[[gnu::noinline, gnu::flatten]] void eliminate(T* elements, int64_t n, int64_t columns,
                                               int32_t* swaps, int64_t begin, int64_t end) {
  const Matrix<T> a{elements, columns, 1};
  if (end - begin <= kUnblockedSize) return eliminate_unblocked(a, n, swaps, begin, end);
  const int64_t half = first_half_of(end - begin), middle = begin + half;
  eliminate(elements, n, columns, swaps, begin, middle);
  substitute({.is_lower = true, .has_unit_diagonal = true}, a.from(begin, begin).read_only(), half,
             a.from(begin, middle), end - middle);
  subtract_product(n - middle, end - middle, half, a.from(middle, middle),
                   a.from(middle, begin).read_only(), a.from(begin, middle));
  eliminate(elements, n, columns, swaps, middle, end);
}

// Calls `body(n)` with a constant n for the real matrices of geometry, so that their loops unroll.
template <class T, class Body>
[[gnu::noinline, gnu::flatten]] void with_known_size(int64_t n, const Body& body) {
  if constexpr (std::is_same_v<T, double>) {
    if (n == 3) return body(3);
    if (n == 4) return body(4);
  }
  body(n);
}

template <class T>
void factor(const kernels::GeneralLuFactor& kernel, Pointers data) {
  const int64_t rows = kernel.rows, columns = kernel.columns, n = std::min(rows, columns);
  parallel_for_each(kernel.count, rows * (kRowCost + n * columns), [&](int64_t item) {
    const Matrix<T> lu{data.get<T>(0) + item * rows * columns, columns, 1};
    int32_t* swaps = data.get<int32_t>(1) + item * n;
    if (n > kUnblockedSize || rows != columns) {
      eliminate(lu.data, rows, columns, swaps, 0, n);
    } else {
      with_known_size<T>(n, [=](int64_t size) {
        eliminate_unblocked<T>({lu.data, size, 1}, size, swaps, 0, size);
      });
    }
    if (columns > n) {
      substitute({.is_lower = true, .has_unit_diagonal = true}, lu.read_only(), n, lu.from(0, n),
                 columns - n);
    }
    for (int64_t i = 0; kernel.needs_pivots && i < n; ++i) {
      SPOOLGRAD_REQUIRE(*lu.at(i, i) != T(0), kernel.operation.text,
                        kernel.count > 1 ? str("matrix ", item, " of A") : "A",
                        " is singular (pivot ", i,
                        " is zero), so there is no unique solution; see linalg_lstsq and "
                        "linalg_pinv");
    }
  });
}

// A is P⁻¹ L U, and its transpose is Uᵀ Lᵀ P.
template <class T, auto kSubstitute>
void solve_columns(int64_t n, bool transposed, Matrix<T> x, int64_t columns, const T* factors,
                   const int32_t* swaps) {
  const bool plain = !transposed;
  const Matrix<const T> lu{factors, plain ? n : 1, plain ? 1 : n};
  for (int64_t k = 0; plain && k < n; ++k) swap_rows(x, k, swaps[k], columns);
  kSubstitute({.is_lower = true, .has_unit_diagonal = plain}, lu, n, x, columns);
  kSubstitute({.is_lower = false, .has_unit_diagonal = !plain}, lu, n, x, columns);
  for (int64_t k = n - 1; !plain && k >= 0; --k) swap_rows(x, k, swaps[k], columns);
}

// A small system takes a few columns one at a time, as loops over so few cost more than their work.
template <class T>
void solve_one(const kernels::LuSolve& kernel, T* solution, int64_t columns, const T* factors,
               const int32_t* swaps) {
  const Matrix<T> x{solution, kernel.columns, 1};
  if (kernel.n > kUnblockedSize || columns > kFewColumns) {
    return solve_columns<T, substitute<T>>(kernel.n, kernel.transposed, x, columns, factors, swaps);
  }
  with_known_size<T>(kernel.n, [&](int64_t n) {
    for (int64_t j = 0; j < columns; ++j) {
      solve_columns<T, substitute_column<T>>(n, kernel.transposed, x.from(0, j), 1, factors, swaps);
    }
  });
}

template <class T>
void solve_band_of(const kernels::LuSolve& kernel, T* solution, int64_t columns, Pointers data,
                   const auto& offset) {
  solve_one(kernel, solution, columns, data.get<T>(1) + offset(1),
            data.get<int32_t>(2) + offset(2));
}

template <class T>
void solve_band_of(const kernels::TriangularSolve& kernel, T* solution, int64_t columns,
                   Pointers data, const auto& offset) {
  substitute<T>({kernel.is_lower, kernel.has_unit_diagonal},
                {data.get<T>(1) + offset(1), kernel.n, 1}, kernel.n, {solution, kernel.columns, 1},
                columns);
}

template <class T, class Kernel>
void solve(const Kernel& kernel, Pointers data) {
  const int64_t bands = divide_up(kernel.columns, kBandColumns);
  const int64_t cost = kernel.n * (kRowCost + kernel.n * std::min(kernel.columns, kBandColumns));
  const auto solve_band = [&](int64_t band, int64_t begin, int64_t end) {
    const int64_t first = band * kBandColumns;
    const int64_t columns = std::min(kBandColumns, kernel.columns - first);
    for_each_item(kernel.batch, begin, end, [&](const auto& offset) {
      solve_band_of(kernel, data.get<T>(0) + offset(0) + first, columns, data, offset);
    });
  };
  parallel_for_groups(bands, kernel.batch.numel, cost, solve_band);
}

}  // namespace

template <>
void run(const kernels::GeneralLuFactor& kernel, Pointers data) {
  detail::dispatch<double, Complex>(
      "linalg_solve", kernel.dtype,
      [&]<class T>(std::type_identity<T>) { factor<T>(kernel, data); });
}

template <>
void run(const kernels::LuFactor& kernel, Pointers data) {
  run(kernels::GeneralLuFactor{kernel.dtype, kernel.n, kernel.n, kernel.count, true,
                               "linalg_solve"},
      data);
}

template <>
void run(const kernels::TriangularSolve& kernel, Pointers data) {
  detail::dispatch<double, Complex>(
      "linalg_solve_triangular", kernel.dtype,
      [&]<class T>(std::type_identity<T>) { solve<T>(kernel, data); });
}

template <>
void run(const kernels::LuSolve& kernel, Pointers data) {
  detail::dispatch<double, Complex>(
      "linalg_solve", kernel.dtype,
      [&]<class T>(std::type_identity<T>) { solve<T>(kernel, data); });
}

}  // namespace spoolgrad::cpu
