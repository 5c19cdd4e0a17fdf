#pragma once

#include <cmath>
#include <cstdint>

#include "ops/src/lane/constants.h"
#include "ops/src/lane/host_device.h"
#include "ops/src/lane/libm.h"

// The logarithm of the gamma function, and its derivatives. Their asymptotic series hold for large
// arguments. Γ(x + 1) = x Γ(x) takes a small argument there, and reflection a negative one.

namespace spoolgrad::kernels {

SPOOLGRAD_HOST_DEVICE inline double log_gamma(double x) {
#if defined(__CUDA_ARCH__) || defined(_MSC_VER)
  return ::lgamma(x);
#elif defined(__MINGW32__)
  return libm::lgamma(x);
#else
  int sign = 0;
  return ::lgamma_r(x, &sign);  // lgamma writes to a global, so threads would race
#endif
}

namespace gamma_detail {

inline constexpr int kTerms = 8;
/// From here on, that many terms give digamma all its digits.
inline constexpr int kLarge = 10;

/// The Bernoulli number B(2k), for k from 1 to kTerms.
SPOOLGRAD_HOST_DEVICE inline double bernoulli_number(int k) {
  constexpr double kNumbers[kTerms] = {1.0 / 6,  -1.0 / 30,     1.0 / 42, -1.0 / 30,
                                       5.0 / 66, -691.0 / 2730, 7.0 / 6,  -3617.0 / 510};
  return kNumbers[k - 1];
}

/// ψ(x) = log x - 1 / (2x) - P(1 / x²), where the polynomial P has the coefficients B(2k) / (2k).
SPOOLGRAD_HOST_DEVICE inline double digamma_of_large(double x) {
  const double u = 1 / (x * x);
  double series = 0;
  for (int k = kTerms; k > 0; --k) series = (series + bernoulli_number(k) / (2 * k)) * u;
  return std::log(x) - 0.5 / x - series;
}

/// ψ(x) - ψ(root), with the factor x - root taken out of each term, so that nothing cancels.
SPOOLGRAD_HOST_DEVICE inline double digamma_of_small(double x) {
  constexpr double kRoot = 1.4616321449683622, kRestOfRoot = 9.549995429965697e-17;
  const double distance = (x - kRoot) - kRestOfRoot;
  const double a = x + kLarge, b = kRoot + kLarge;
  const double u = 1 / (a * a), v = 1 / (b * b);
  double at_v = 0, slope = 0;  // Horner's rule for (P(u) - P(v)) / (u - v)
  for (int k = kTerms; k > 0; --k) {
    at_v = at_v * v + bernoulli_number(k) / (2 * k);
    slope = slope * u + at_v;
  }
  double sum = slope * (a + b) * u * v + 0.5 / (a * b);
  for (int k = kLarge - 1; k >= 0; --k) sum += 1 / ((x + k) * (kRoot + k));
  return std::log1p(distance / b) + distance * sum;
}

/// n! Σ (x + k)^-(n + 1) over all k ≥ 0, for x ≥ 0. The terms are added in units of the first, and
/// the Euler-Maclaurin formula gives the tail. Four inlined copies would be slow to compile.
[[gnu::noinline]] SPOOLGRAD_HOST_DEVICE inline double polygamma_magnitude(double n, double x) {
  if (x == 0 || std::isinf(x)) return 1 / std::fabs(x);
  const double s = n + 1;
  const auto term_at = [=](double a) { return n == 1 ? x / a * (x / a) : std::pow(x / a, s); };
  double sum = 0, a = x, term = 1;
  while (a < kLarge + 2 * s && term > 1e-20) {
    sum += term;
    a += 1;
    term = term_at(a);
  }
  double tail = a / n + 0.5, factor = s / (2 * a);
  for (int k = 1; k <= kTerms && term > 1e-20; ++k) {
    tail += bernoulli_number(k) * factor;
    factor *= (s + 2 * k - 1) * (s + 2 * k) / (a * a * (2 * k + 1) * (2 * k + 2));
  }
  sum += term * tail;

  const double factorial = n == 1 ? 1 : std::tgamma(s);
  const double power = n == 1 ? 1 / x : std::pow(x, -n);
  if (std::isfinite(factorial) && power >= kSmallestNormal<double>) {
    return factorial * power * (sum / x);
  }
  return std::exp(log_gamma(s) - s * std::log(x) + std::log(sum));
}

}  // namespace gamma_detail

SPOOLGRAD_HOST_DEVICE inline double digamma(double x) {
  if (x == 0) return -1 / x;
  double reflected = 0;
  if (x < 0) {
    const double fraction = x - std::rint(x);  // exact, as π x would not be
    if (fraction == 0) return kNan<double>;
    reflected = kPi<double> / libm::tan(kPi<double> * fraction);
    x = 1 - x;
  }
  using namespace gamma_detail;
  return (x < kLarge ? digamma_of_small(x) : digamma_of_large(x)) - reflected;
}

/// The n-th derivative of digamma.
SPOOLGRAD_HOST_DEVICE inline double polygamma(int64_t n, double x) {
  if (n == 0) return digamma(x);
  if (std::isnan(x) || x == -kInfinity<double>) return kNan<double>;
  const auto magnitude = [n](double at) {
    return gamma_detail::polygamma_magnitude(static_cast<double>(n), at);
  };
  const double sign = n % 2 == 1 ? 1 : -1;
  if (x >= 0) return sign * magnitude(x);
  const double fraction = x - std::rint(x);
  if (fraction == 0) return sign * kInfinity<double>;
  // The terms with x + k above 0, and all below 0, less those before x itself.
  const double above = fraction > 0 ? fraction : 1 + fraction;
  const double below = fraction > 0 ? 1 - fraction : -fraction;
  const bool cancel = sign < 0 && above == below;
  const double all = cancel ? 0 : sign * magnitude(above) + magnitude(below);
  if (!std::isfinite(all))
    return (above < below ? sign : 1) * kInfinity<double>;  // the nearer pole
  return all - magnitude(1 - x);
}

/// For y = log g, where g is drawn from the gamma distribution of shape a: how fast y moves with a
/// if its quantile stays the same. That is -(∂ cdf / ∂a) / density, the implicit reparameterization
/// gradient of Figurnov and others (2018). Each loop carries derivatives by a beside its values.
SPOOLGRAD_HOST_DEVICE inline double gamma_draw_slope(double a, double y) {
  const double g = std::exp(y);
  if (a > 1e4) {  // The loops take about 8 √a steps. This is within 1e-6 for any likely draw.
    const double log_ratio = y - std::log(a);
    return ((log_ratio == 0 ? 1 : log_ratio / std::expm1(log_ratio)) + 1 / (6 * a)) / a;
  }
  constexpr int kMaxSteps = 2000;
  if (g < a + 1) {  // cdf / density = Σ g^k / (a (a + 1) … (a + k))
    double term = 1, log_slope = y - digamma(a + 1), sum = log_slope;
    for (int k = 1; k < kMaxSteps && term > 1e-18; ++k) {
      term *= g / (a + k);
      log_slope -= 1 / (a + k);
      sum += term * log_slope;
    }
    return -sum / a;
  }
  // (1 - cdf) / density is Legendre's continued fraction, evaluated from its far end.
  double rest = 0, rest_slope = 0;
  for (int k = 100 + static_cast<int>(4 * std::sqrt(a)); k > 0; --k) {
    const double divisor = g + 2 * k + 1 - a + rest;
    rest = k * (a - k) / divisor;
    rest_slope = (k - rest * (rest_slope - 1)) / divisor;
  }
  const double ratio = 1 / (g + 1 - a + rest);
  return ratio * (y - digamma(a) - ratio * (rest_slope - 1));
}

}  // namespace spoolgrad::kernels
