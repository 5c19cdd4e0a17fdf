#include "ops/src/extra/linalg/kernels.h"
#include "core/src/log.h"

#include <algorithm>
#include <cmath>
#include <complex>
#include <numeric>
#include <string>
#include <type_traits>
#include <vector>

#include "ops/src/cpu/loop.h"
#include "ops/src/extra/linalg/cpu/one_matrix.h"
#include "ops/src/kernels/linalg.h"
#include "ops/src/kernels/run.h"
#include "ops/src/linalg/solve.h"

namespace spoolgrad::cpu {
namespace {

using kernels::MatrixBatch;
using one_matrix::Outcome;

/// Calls `body(item, matrix)` for each matrix of the first operand.
template <class Body>
void for_each_matrix(const MatrixBatch& input, Pointers data, const Body& body) {
  constexpr int64_t kSetUpCost = 2000;
  const int64_t size = input.rows * input.columns;
  const int64_t cost = kSetUpCost + 4 * size * std::min(input.rows, input.columns);
  parallel_for_each(input.count, cost, [&](int64_t item) {
    if (input.dtype == kFloat64) return body(item, data.get<double>(0) + item * size);
    body(item, data.get<std::complex<double>>(0) + item * size);
  });
}

/// Null if the operand is absent.
template <class T>
T* item_of(Pointers data, size_t operand, int64_t item, int64_t size) {
  T* first = data.get<T>(operand);
  return first == nullptr ? nullptr : first + item * size;
}

std::string which_matrix(const MatrixBatch& input, int64_t item) {
  return input.count > 1 ? str("matrix ", item, " of the batch") : "the matrix";
}

void check_converged(Outcome outcome, const MatrixBatch& input, int64_t item) {
  SPOOLGRAD_REQUIRE(outcome != Outcome::kNoConvergence, input.operation.text,
                    "the iteration did not converge for ", which_matrix(input, item),
                    "; try rescaling its rows and columns");
}

/// A vector that has no special direction.
template <class T>
std::vector<T> slanted_vector(int64_t count) {
  std::vector<T> result(count);
  for (int64_t j = 0; j < count; ++j) {
    const auto place = static_cast<double>(j);
    result[j] = 1 + 0.6 * std::sin(2.9 * place + 1.7);
    if constexpr (!std::is_same_v<T, double>) result[j] *= std::polar(1.0, 0.9 * place * place);
  }
  return result;
}

double conjugate(double x) { return x; }
std::complex<double> conjugate(std::complex<double> x) { return std::conj(x); }

template <class T>
double squared_length(const std::vector<T>& x) {
  return std::accumulate(x.begin(), x.end(), 0.0,
                         [](double sum, T y) { return sum + std::norm(y); });
}

/// Gives `count` neighbouring columns another basis, by a reflection.
template <class T>
void mix_columns(T* first, int64_t rows, int64_t row_stride, int64_t count) {
  const std::vector<T> normal = slanted_vector<T>(count);
  const double factor = 2 / squared_length(normal);
  for (int64_t i = 0; i < rows; ++i) {
    T* row = first + i * row_stride;
    const T along = std::inner_product(row, row + count, normal.begin(), T(0)) * factor;
    for (int64_t j = 0; j < count; ++j) row[j] -= along * conjugate(normal[j]);
  }
}

/// The vectors of the singular value 0 may lie anywhere outside the first `rank` columns, so this
/// reflects them within all of that space.
template <class T>
void mix_null_space(T* vectors, int64_t rows, int64_t columns, int64_t rank) {
  std::vector<T> normal = slanted_vector<T>(rows);
  const auto along = [&](int64_t j) {
    T sum = 0;
    for (int64_t i = 0; i < rows; ++i) sum += conjugate(normal[i]) * vectors[i * columns + j];
    return sum;
  };
  // The second pass removes what rounding left of the first.
  for (int64_t step = 0; step < 2 * rank; ++step) {
    const T share = conjugate(along(step % rank));
    for (int64_t i = 0; i < rows; ++i) normal[i] -= share * vectors[i * columns + step % rank];
  }
  const double length = squared_length(normal);
  for (int64_t j = rank; length > 1e-8 && j < columns; ++j) {
    const T share = along(j) * (2 / length);
    for (int64_t i = 0; i < rows; ++i) vectors[i * columns + j] -= share * normal[i];
  }
}

/// Gives each run of equal `values` another basis.
template <class T>
void mix_ties(const double* values, int64_t count, double tie, T* vectors, int64_t rows,
              int64_t row_stride) {
  if (tie == 0 || vectors == nullptr) return;
  for (int64_t begin = 0, end = 1; begin < count; begin = end++) {
    const double reach = tie * std::abs(values[begin]);
    while (end < count && std::abs(values[end] - values[begin]) <= reach) ++end;
    if (end - begin > 1) mix_columns(vectors + begin, rows, row_stride, end - begin);
  }
}

}  // namespace

template <>
void run(const kernels::CholeskyFactor& kernel, Pointers data) {
  const MatrixBatch& input = kernel.input;
  for_each_matrix(input, data, [&](int64_t item, auto* a) {
    const int64_t n = input.rows;
    bool is_finite = true;
    for (int64_t i = 0; kernel.must_succeed && i < n; ++i) {
      is_finite &= std::all_of(a + i * n, a + i * n + i + 1, [](auto x) {
        return std::isfinite(std::real(x)) && std::isfinite(std::imag(x));
      });
    }
    SPOOLGRAD_REQUIRE(is_finite, input.operation.text, which_matrix(input, item),
                      " holds NaN or infinity; a DetectAnomalyGuard finds where they arise");
    const int64_t order = one_matrix::cholesky(a, n);
    SPOOLGRAD_REQUIRE(order == 0 || !kernel.must_succeed, input.operation.text,
                      which_matrix(input, item),
                      " is not positive definite (its leading minor of order ", order,
                      " is not); add a small multiple of the identity, or use float64");
    data.get<int32_t>(1)[item] = static_cast<int32_t>(order);
  });
}

template <>
void run(const kernels::QrFactor& kernel, Pointers data) {
  const int64_t rows = kernel.input.rows, columns = kernel.input.columns, inner = kernel.inner;
  for_each_matrix(kernel.input, data, [&]<class T>(int64_t item, const T* a) {
    one_matrix::qr(a, rows, columns, inner, item_of<T>(data, 1, item, rows * inner),
                   item_of<T>(data, 2, item, inner * columns));
  });
}

template <>
void run(const kernels::EighFactor& kernel, Pointers data) {
  const int64_t n = kernel.input.rows;
  for_each_matrix(kernel.input, data, [&]<class T>(int64_t item, const T* a) {
    double* w = data.get<double>(1) + item * n;
    T* v = item_of<T>(data, 2, item, n * n);
    check_converged(one_matrix::eigh(a, n, w, v), kernel.input, item);
    mix_ties(w, n, kernel.tie, v, n, n);
  });
}

template <>
void run(const kernels::SvdFactor& kernel, Pointers data) {
  const MatrixBatch& input = kernel.input;
  const int64_t m = input.rows, n = input.columns, k = std::min(m, n);
  const int64_t u_columns = kernel.full ? m : k, v_columns = kernel.full ? n : k;
  for_each_matrix(input, data, [&]<class T>(int64_t item, const T* a) {
    double* s = data.get<double>(1) + item * k;
    T* u = item_of<T>(data, 2, item, m * u_columns);
    T* v = item_of<T>(data, 3, item, n * v_columns);
    const Outcome outcome = one_matrix::svd(a, m, n, kernel.full, s, u, v);
    SPOOLGRAD_REQUIRE(outcome != Outcome::kNotFinite || !kernel.must_be_finite,
                      input.operation.text, which_matrix(input, item),
                      " holds NaN or infinity; a DetectAnomalyGuard finds where they arise");
    check_converged(outcome, input, item);
    mix_ties(s, k, kernel.tie, u, m, u_columns);
    mix_ties(s, k, kernel.tie, v, n, v_columns);
    const int64_t rank = std::find(s, s + k, 0.0) - s;
    if (kernel.tie == 0 || u == nullptr || rank == k || m == n) return;
    m > n ? mix_null_space(u, m, u_columns, rank) : mix_null_space(v, n, v_columns, rank);
  });
}

template <>
void run(const kernels::MatrixExponential& kernel, Pointers data) {
  for_each_matrix(kernel.input, data, [&](int64_t /*item*/, auto* a) {
    one_matrix::exponential(a, kernel.input.rows);
  });
}

template <>
void run(const kernels::NoiseWarning& kernel, Pointers data) {
  if (!*data.get<bool>(0)) return;
  detail::warn_once(kernel.operation.text,
                    ": some values differ only by rounding, and the gradient between their vectors "
                    "is noise. That is harmless if they must stay equal, as in a covariance matrix "
                    "of low rank; otherwise add a little noise to the diagonal");
}

template <>
void run(const kernels::RowOrder& kernel, Pointers data) {
  for (int64_t item = 0; item < kernel.count; ++item) {
    int64_t* order = data.get<int64_t>(1) + item * kernel.rows;
    std::iota(order, order + kernel.rows, 0);
    for (int64_t step = 0; step < kernel.steps; ++step) {
      const int64_t row = data.get<int32_t>(0)[item * kernel.steps + step];
      SPOOLGRAD_REQUIRE(row >= 1 && row <= kernel.rows, kernel.operation.text, "a pivot is ", row,
                        " but must be from 1 to ", kernel.rows,
                        "; take them from linalg_lu_factor");
      std::swap(order[step], order[row - 1]);
    }
  }
}

}  // namespace spoolgrad::cpu
