#pragma once

#include <cmath>
#include <cstdint>
#include <numbers>

#include "ops/src/lane/constants.h"
#include "ops/src/lane/host_device.h"
#include "ops/src/lane/libm.h"
#include "ops/src/lane/normal.h"

// The tails and the inverses of the error function and of the normal distribution function.

namespace spoolgrad::kernels {

/// The slope of erf at 0.
inline constexpr double kErfSlope = 2 * std::numbers::inv_sqrtpi;

/// The n-th derivative of erfcx(x) = exp(x²) erfc(x), which does not underflow as erfc does.
/// Those derivatives obey f(n + 1) = 2x f(n) + 2n f(n - 1).
SPOOLGRAD_HOST_DEVICE inline double erfcx(int64_t n, double x) {
  if (x >= (n == 0 ? 25 : 2)) {
    // Going up would cancel here, so the ratios f(k) / f(k - 1) are found going down.
    double ratio = 0, product = 1;
    for (int64_t k = n + (x < 25 ? 80 : 10); k > 0; --k) {
      ratio = -static_cast<double>(k) / (x - ratio / 2);
      if (k <= n) product *= ratio;
    }
    return product * std::numbers::inv_sqrtpi / (x - ratio / 2);
  }
  // exp magnifies the rounding error of x², so that is added back.
  const double dropped = x > -27 ? libm::fma(x, x, -x * x) : 0;
  double value = std::exp(x * x) * std::erfc(x) * (1 + dropped), addend = -kErfSlope;
  for (int64_t k = 1; k <= n; ++k) {
    const double next = 2 * x * value + addend;
    addend = 2 * static_cast<double>(k) * value;
    value = next;
  }
  return value;
}

/// The x with erfc(x) = q, for q up to 1/2. Two steps of Halley's method on log erfc refine
/// Winitzki's approximation.
SPOOLGRAD_HOST_DEVICE inline double inverse_of_erfc(double q) {
  if (q == 0) return kInfinity<double>;
  const double log_q = std::log(q), logarithm = log_q + std::log(2 - q);
  const double middle = 2 / (kPi<double> * 0.147) + logarithm / 2;
  double x = std::sqrt(std::sqrt(middle * middle - logarithm / 0.147) - middle);
  for (int i = 0; i < 2; ++i) {
    const double scaled = erfcx(0, x), descent = kErfSlope / scaled;
    const double step = (log_q + x * x - std::log(scaled)) / descent;
    x -= step / (1 - step * (descent / 2 - x));
  }
  return x;
}

SPOOLGRAD_HOST_DEVICE inline double inverse_of_erf(double y) {
  if (std::fabs(y) > 0.5) return std::copysign(inverse_of_erfc(1 - std::fabs(y)), y);
  // Three terms of the series, and Halley's method.
  double x = y / kErfSlope;
  x *= 1 + x * x * (1.0 / 3 + x * x * (7.0 / 30));
  for (int i = 0; i < 2 && std::fabs(y) > 1e-5; ++i) {
    const double step = (std::erf(x) - y) * std::exp(x * x) / kErfSlope;
    x -= step / (1 + x * step);
  }
  return x;
}

SPOOLGRAD_HOST_DEVICE inline double normal_quantile(double p) {
  // 2p - 1 would round away a small p.
  return std::numbers::sqrt2 * (p < 0.25 ? -inverse_of_erfc(2 * p) : inverse_of_erf(2 * p - 1));
}

SPOOLGRAD_HOST_DEVICE inline double log_of_normal_cdf(double x) {
  if (x > 0) return std::log1p(-normal_cdf(Lane<double>(-x)).value());
  return std::log(erfcx(0, -x / std::numbers::sqrt2) / 2) - x / 2 * x;
}

}  // namespace spoolgrad::kernels
