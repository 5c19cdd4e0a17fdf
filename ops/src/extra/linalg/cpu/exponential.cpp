#include <array>

#include "ops/src/extra/linalg/cpu/dense.h"

// Scaling and squaring: exp(A) = exp(A / 2ˢ) ^ 2ˢ, with a Taylor series for the small matrix.

namespace spoolgrad::cpu::one_matrix {
namespace {

/// Enough for double precision at a norm of 1.
constexpr int kTaylorTerms = 20;
/// The fourth power of a matrix with elements up to this size does not overflow.
constexpr double kLargestToRaise = 0x1p200;

template <class T>
double one_norm(const Dense<T>& matrix) {
  return matrix.cwiseAbs().colwise().sum().maxCoeff();
}

template <class T>
Dense<T> times(const Dense<T>& a, const Dense<T>& b) {
  return a * b;
}

}  // namespace

template <class T>
Outcome exponential(T* a, int64_t n) {
  std::array<Dense<T>, 5> powers = {Dense<T>::Identity(n, n), load(a, n, n)};
  const double scale = normalize(powers[1]);
  if (std::isnan(scale)) {
    fill_with_nan(a, n * n);
    return Outcome::kNotFinite;
  }
  const double kept = std::min(scale, kLargestToRaise);
  powers[1] *= kept;
  for (int k = 2; k <= 4; ++k) powers[k] = times(powers[k - 1], powers[1]);

  // Higher powers tell how fast the series falls. The norm of A itself can be far too gloomy, and
  // each needless squaring costs a bit.
  const double growth =
      std::max(std::cbrt(one_norm(powers[3])), std::sqrt(std::sqrt(one_norm(powers[4]))));
  const int halvings = growth > 1 ? std::ilogb(growth) + 1 : 0;
  for (int k = 1; k <= 4; ++k) powers[k] *= std::ldexp(1.0, -k * halvings);

  // Horner's rule in the fourth power.
  std::array<double, kTaylorTerms> factors = {1};
  for (int k = 1; k < kTaylorTerms; ++k) factors[k] = factors[k - 1] / k;
  Dense<T> sum = Dense<T>::Zero(n, n);
  for (int k = kTaylorTerms - 1; k >= 0; --k) {
    sum += factors[k] * powers[k % 4];
    if (k % 4 == 0 && k > 0) sum = times(sum, powers[4]);
  }
  for (int left = halvings + std::ilogb(scale / kept); left > 0; --left) sum = times(sum, sum);
  store(sum, a);
  return Outcome::kDone;
}

template Outcome exponential(double*, int64_t);
template Outcome exponential(Complex*, int64_t);

}  // namespace spoolgrad::cpu::one_matrix
