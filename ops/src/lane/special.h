#pragma once

#include <cmath>
#include <cstdint>

#include "ops/src/lane/constants.h"
#include "ops/src/lane/host_device.h"
#include "ops/src/lane/libm.h"

// The special functions that belong to neither gamma.h nor error_function.h.

namespace spoolgrad::kernels {

/// x * 2^exponent, which may fit although the power does not.
SPOOLGRAD_HOST_DEVICE inline double times_power_of_two(double x, double exponent) {
  if (!std::isfinite(exponent)) return x * std::exp2(exponent);
  const double bounded = std::fmin(std::fmax(exponent, -4096.0), 4096.0);
  const double whole = std::trunc(bounded);
  int own = 0;
  const double digits = std::frexp(x, &own) * std::exp2(bounded - whole);
  return std::ldexp(digits, own + static_cast<int>(whole));
}

/// sin(π x + quarters * π / 2). The angle is reduced before π rounds it, so the zeros are exact.
SPOOLGRAD_HOST_DEVICE inline double sine_of_half_turns(double x, int64_t quarters) {
  const double reduced = std::fmod(x, 2.0), nearest = std::rint(2 * reduced);
  const double angle = kPi<double> * (reduced - nearest / 2);
  quarters += static_cast<int64_t>(nearest);
  const double value = (quarters & 1) == 0 ? libm::sin(angle) : libm::cos(angle);
  return (quarters & 2) == 0 ? value : -value;
}

/// The n-th derivative of sin(π x) / (π x).
SPOOLGRAD_HOST_DEVICE inline double sinc_derivative(int64_t n, double x) {
  if (!std::isfinite(x)) return std::isnan(x) ? x : 0;
  // The Taylor series, where the quotients would cancel.
  if (std::fabs(x) < (n == 0 ? 1e-8 : 0.75)) {
    const double angle = kPi<double> * x;
    double sum = 0, term = n % 2 == 0 ? 1 : angle;
    for (int64_t k = n % 2; k < 30 && std::fabs(term) > 1e-18 * std::fabs(sum); k += 2) {
      sum += term / static_cast<double>(n + k + 1);
      term *= -angle * angle / static_cast<double>((k + 1) * (k + 2));
    }
    for (int64_t k = 0; k < n; ++k) sum *= k % 2 == 0 ? -kPi<double> : kPi<double>;
    return sum + 0;  // never -0
  }
  // Differentiate x f(x) = sin(π x) / π, again and again.
  double value = 0, power = 1 / kPi<double>;
  for (int64_t k = 0; k <= n; ++k) {
    value = (power * sine_of_half_turns(x, k) - static_cast<double>(k) * value) / x;
    power *= kPi<double>;
  }
  return value + 0;
}

/// The modified Bessel function of the first kind, of a small order n.
SPOOLGRAD_HOST_DEVICE inline double bessel_i(int64_t n, double x) {
  const auto order = static_cast<double>(n);
  const double size = std::fabs(x), sign = n % 2 == 1 ? std::copysign(1.0, x) : 1;
  if (!std::isfinite(x)) return sign * size;
  double sum = 0, term = 1;
  if (size < 25 + order * order) {  // the Taylor series, whose terms are all positive
    for (int k = 1; k <= n; ++k) term *= size / (2 * k);
    for (int k = 1; term > 1e-18 * sum; ++k) {
      sum += term;
      term *= size * size / (4 * k * (k + order));
    }
    return sign * sum;
  }
  for (int k = 1; std::fabs(term) > 1e-18; ++k) {  // the asymptotic series
    sum += term;
    term *= ((2 * k - 1) * (2 * k - 1) - 4 * order * order) / (8 * k) / size;
  }
  const double root = std::exp(size / 2);  // exp(size) overflows before the result
  return sign * sum / std::sqrt(2 * kPi<double>) / std::sqrt(size) * root * root;
}

}  // namespace spoolgrad::kernels
