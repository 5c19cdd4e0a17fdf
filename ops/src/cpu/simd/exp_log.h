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

// From here on, erf has rounded to 1.
template <class T>
inline constexpr T kErfEnd = by_precision<T>(4, 6);

// erf(x) / x - 1 as a function of x^2, on [0, 1].
template <class T>
inline constexpr auto kErfPolynomial = by_precision<T>(
    std::array{0.128379166F, -0.37612626F, 0.112835944F, -0.0268542115F, 0.00518908724F,
               -0.00080168643F, 7.87587487e-05F},
    std::array{0.12837916709551256, -0.37612638903183543, 0.11283791670945006, -0.02686617064323777,
               0.0052239776071164225, -0.0008548325975389692, 0.00012055294904839707,
               -1.492473690741966e-05, 1.6447424703317362e-06, -1.6208483801871705e-07,
               1.3720064546777686e-08, -7.795898827002142e-10});

// log(1 - erf(1 + u)) on [0, kErfEnd - 1]. These are minimax fits of the relative error of erf,
// which needs ever fewer digits of this as u grows.
template <class T>
inline constexpr auto kErfTailPolynomial = by_precision<T>(
    std::array{-1.84960552F, -2.63896688F, -0.843117621F, -0.0415033775F, 0.00989515974F,
               -0.00182910128F, 0.000186292496F},
    std::array{-1.8496055099332485, -2.6389675142347317, -0.8431072563618611, -0.04156109797255158,
               0.010033824604233842, -0.001977897510833576, 0.00023730112807632806,
               2.6339125004203518e-05, -2.728290172493359e-05, 9.789507481633389e-06,
               -2.252884494965453e-06, 2.9532691486469085e-07, 8.677180857932083e-09,
               -1.4082504603793136e-08, 3.246820060276466e-09, -3.680710687356652e-10,
               1.767794488351847e-11});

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

// Below this, 1 + exp(x) rounds to 1.
inline constexpr int kExpNegligible = -40;

// The number 2^exponent * (1 + fraction), with a whole exponent and 1 + fraction near 1.
template <class T>
struct Split {
  Vec<T> exponent;
  Vec<T> fraction;
};

// exp(x - n ln 2) - 1, for the whole number n that is nearest to x / ln 2.
template <class T>
[[gnu::always_inline]] inline Vec<T> exp_fraction(Vec<T> x, Vec<T> n) {
  const Vec<T> r = fma(n, -kLn2Low<T>, fma(n, -kLn2High<T>, x));
  return fma(r * r, polynomial(r, kExpPolynomial<T>), r);
}

// Writes x = n ln 2 + r with a whole n and |r| <= ln 2 / 2. Then exp(x) = 2^n * exp(r), and r is
// small enough for a short polynomial.
template <class T>
[[gnu::always_inline]] inline Split<T> split_exp(Vec<T> x) {
  const Vec<T> n = round_product(x, kernels::kLog2E<T>);
  return {n, exp_fraction(x, n)};
}

// The number scale * (1 + fraction), where scale is a power of two.
template <class T>
struct Scaled {
  Vec<T> value() const { return fma(scale, fraction, scale); }

  Vec<T> scale;
  Vec<T> fraction;
};

// 2^kShift * exp(x), if that is a normal float. One addition both rounds n and leaves the field of
// its exponent in the last bits.
template <int kShift, class T>
[[gnu::always_inline]] inline Scaled<T> scaled_exp(Vec<T> x) {
  constexpr T kRounder = T{1.5} * kUnitSpacing<T> + kBias<T> + kShift;
  const Vec<T> rounded = fma(x, kernels::kLog2E<T>, kRounder);
  return {std::bit_cast<Vec<T>>(bits_of(rounded) << kFractionBits<T>),
          exp_fraction(x, rounded - kRounder)};
}

// A factor that keeps exp(x) clear of the denormals, for any x from kExpLowest on.
inline constexpr int kLiftBits = 96;
inline constexpr double kLift = 0x1p96;

// `power`, unless exp(x) is out of range.
template <class T>
[[gnu::always_inline]] inline Vec<T> with_exp_edges(Vec<T> x, Vec<T> power) {
  return where(x > kExpHighest<T>, kernels::kInfinity<T>, where(x < kExpLowest<T>, 0, power));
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
  return simd_detail::with_exp_edges(x, simd_detail::ldexp(1 + fraction, n));
}

// A quicker exp, for an x that is known not to be positive.
template <std::floating_point T>
[[gnu::always_inline]] inline Vec<T> exp_of_negative(Vec<T> x) {
  using simd_detail::kLift, simd_detail::kLiftBits;
  const Vec<T> power = simd_detail::scaled_exp<kLiftBits>(x).value() * (1 / kLift);
  return where(x < simd_detail::kExpLowest<T>, 0, power);
}

// exp(x) - 1 = 2^n (fraction + 1 - 2^-n), which for n = 0 is the fraction with all its digits.
template <std::floating_point T>
inline Vec<T> expm1(Vec<T> x) {
  const auto [n, fraction] = simd_detail::split_exp(
      minimum(maximum(x, simd_detail::kExpNegligible), simd_detail::kExpHighest<T>));
  const Vec<T> offset = 1 - simd_detail::power_of_two(maximum(-n, 1 - simd_detail::kBias<T>));
  return copysign(simd_detail::ldexp(fraction + offset, n), x);
}

// 1 / (1 + exp(-x)), with both sides of the fraction scaled down so that exp cannot overflow.
template <std::floating_point T>
[[gnu::always_inline]] inline Vec<T> sigmoid(Vec<T> x) {
  constexpr T kOne = 0x1p-64;
  const auto [scale, fraction] = simd_detail::scaled_exp<-64>(
      minimum(maximum(-x, simd_detail::kExpNegligible), -simd_detail::kExpLowest<T>));
  return kOne / fma(scale, fraction, kOne + scale);
}

// (1 - p) / (1 + p) with p = exp(-2 |x|). As in expm1, 1 and 2^n are combined first, exactly.
template <std::floating_point T>
[[gnu::always_inline]] inline Vec<T> tanh(Vec<T> x) {
  const Vec<T> negative = copysign(x + x, -1);
  const auto [scale, fraction] =
      simd_detail::scaled_exp<0>(maximum(negative, simd_detail::kExpNegligible));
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

// log(1 + x), corrected for the rounding error of 1 + x by the derivative of log.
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

// A polynomial below 1, and 1 - exp(polynomial) from there on.
template <std::floating_point T>
[[gnu::always_inline]] inline Vec<T> erf(Vec<T> x) {
  const Vec<T> size = minimum(abs(x), simd_detail::kErfEnd<T>);
  const Vec<T> near =
      fma(size, simd_detail::polynomial(size * size, simd_detail::kErfPolynomial<T>), size);
  const Vec<T> log_of_rest = simd_detail::polynomial(size - 1, simd_detail::kErfTailPolynomial<T>);
  const auto [scale, fraction] = simd_detail::scaled_exp<0>(log_of_rest);
  const Vec<T> far = fma(-scale, fraction, 1 - scale);
  return copysign(where(size < 1, near, far), x);
}

}  // namespace spoolgrad::cpu
