#include <utility>

#include "ops/src/extra/linalg/cpu/bidiagonal.h"

// Eigen's reflections reduce any matrix to a real bidiagonal one, and rotations finish the job.

namespace spoolgrad::cpu::one_matrix {
namespace {

/// The identity, with `corner` in its top left.
template <class T>
Dense<T> padded(const Dense<double>& corner, int64_t rows, int64_t columns) {
  Dense<T> matrix = Dense<T>::Identity(rows, columns);
  matrix.topLeftCorner(corner.rows(), corner.cols()) = corner.cast<T>();
  return matrix;
}

}  // namespace

template <class T>
Outcome svd(const T* a, int64_t rows, int64_t columns, bool full, double* s, T* u, T* v) {
  Dense<T> tall = load(a, rows, columns);
  if (rows < columns) {
    tall = tall.adjoint().eval();
    std::swap(rows, columns);
    std::swap(u, v);
  }
  const int64_t u_columns = full ? rows : columns;
  const auto fail = [&](Outcome why) {
    fill_with_nan(s, columns);
    fill_with_nan(u, rows * u_columns);
    fill_with_nan(v, columns * columns);
    return why;
  };
  const double scale = normalize(tall);
  if (std::isnan(scale)) return fail(Outcome::kNotFinite);
  if (tall.isZero(0)) {
    std::fill_n(s, columns, 0.0);
    if (u != nullptr) store(padded<T>({}, rows, u_columns), u);
    if (v != nullptr) store(padded<T>({}, columns, columns), v);
    return Outcome::kDone;
  }

  // This leaves the reflections in `tall`, with their factors on its two diagonals.
  Eigen::VectorXd diagonal(columns), above(columns - 1);
  Eigen::internal::upperbidiagonalization_inplace_unblocked(tall, diagonal.data(), above.data());
  BidiagonalSvd solver(std::move(diagonal), std::move(above), u != nullptr);
  if (!solver.solve()) return fail(Outcome::kNoConvergence);
  for (int64_t i = 0; i < columns; ++i) s[i] = solver.values()[i] * scale;
  if (u == nullptr) return Outcome::kDone;

  Dense<T> left = padded<T>(solver.u(), rows, u_columns);
  Dense<T> right = padded<T>(solver.v(), columns, columns);
  reflect<T>(tall, tall.diagonal().conjugate(), 0, left);
  reflect<T>(tall.topRows(columns).adjoint(), tall.diagonal(1), 1, right);
  store(left, u);
  store(right, v);
  return Outcome::kDone;
}

template Outcome svd(const double*, int64_t, int64_t, bool, double*, double*, double*);
template Outcome svd(const Complex*, int64_t, int64_t, bool, double*, Complex*, Complex*);

}  // namespace spoolgrad::cpu::one_matrix
