#pragma once

#include <array>
#include <bit>
#include <concepts>

#include "ops/src/cpu/simd/exp_log.h"
#include "ops/src/lane/normal.h"

// The standard normal distribution. A formula that calls both functions computes one exp.
namespace spoolgrad::cpu {

namespace simd_detail {

// The tail beyond a is exp(-a^2 / 2) / (2 + a sqrt(2 pi) - a p(a) / q(a)). These are p and q: a
// minimax fit of the tail's relative error, for a up to kNormalEnd. Their term is the smallest, so
// their rounding errors count little.
template <class T>
inline constexpr auto kNormalNumerator = by_precision<T>(
    std::array{0.910857691F, 0.558642669F, 0.157185955F, 0.0192784396F},
    std::array{0.9108591530252694, 1.2518252007849495, 0.8548343563676334, 0.3727964078629696,
               0.11331318210482504, 0.02478540241064436, 0.003898975729732718,
               0.00042654360628605374, 2.9648858030458466e-05, 1.0112146878550202e-06});

template <class T>
inline constexpr auto kNormalDenominator = by_precision<T>(
    std::array{1.0F, 0.913274606F, 0.393968937F, 0.0906197873F, 0.00964044595F},
    std::array{1.0, 1.6743145638431964, 1.38811296479144, 0.7370408452689748, 0.27507828748408053,
               0.07508142005546929, 0.015161124847089359, 0.0022397986064386258,
               0.00023264567581946654, 1.5458113846721394e-05, 5.056073439302851e-07});

inline constexpr double kRootTwoPi = 2.5066282746310007;

// Beyond this, the density has rounded to 0.
template <class T>
inline constexpr T kNormalEnd = by_precision<T>(15, 39);

// The coefficients of first * c(step * x).
template <class T, size_t kCount>
constexpr std::array<T, kCount> rescaled(std::array<T, kCount> c, T first, T step) {
  for (T& coefficient : c) {
    coefficient *= first;
    first *= step;
  }
  return c;
}

// kLift * exp(-a^2 / 2) for a in [0, kNormalEnd], as in split_exp but with s = -2r. exp would
// magnify the rounding of a^2, so n ln 2 is taken from it inside a fused multiply-add.
template <class T>
[[gnu::always_inline]] inline Vec<T> lifted_bell_curve(Vec<T> a) {
  constexpr T kRounder = T{1.5} * kUnitSpacing<T> + kLiftBits;
  constexpr auto kPolynomial = rescaled<T>(kExpPolynomial<T>, 0.25, -0.5);
  const Vec<T> rounded = fma(a * a, -kernels::kLog2E<T> / 2, kRounder);
  const Vec<T> n = rounded - kRounder;
  const Vec<T> s = fma(n, 2 * kLn2Low<T>, fma(a, a, n * (2 * kLn2High<T>)));
  const Vec<T> power = fma(s, fma(s, polynomial(s, kPolynomial), -0.5), 1);
  // The last bits of `rounded` are n + kLiftBits, which go into the exponent's field.
  return std::bit_cast<Vec<T>>(bits_of(power) + (bits_of(rounded) << kFractionBits<T>));
}

}  // namespace simd_detail

// The standard normal distribution function.
template <std::floating_point T>
[[gnu::always_inline]] inline Vec<T> normal_cdf(Vec<T> x) {
  using simd_detail::kLift;
  const Vec<T> a = minimum(abs(x), simd_detail::kNormalEnd<T>);
  const Vec<T> bell = simd_detail::lifted_bell_curve(a);
  constexpr auto kLifted = simd_detail::rescaled<T>(simd_detail::kNormalNumerator<T>, kLift, 1);
  const Vec<T> p = simd_detail::polynomial(a, kLifted);
  const Vec<T> q = simd_detail::polynomial(a, simd_detail::kNormalDenominator<T>);
  const Vec<T> divisor = fma(a, fma(q, simd_detail::kRootTwoPi * kLift, -p), q * (2 * kLift));
  const Vec<T> tail = q / divisor * bell;
  return where(x < 0, tail, 1 - tail);
}

template <std::floating_point T>
[[gnu::always_inline]] inline Vec<T> normal_density(Vec<T> x) {
  const Vec<T> a = minimum(abs(x), simd_detail::kNormalEnd<T>);
  return simd_detail::lifted_bell_curve(a) * (kernels::kPeakDensity / simd_detail::kLift);
}

}  // namespace spoolgrad::cpu
