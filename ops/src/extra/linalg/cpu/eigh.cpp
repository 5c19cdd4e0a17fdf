#include "ops/src/extra/linalg/cpu/dense.h"

namespace spoolgrad::cpu::one_matrix {

template <class T>
Outcome eigh(const T* a, int64_t n, double* w, T* v) {
  const auto fail = [&](Outcome why) {
    fill_with_nan(w, n);
    fill_with_nan(v, n * n);
    return why;
  };
  Dense<T> matrix = load_lower(a, n, n);
  const double scale = normalize(matrix);
  if (std::isnan(scale)) return fail(Outcome::kNotFinite);
  const Eigen::SelfAdjointEigenSolver<Dense<T>> solver(
      matrix, v != nullptr ? Eigen::ComputeEigenvectors : Eigen::EigenvaluesOnly);
  if (solver.info() != Eigen::Success) return fail(Outcome::kNoConvergence);
  for (int64_t i = 0; i < n; ++i) w[i] = solver.eigenvalues()[i] * scale;
  if (v != nullptr) store<T>(solver.eigenvectors(), v);
  return Outcome::kDone;
}

template Outcome eigh(const double*, int64_t, double*, double*);
template Outcome eigh(const Complex*, int64_t, double*, Complex*);

}  // namespace spoolgrad::cpu::one_matrix
