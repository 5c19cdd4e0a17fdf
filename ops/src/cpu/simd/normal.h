#pragma once

#include <array>
#include <bit>
#include <concepts>

#include "ops/src/cpu/simd/exp_log.h"
#include "ops/src/lane/normal.h"

// The standard normal distribution. A formula that calls both functions computes one exp.
namespace spoolgrad::cpu {

namespace simd_detail {

// The tail beyond a is exp(-a^2 / 2) / (2 + a h), where h rises from 1.6 to 2.5. This is h as a
// function of (a - 4) / (a + 4), for a up to kNormalEnd. The float version is a minimax fit of the
// tail's relative error.
template <class T>
inline constexpr auto kNormalTailPolynomial = by_precision<T>(
    std::array{2.14800668F, 0.483261108F, -0.125196889F, -0.0251220837F, 0.0353251137F,
               -0.0053777406F, -0.00865886733F, 0.00310797431F, 0.0021593147F},
    std::array{2.148006586465018,       0.4832604635634379,      -0.1251868236435961,
               -0.025101206375141315,   0.035182266563304324,    -0.005598524361954962,
               -0.008029332040839702,   0.004080621709489289,    0.0013061889937728216,
               -0.0016086981914868485,  -1.9437231700285562e-05, 0.0005068893155093959,
               -0.00010010976141220487, -0.00013570226106874648, 5.533152555188958e-05,
               3.0433220002026082e-05,  -2.1200852922692828e-05, -5.173384944919842e-06,
               6.659586682290307e-06,   4.226843872841039e-07,   -1.7376739256415498e-06,
               7.238732158028202e-08,   3.446974058462092e-07,   -2.1796832925052132e-08,
               -3.8512890154818505e-08});

// Beyond this, the density has rounded to 0.
template <class T>
inline constexpr T kNormalEnd = by_precision<T>(15, 39);

// A factor that keeps exp(-a^2 / 2) clear of the denormals.
inline constexpr int kLiftBits = 96;
inline constexpr double kLift = 0x1p96;

// kLift * exp(-a^2 / 2) for a in [0, kNormalEnd], as in split_exp. exp would magnify the rounding
// of a^2, so that is never rounded: n ln 2 is subtracted inside a fused multiply-add.
template <class T>
[[gnu::always_inline]] inline Vec<T> lifted_bell_curve(Vec<T> a) {
  constexpr T kRounder = T{1.5} * kUnitSpacing<T> + kLiftBits;
  const Vec<T> rounded = fma(a, a * (-kernels::kLog2E<T> / 2), kRounder);
  const Vec<T> n = rounded - kRounder;
  const Vec<T> r = fma(n, -kLn2Low<T>, fma(a, -0.5 * a, n * -kLn2High<T>));
  const Vec<T> power = 1 + fma(r * r, polynomial(r, kExpPolynomial<T>), r);
  // The last bits of `rounded` are n + kLiftBits, which go into the exponent's field.
  return std::bit_cast<Vec<T>>(bits_of(power) + (bits_of(rounded) << kFractionBits<T>));
}

}  // namespace simd_detail

// The standard normal distribution function.
template <std::floating_point T>
[[gnu::always_inline]] inline Vec<T> normal_cdf(Vec<T> x) {
  using simd_detail::kLift;
  const Vec<T> a = minimum(abs(x), simd_detail::kNormalEnd<T>);
  const Vec<T> h =
      simd_detail::polynomial((a - 4) / (a + 4), simd_detail::kNormalTailPolynomial<T>);
  const Vec<T> tail = simd_detail::lifted_bell_curve(a) / fma(a * kLift, h, 2 * kLift);
  return where(x < 0, tail, 1 - tail);
}

template <std::floating_point T>
[[gnu::always_inline]] inline Vec<T> normal_density(Vec<T> x) {
  const Vec<T> a = minimum(abs(x), simd_detail::kNormalEnd<T>);
  return simd_detail::lifted_bell_curve(a) * (kernels::kPeakDensity / simd_detail::kLift);
}

}  // namespace spoolgrad::cpu
