#pragma once

#include <cmath>

#include "ops/src/lane/complex.h"
#include "ops/src/lane/constants.h"
#include "ops/src/lane/host_device.h"
#include "ops/src/lane/libm.h"

// The elementary functions of a complex number. Branch cuts, signed zeros and infinities follow
// Annex G of the C standard. The inverse functions use the formulas of W. Kahan, "Branch Cuts for
// Complex Elementary Functions".
namespace spoolgrad::kernels {

template <class T>
SPOOLGRAD_HOST_DEVICE Complex<T> times_i(Complex<T> z) {
  return {-z.im, z.re};
}

template <class T>
SPOOLGRAD_HOST_DEVICE Complex<T> over_i(Complex<T> z) {
  return {z.im, -z.re};
}

namespace complex_detail {

// Beyond this, 1 + exp(-2x) rounds to 1 even in double precision.
inline constexpr int kHyperbolicLimit = 20;

// True when z + 1 rounds to z.
template <class T>
SPOOLGRAD_HOST_DEVICE bool is_huge(Complex<T> z) {
  return std::fmax(std::fabs(z.re), std::fabs(z.im)) > 1 / kEpsilon<T>;
}

// z * exp(x), which may fit although exp(x) does not.
template <class T>
SPOOLGRAD_HOST_DEVICE Complex<T> times_exp(Complex<T> z, T x) {
  constexpr T kStep = sizeof(T) == sizeof(float) ? 88 : 709;  // The last integer whose exp fits.
  for (int i = 0; i < 2 && x > kStep; ++i) {
    z = {z.re * std::exp(kStep), z.im * std::exp(kStep)};
    x -= kStep;
  }
  const T factor = std::exp(x);
  return {z.re * factor, z.im * factor};
}

// {a * cosh(x), b * sinh(x)}, again without overflow on the way.
template <class T>
SPOOLGRAD_HOST_DEVICE Complex<T> times_cosh_sinh(T a, T b, T x) {
  if (std::fabs(x) < kHyperbolicLimit) return {a * std::cosh(x), b * std::sinh(x)};
  // Both are exp(|x|) / 2 = exp(|x| - 1) * e / 2. Halving a or b first would round a denormal.
  const Complex<T> part = times_exp<T>({a, x < 0 ? -b : b}, std::fabs(x) - 1);
  const T half_e = std::exp(T{1}) / 2;
  return {part.re * half_e, part.im * half_e};
}

template <class T>
SPOOLGRAD_HOST_DEVICE T log_abs(Complex<T> z) {
  if (!isfinite(z)) return abs(z);
  const T larger = std::fmax(std::fabs(z.re), std::fabs(z.im));
  const T smaller = std::fmin(std::fabs(z.re), std::fabs(z.im));
  if (larger > T{0.5} && larger < 2) {
    // Near the unit circle the result is tiny, and rounding |z| would swamp it.
    return std::log1p(libm::fma(smaller, smaller, libm::fma(larger, larger, T{-1}))) / 2;
  }
  if (is_moderate(z)) return std::log(abs(z));
  const int exponent = exponent_of(z);
  return std::log(abs(scaled(z, -exponent))) + static_cast<T>(exponent) * kLn2<T>;
}

}  // namespace complex_detail

template <class T>
SPOOLGRAD_HOST_DEVICE Complex<T> exp(Complex<T> z) {
  if (z.im == 0) return {std::exp(z.re), z.im};
  if (std::isinf(z.re) && !std::isfinite(z.im)) {
    return z.re < 0 ? Complex<T>(0, std::copysign(T{0}, z.im)) : Complex<T>(z.re, kNan<T>);
  }
  return complex_detail::times_exp<T>({libm::cos(z.im), libm::sin(z.im)}, z.re);
}

template <class T>
SPOOLGRAD_HOST_DEVICE Complex<T> expm1(Complex<T> z) {
  const Complex<T> power = exp(z);
  if (std::fabs(z.re) > 1) return {power.re - 1, power.im};
  // cos(y) - 1 = -2 sin(y/2)^2 keeps the digits that the subtraction would cancel.
  const T half_sine = libm::sin(z.im / 2);
  return {std::expm1(z.re) * libm::cos(z.im) - 2 * half_sine * half_sine, power.im};
}

template <class T>
SPOOLGRAD_HOST_DEVICE Complex<T> log(Complex<T> z) {
  return {complex_detail::log_abs(z), angle(z)};
}

template <class T>
SPOOLGRAD_HOST_DEVICE Complex<T> log1p(Complex<T> z) {
  if (z == 0) return z;
  const Complex<T> sum(1 + z.re, z.im);
  if (std::fabs(z.re) + std::fabs(z.im) > T{0.5}) return log(sum);
  return {std::log1p(z.re * (2 + z.re) + z.im * z.im) / 2, angle(sum)};
}

template <class T>
SPOOLGRAD_HOST_DEVICE Complex<T> log2(Complex<T> z) {
  const Complex<T> natural = log(z);
  return {natural.re * kLog2E<T>, natural.im * kLog2E<T>};
}

template <class T>
SPOOLGRAD_HOST_DEVICE Complex<T> log10(Complex<T> z) {
  const Complex<T> natural = log(z);
  return {natural.re * kLog10E<T>, natural.im * kLog10E<T>};
}

// exp(exponent * log(base)), in double precision because exp magnifies the error of its argument.
template <class T>
SPOOLGRAD_HOST_DEVICE Complex<T> pow(Complex<T> base, Complex<T> exponent) {
  if (exponent == 0) return 1;
  return Complex<T>(exp(Complex<double>(exponent) * log(Complex<double>(base))));
}

template <class T>
SPOOLGRAD_HOST_DEVICE Complex<T> sigmoid(Complex<T> z) {
  // For a very negative real part, exp(-z) may overflow, and adding 1 to it changes nothing.
  if (z.re < -2 * complex_detail::kHyperbolicLimit) return exp(z);
  return 1 / (1 + exp(-z));
}

template <class T>
SPOOLGRAD_HOST_DEVICE Complex<T> sin(Complex<T> z) {
  if (z.re == 0) return {z.re, std::sinh(z.im)};
  if (!std::isfinite(z.re) && (z.im == 0 || std::isinf(z.im))) return {kNan<T>, z.im};
  return complex_detail::times_cosh_sinh(libm::sin(z.re), libm::cos(z.re), z.im);
}

template <class T>
SPOOLGRAD_HOST_DEVICE Complex<T> cos(Complex<T> z) {
  if (z.re == 0) return {std::cosh(z.im), -z.re * std::copysign(T{1}, z.im)};
  if (!std::isfinite(z.re) && z.im == 0) return {kNan<T>, 0};
  if (!std::isfinite(z.re) && std::isinf(z.im)) return {kInfinity<T>, kNan<T>};
  return complex_detail::times_cosh_sinh(libm::cos(z.re), -libm::sin(z.re), z.im);
}

template <class T>
SPOOLGRAD_HOST_DEVICE Complex<T> tanh(Complex<T> z) {
  if (z.im == 0) return {std::tanh(z.re), z.im};
  const T sign = std::copysign(T{1}, z.re);
  if (!std::isfinite(z.im)) {
    if (std::isinf(z.re)) return {sign, std::copysign(T{0}, z.im)};
    return {z.re == 0 ? z.re : kNan<T>, kNan<T>};
  }
  const T sine = libm::sin(z.im);
  const T cosine = libm::cos(z.im);
  if (std::fabs(z.re) > complex_detail::kHyperbolicLimit) {
    return {sign, 4 * sine * cosine * std::exp(-2 * std::fabs(z.re))};
  }
  const T sinh = std::sinh(z.re);
  const T divisor = sinh * sinh + cosine * cosine;
  return {sinh * std::cosh(z.re) / divisor, sine * cosine / divisor};
}

template <class T>
SPOOLGRAD_HOST_DEVICE Complex<T> tan(Complex<T> z) {
  return over_i(tanh(times_i(z)));
}

template <class T>
SPOOLGRAD_HOST_DEVICE Complex<T> asin(Complex<T> z) {
  if (z.re == 0) return {z.re, std::asinh(z.im)};
  if (complex_detail::is_huge(z)) {
    return {std::atan2(z.re, std::fabs(z.im)),
            std::copysign(complex_detail::log_abs(z) + kLn2<T>, z.im)};
  }
  const Complex<T> below = sqrt(Complex<T>(1 - z.re, -z.im));
  const Complex<T> above = sqrt(Complex<T>(1 + z.re, z.im));
  return {std::atan2(z.re, below.re * above.re - below.im * above.im),
          std::asinh(below.re * above.im - below.im * above.re)};
}

template <class T>
SPOOLGRAD_HOST_DEVICE Complex<T> acos(Complex<T> z) {
  const T im = 0 - asin(z).im;  // Never -0, as in PyTorch.
  if (z.re == 0) return {kPi<T> / 2, im};
  if (complex_detail::is_huge(z)) return {std::atan2(std::fabs(z.im), z.re), im};
  const Complex<T> below = sqrt(Complex<T>(1 - z.re, -z.im));
  const Complex<T> above = sqrt(Complex<T>(1 + z.re, z.im));
  return {2 * std::atan2(below.re, above.re), im};
}

template <class T>
SPOOLGRAD_HOST_DEVICE Complex<T> atanh(Complex<T> z) {
  if (z.re == 0) return {z.re, std::atan(z.im)};
  const T x = std::fabs(z.re);
  const T y = z.im;
  if (complex_detail::is_huge(z)) {
    const T re = isinf(z) ? 0 : (1 / z).re;
    return {std::copysign(re, z.re), std::isnan(y) ? y : std::copysign(kPi<T> / 2, y)};
  }
  // Beside the poles at 1 and -1, y * y would underflow.
  const T re = x == 1 && std::fabs(y) < kEpsilon<T>
                   ? (kLn2<T> - std::log(std::fabs(y))) / 2
                   : std::log1p(4 * x / ((1 - x) * (1 - x) + y * y)) / 4;
  return {std::copysign(re, z.re), std::atan2(2 * y, (1 - x) * (1 + x) - y * y) / 2};
}

template <class T>
SPOOLGRAD_HOST_DEVICE Complex<T> atan(Complex<T> z) {
  return over_i(atanh(times_i(z)));
}

}  // namespace spoolgrad::kernels
