#include "ops/src/extra/linalg/cpu/dense.h"

namespace spoolgrad::cpu::one_matrix {
namespace {

/// Factors in place, and says whether that worked. Eigen itself lets NaN pass.
template <class T>
bool try_cholesky(Dense<T>& matrix) {
  const Eigen::LLT<Eigen::Ref<Dense<T>>> in_place(matrix);
  return in_place.info() == Eigen::Success && std::isfinite(std::real(matrix.trace()));
}

}  // namespace

template <class T>
int64_t cholesky(T* a, int64_t n) {
  Dense<T> factor = load_lower(a, n, n);
  if (try_cholesky(factor)) {
    store(factor, a);
    return 0;
  }
  // Eigen does not say where it stopped, so bisect. Ones on the rest of the diagonal keep the
  // gradient finite if the caller masks this matrix out.
  factor.setIdentity();
  int64_t good = 0, bad = n;
  while (bad - good > 1) {
    const int64_t middle = (good + bad) / 2;
    Dense<T> corner = load_lower(a, middle, n);
    const bool works = try_cholesky(corner);
    if (works) factor.topLeftCorner(middle, middle) = corner;
    (works ? good : bad) = middle;
  }
  store(factor, a);
  return bad;
}

template <class T>
Outcome qr(const T* a, int64_t rows, int64_t columns, int64_t inner, T* q, T* r) {
  Dense<T> matrix = load(a, rows, columns);
  const double scale = normalize(matrix);
  if (std::isnan(scale)) {
    fill_with_nan(q, rows * inner);
    fill_with_nan(r, inner * columns);
    return Outcome::kNotFinite;
  }
  const Eigen::HouseholderQR<Dense<T>> factors(matrix);
  for (int64_t i = 0; i < inner; ++i) {
    for (int64_t j = 0; j < columns; ++j) {
      r[i * columns + j] = j < i ? T(0) : factors.matrixQR()(i, j) * scale;
    }
  }
  if (q != nullptr) {
    Dense<T> basis = Dense<T>::Identity(rows, inner);
    reflect<T>(factors.matrixQR(), factors.hCoeffs().conjugate(), 0, basis);
    store(basis, q);
  }
  return Outcome::kDone;
}

template int64_t cholesky(double*, int64_t);
template int64_t cholesky(Complex*, int64_t);
template Outcome qr(const double*, int64_t, int64_t, int64_t, double*, double*);
template Outcome qr(const Complex*, int64_t, int64_t, int64_t, Complex*, Complex*);

}  // namespace spoolgrad::cpu::one_matrix
