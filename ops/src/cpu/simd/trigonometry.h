#pragma once

#include <array>
#include <concepts>
#include <numbers>
#include <type_traits>

#include "ops/src/cpu/simd/math_tools.h"
#include "ops/src/cpu/simd/real_vec.h"
#include "ops/src/lane/constants.h"
#include "ops/src/lane/math.h"

// sin, cos, tan and their inverses. The polynomials are fitted as those of exp_log.h are.
namespace spoolgrad::cpu {

namespace simd_detail {

// (sin(r) / r - 1) / r^2 as a function of r^2, on [0, 0.64].
template <class T>
inline constexpr auto kSinPolynomial = by_precision<T>(
    std::array{-0.166666642F, 0.00833270326F, -0.000195784436F},
    std::array{-0.16666666666666663, 0.008333333333330467, -0.00019841269836043575,
               2.7557315738586845e-06, -2.5051057394492127e-08, 1.5912864224903485e-10});

// (cos(r) - 1) / r^2 as a function of r^2, on [0, 0.64].
template <class T>
inline constexpr auto kCosPolynomial = by_precision<T>(
    std::array{-0.5F, 0.0416666493F, -0.00138874899F, 2.44511957e-05F},
    std::array{-0.5, 0.04166666666666663, -0.0013888888888879136, 2.480158729244238e-05,
               -2.755731513986505e-07, 2.0875820392919242e-09, -1.1364159788213591e-11});

// (atan(t) / t - 1) / t^2 as a function of t^2, on [0, 0.172].
template <class T>
inline constexpr auto kAtanPolynomial = by_precision<T>(
    std::array{-0.333333313F, 0.199995369F, -0.142638102F, 0.107421577F, -0.0644671917F},
    std::array{-0.3333333333333333, 0.19999999999995416, -0.14285714284644896, 0.11111111013517383,
               -0.0909090450755384, 0.07692181553432291, -0.06664488411798739, 0.05857949051651406,
               -0.050844051701967326, 0.03920151873355892, -0.019140021905694565});

// pi/4 in two parts, the first so short that its small multiples are exact.
template <class T>
inline constexpr T kQuarterPiHigh = by_precision<T>(0x1.921fbp-1F, 0x1.921fb54442d18p-1);

template <class T>
inline constexpr T kQuarterPiLow = by_precision<T>(1.56958239e-07F, 3.061616997868383e-17);

// A larger angle needs more digits of pi than remove_quarter_turns has; the C library takes it.
inline constexpr int kLargestAngle = 100'000;

// x - n pi/2. Nearly all the digits may cancel, so pi/2 comes in three parts, the first two so
// short that their products with n are exact.
[[gnu::always_inline]] inline Vec<double> remove_quarter_turns(Vec<double> x, Vec<double> n) {
  return fma(n, -0x1.3198a2e037073p-69, fma(n, -0x1.0b4611a6p-34, fma(n, -0x1.921fb544p+0, x)));
}

template <class T>
struct SineAndCosine {
  Vec<T> sine;
  Vec<T> cosine;
};

// Writes x = n pi/2 + r with |r| <= pi/4, and turns the point (cos r, sin r) by n right angles.
template <class T>
[[gnu::always_inline]] inline SineAndCosine<T> sine_and_cosine(Vec<T> x) {
  const Vec<T> n = round_product(x, 2 / kernels::kPi<T>);
  const Vec<T> r = in_double<remove_quarter_turns>(x, n);
  const Vec<T> square = r * r;
  const Vec<T> sin_r = where(x == 0, x, fma(r * square, polynomial(square, kSinPolynomial<T>), r));
  const Vec<T> cos_r = fma(square, polynomial(square, kCosPolynomial<T>), 1);

  const Vec<BitsOf<T>> turns = bits_of(n + T{1.5} * kUnitSpacing<T>);  // n is in the low bits.
  const auto quarter_turn = (turns & 1) != 0;
  const auto half_turn = (turns & 2) != 0;
  const Vec<T> sine = where(quarter_turn, cos_r, sin_r);
  const Vec<T> cosine = where(quarter_turn, -sin_r, cos_r);
  return {where(half_turn, -sine, sine), where(half_turn, -cosine, cosine)};
}

// The angle of the point (x, y), if |x| + |y| is a normal number. It is k pi/4 + atan(t), for the
// nearest axis or diagonal k, and the slope t of the point when seen from that line.
template <class T>
[[gnu::always_inline]] inline Vec<T> angle_of(Vec<T> x, Vec<T> y) {
  constexpr T kTanEighthPi = std::numbers::sqrt2_v<T> - 1;
  const Vec<T> width = abs(x);
  const Vec<T> height = abs(y);
  const auto flat = height < kTanEighthPi * width;
  const auto steep = width < kTanEighthPi * height;
  const Vec<T> rise = where(flat, height, where(steep, -width, height - width));
  const Vec<T> run = where(flat, width, where(steep, height, height + width));
  const Vec<T> line = where(flat, 0, where(steep, 2, Vec<T>(1)));

  const Vec<T> k = where(x < 0, 4 - line, line);
  const Vec<T> t = where(x < 0, -rise, rise) / run;
  const Vec<T> atan_t = fma(t * t * t, polynomial(t * t, kAtanPolynomial<T>), t);
  return copysign(fma(k, kQuarterPiHigh<T>, fma(k, kQuarterPiLow<T>, atan_t)), y);
}

// sqrt(1 - x^2), without the cancellation near 1.
template <class T>
[[gnu::always_inline]] inline Vec<T> other_leg(Vec<T> x) {
  return sqrt((1 - x) * (1 + x));
}

}  // namespace simd_detail

template <std::floating_point T>
inline Vec<T> sin(Vec<T> x) {
  const auto exactly = [](auto lane) { return sin(lane); };
  return redo_lanes(abs(x) > simd_detail::kLargestAngle, simd_detail::sine_and_cosine(x).sine,
                    exactly, x);
}

template <std::floating_point T>
inline Vec<T> cos(Vec<T> x) {
  const auto exactly = [](auto lane) { return cos(lane); };
  return redo_lanes(abs(x) > simd_detail::kLargestAngle, simd_detail::sine_and_cosine(x).cosine,
                    exactly, x);
}

template <std::floating_point T>
inline Vec<T> tan(Vec<T> x) {
  const auto exactly = [](auto lane) { return tan(lane); };
  const auto [sine, cosine] = simd_detail::sine_and_cosine(x);
  return redo_lanes(abs(x) > simd_detail::kLargestAngle, sine / cosine, exactly, x);
}

template <std::floating_point T>
inline Vec<T> asin(Vec<T> x) {
  return simd_detail::angle_of(simd_detail::other_leg(x), x);
}

template <std::floating_point T>
inline Vec<T> acos(Vec<T> x) {
  return simd_detail::angle_of(x, simd_detail::other_leg(x));
}

template <std::floating_point T>
inline Vec<T> atan(Vec<T> x) {
  return simd_detail::angle_of(Vec<T>(1), x);
}

template <std::floating_point T>
inline Vec<T> atan2(Vec<T> y, std::type_identity_t<Vec<T>> x) {
  const auto exactly = [](auto lane_y, auto lane_x) { return atan2(lane_y, lane_x); };
  const Vec<T> size = abs(x) + abs(y);
  const auto hard = (size < kernels::kSmallestNormal<T>) | isinf(size);
  return redo_lanes(hard, simd_detail::angle_of(x, y), exactly, y, x);
}

template <kernels::Literal S, std::floating_point T>
inline Vec<T> atan2(S y, Vec<T> x) {
  return atan2(Vec<T>(y), x);
}

}  // namespace spoolgrad::cpu
