#pragma once

#include <array>
#include <bit>
#include <concepts>
#include <numbers>

#include "ops/src/cpu/simd/math_tools.h"
#include "ops/src/cpu/simd/real_vec.h"
#include "ops/src/lane/constants.h"

// exp, log, and the functions that are made from them. Eigen's are wrong at infinities and
// denormals. Each polynomial here comes from mpmath.chebyfit(function, interval, count) at 60
// digits, for the function and the interval given above it, and starts with its constant term.
namespace spoolgrad::cpu {

namespace simd_detail {

// (exp(r) - 1 - r) / r^2 on [-0.35, 0.35].
template <class T>
inline constexpr auto kExpPolynomial = by_precision<T>(
    std::array{0.5F, 0.166665733F, 0.0416665487F, 0.0083637666F, 0.00139269186F},
    std::array{0.5000000000000001, 0.16666666666666669, 0.04166666666662068, 0.008333333333329796,
               0.0013888888918918907, 0.00019841269864364933, 2.4801518672268355e-05,
               2.7557266442353424e-06, 2.7621324269313687e-07, 2.5101335854788522e-08});

// (2 atanh(s) / s - 2) / s^2 as a function of s^2, on [0, 0.0295].
template <class T>
inline constexpr auto kLogPolynomial = by_precision<T>(
    std::array{0.666666865F, 0.399887323F, 0.295821577F},
    std::array{0.666666666666667, 0.3999999999989819, 0.28571428626570206, 0.2222221103781659,
               0.18182896183483085, 0.15331487235865734, 0.14619343453512615});

// erf(x) / x - 1 as a function of x^2, on [0, 1].
inline constexpr std::array kErfPolynomial = {0.128379166F,   -0.37612626F,   0.112835944F,
                                              -0.0268542115F, 0.00518908724F, -0.00080168643F,
                                              7.87587487e-05F};

// log(1 - erf(1 + u)) on [0, 3].
inline constexpr std::array kErfTailPolynomial = {-1.8496058F,     -2.63895345F,    -0.843204141F,
                                                  -0.0413113348F,  0.0097325379F,   -0.00180944882F,
                                                  0.000224030489F, -1.32723617e-05F};

// ln 2 in two parts. The first has so few bits that its product with an exponent is exact.
template <class T>
inline constexpr T kLn2High = by_precision<T>(0x1.62e4p-1F, 0x1.62e42fefa2p-1);

template <class T>
inline constexpr T kLn2Low = by_precision<T>(1.42860682e-06F, 7.371002565167799e-13);

// log10(2), divided likewise.
template <class T>
inline constexpr T kLog10Of2High = by_precision<T>(0x1.344p-2F, 0x1.34413509f6p-2);

template <class T>
inline constexpr T kLog10Of2Low = by_precision<T>(4.60503898e-06F, 3.694239077158931e-13);

// Outside these, exp is 0 or infinite.
template <class T>
inline constexpr T kExpLowest = by_precision<T>(-104, -746);

template <class T>
inline constexpr T kExpHighest = by_precision<T>(89, 710);

// Below this, exp vanishes beside 1.
inline constexpr int kExpNegligible = -40;

// The number 2^exponent * (1 + fraction), with a whole exponent and 1 + fraction near 1.
template <class T>
struct Split {
  Vec<T> exponent;
  Vec<T> fraction;
};

// Writes x = n ln 2 + r with a whole n and |r| <= ln 2 / 2. Then exp(x) = 2^n * exp(r), and r is
// small enough for a short polynomial.
template <class T>
[[gnu::always_inline]] inline Split<T> split_exp(Vec<T> x) {
  const Vec<T> n = round_product(x, kernels::kLog2E<T>);
  const Vec<T> r = fma(n, -kLn2Low<T>, fma(n, -kLn2High<T>, x));
  return {n, fma(r * r, polynomial(r, kExpPolynomial<T>), r)};
}

// Splits a positive finite x exactly, with 1 + fraction in [sqrt(1/2), sqrt(2)).
template <class T>
[[gnu::always_inline]] inline Split<T> split(Vec<T> x) {
  using Bits = BitsOf<T>;
  constexpr Bits kRootHalf = std::bit_cast<Bits>(std::numbers::sqrt2_v<T> / 2);
  constexpr Bits kFractionMask = (Bits{1} << kFractionBits<T>)-1;
  // A denormal has no leading 1, so it is first scaled up to a normal number.
  const auto denormal = x < kernels::kSmallestNormal<T>;
  const Vec<T> normal = where(denormal, x * kUnitSpacing<T>, x);
  const Vec<T> bias = where(denormal, kUnitSpacing<T> + kBias<T> + kFractionBits<T>,
                            Vec<T>(kUnitSpacing<T> + kBias<T>));
  // This sum carries into the exponent's field at sqrt(2) and not at 2.
  const Vec<Bits> bits = bits_of(normal) + (std::bit_cast<Bits>(T{1}) - kRootHalf);
  const Vec<Bits> field = (bits >> kFractionBits<T>) | std::bit_cast<Bits>(kUnitSpacing<T>);
  return {std::bit_cast<Vec<T>>(field) - bias,
          std::bit_cast<Vec<T>>((bits & kFractionMask) + kRootHalf) - 1};
}

// log(1 + f) for a fraction f from split. With s = f / (2 + f) it is 2 atanh(s), whose series
// converges fast. Its first term 2s equals f - s f, so most of the result is the exact f.
template <class T>
[[gnu::always_inline]] inline Vec<T> log_of_fraction(Vec<T> f) {
  const Vec<T> s = f / (2 + f);
  const Vec<T> square = s * s;
  return fma(s, fma(square, polynomial(square, kLogPolynomial<T>), -f), f);
}

// `logarithm` where x is positive and finite; elsewhere what every logarithm gives.
template <class T>
[[gnu::always_inline]] inline Vec<T> with_log_edges(Vec<T> x, Vec<T> logarithm) {
  const Vec<T> not_positive = where(x == 0, -kernels::kInfinity<T>, Vec<T>(kernels::kNan<T>));
  return where(x > 0, where(x == kernels::kInfinity<T>, x, logarithm), not_positive);
}

}  // namespace simd_detail

template <std::floating_point T>
[[gnu::always_inline]] inline Vec<T> exp(Vec<T> x) {
  const auto [n, fraction] = simd_detail::split_exp(x);
  const Vec<T> power = simd_detail::ldexp(1 + fraction, n);
  return where(x > simd_detail::kExpHighest<T>, kernels::kInfinity<T>,
               where(x < simd_detail::kExpLowest<T>, 0, power));
}

// exp(x) - 1 = 2^n (fraction + 1 - 2^-n), which for n = 0 is the fraction with all its digits.
template <std::floating_point T>
inline Vec<T> expm1(Vec<T> x) {
  const auto [n, fraction] = simd_detail::split_exp(
      minimum(maximum(x, simd_detail::kExpNegligible), simd_detail::kExpHighest<T>));
  const Vec<T> offset = 1 - simd_detail::power_of_two(maximum(-n, 1 - simd_detail::kBias<T>));
  return copysign(simd_detail::ldexp(fraction + offset, n), x);
}

// 1 / (1 + exp(-x)), arranged so that exp cannot overflow.
template <std::floating_point T>
[[gnu::always_inline]] inline Vec<T> sigmoid(Vec<T> x) {
  const Vec<T> power = exp(copysign(x, -1));
  return where(x < 0, power, 1) / (1 + power);
}

// (1 - p) / (1 + p) with p = exp(-2 |x|). As in expm1, the 1 meets 2^n before the fraction does.
template <std::floating_point T>
[[gnu::always_inline]] inline Vec<T> tanh(Vec<T> x) {
  const auto [n, fraction] =
      simd_detail::split_exp(maximum(-2 * abs(x), simd_detail::kExpNegligible));
  const Vec<T> scale = simd_detail::power_of_two(n);
  return copysign(fma(-scale, fraction, 1 - scale) / fma(scale, fraction, 1 + scale), x);
}

// log(2^n (1 + fraction)) = n ln 2 + log(1 + fraction).
template <std::floating_point T>
[[gnu::always_inline]] inline Vec<T> log(Vec<T> x) {
  const auto [n, fraction] = simd_detail::split(x);
  const Vec<T> small = fma(n, simd_detail::kLn2Low<T>, simd_detail::log_of_fraction(fraction));
  return simd_detail::with_log_edges(x, fma(n, simd_detail::kLn2High<T>, small));
}

template <std::floating_point T>
inline Vec<T> log2(Vec<T> x) {
  const auto [n, fraction] = simd_detail::split(x);
  return simd_detail::with_log_edges(
      x, fma(simd_detail::log_of_fraction(fraction), kernels::kLog2E<T>, n));
}

template <std::floating_point T>
inline Vec<T> log10(Vec<T> x) {
  const auto [n, fraction] = simd_detail::split(x);
  const Vec<T> small = fma(simd_detail::log_of_fraction(fraction), kernels::kLog10E<T>,
                           n * simd_detail::kLog10Of2Low<T>);
  return simd_detail::with_log_edges(x, fma(n, simd_detail::kLog10Of2High<T>, small));
}

// What rounding drops from 1 + x comes back through the derivative of log.
template <std::floating_point T>
inline Vec<T> log1p(Vec<T> x) {
  const Vec<T> sum = 1 + x;
  const Vec<T> dropped = x - (sum - 1);
  const Vec<T> rough = log(sum);
  return copysign(where(isfinite(rough), rough + dropped / sum, rough), x);
}

// log((1 + x) / (1 - x)) / 2.
template <std::floating_point T>
inline Vec<T> atanh(Vec<T> x) {
  const Vec<T> size = abs(x);
  return copysign(0.5 * log1p(2 * size / (1 - size)), x);
}

// A polynomial below 1, and 1 - exp(polynomial) from there to 4, where erf has rounded to 1.
template <std::same_as<float> T>
inline Vec<T> erf(Vec<T> x) {
  const Vec<T> size = minimum(abs(x), 4);
  const Vec<T> near =
      fma(size, simd_detail::polynomial(size * size, simd_detail::kErfPolynomial), size);
  const Vec<T> far = 1 - exp(simd_detail::polynomial(size - 1, simd_detail::kErfTailPolynomial));
  return copysign(where(size < 1, near, far), x);
}

}  // namespace spoolgrad::cpu
