#include <Eigen/SVD>
#include <utility>

#include "ops/src/extra/eigen/dense.h"

// Reflections reduce any matrix to a real bidiagonal one. So the divide-and-conquer solver, which
// takes longest to compile, is needed for real numbers alone.

namespace spoolgrad::one_matrix {
namespace {

constexpr double kEpsilon = std::numeric_limits<double>::epsilon();
/// Eigen solves a smaller problem than this with Jacobi rotations.
constexpr int64_t kSmallestToDivide = 16;

using RealSvd = Eigen::BDCSVD<Dense<double>>;

/// Whether a result is right to rounding. It takes n² steps, as it tries one vector.
bool holds_up(const RealSvd& solver, const Dense<double>& b) {
  if (solver.info() != Eigen::Success) return false;
  const Eigen::VectorXd& s = solver.singularValues();
  const double tolerance = 16 * kEpsilon * static_cast<double>(b.rows()), size = b.norm();
  if (!(std::abs(s.norm() - size) <= tolerance * size)) return false;
  if (!solver.computeU()) return true;

  Eigen::VectorXd x(b.rows());
  for (int64_t i = 0; i < x.size(); ++i) x[i] = std::sin(static_cast<double>(i * i + 1));
  x.normalize();
  const Dense<double>&u = solver.matrixU(), &v = solver.matrixV();
  const Eigen::VectorXd ux = u * x, vx = v * x, sx = s.cwiseProduct(x);
  const Eigen::VectorXd u_back = u.transpose() * ux, v_back = v.transpose() * vx;
  const Eigen::VectorXd bvx = b * vx, usx = u * sx;
  return (u_back - x).norm() + (v_back - x).norm() <= tolerance &&
         (bvx - usx).norm() <= tolerance * s[0];
}

// Eigen 5 would rather have the options as a template argument, at twice the compile time.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

/// Eigen 3.4 divides and conquers some matrices with repeated or denormal values wrongly. So
/// negligible elements are dropped first, and a bad result is computed again by Jacobi rotations.
bool solve_bidiagonal(Dense<double>& b, bool wants_vectors, RealSvd& solver) {
  const unsigned options = wants_vectors ? Eigen::ComputeFullU | Eigen::ComputeFullV : 0;
  if (b.rows() >= kSmallestToDivide) {
    for (int64_t i = 0; i < b.size(); ++i) {
      if (std::abs(b(i)) < kEpsilon * kEpsilon) b(i) = 0;
    }
    if (holds_up(solver.compute(b, options), b)) return true;
    solver.setSwitchSize(static_cast<int>(b.rows()) + 1);
  }
  return solver.compute(b, options).info() == Eigen::Success;
}

#pragma GCC diagnostic pop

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

  Eigen::internal::UpperBidiagonalization<Dense<T>> reduced(tall);
  Dense<double> bidiagonal = reduced.bidiagonal().toDenseMatrix();
  RealSvd solver;
  if (!solve_bidiagonal(bidiagonal, u != nullptr, solver)) return fail(Outcome::kNoConvergence);
  for (int64_t i = 0; i < columns; ++i) s[i] = solver.singularValues()[i] * scale;
  if (u == nullptr) return Outcome::kDone;

  Dense<T> left = padded<T>(solver.matrixU(), rows, u_columns);
  Dense<T> right = padded<T>(solver.matrixV(), columns, columns);
  left.applyOnTheLeft(reduced.householderU());
  right.applyOnTheLeft(reduced.householderV());
  store(left, u);
  store(right, v);
  return Outcome::kDone;
}

template Outcome svd(const double*, int64_t, int64_t, bool, double*, double*, double*);
template Outcome svd(const Complex*, int64_t, int64_t, bool, double*, Complex*, Complex*);

}  // namespace spoolgrad::one_matrix
