#pragma once

#include <array>

#include "ops/src/cpu/simd/exp_log.h"
#include "ops/src/cpu/simd/math_tools.h"
#include "ops/src/cpu/simd/real_vec.h"
#include "ops/src/lane/constants.h"

// pow, as exp(exponent * log(base)). The power magnifies the logarithm's error hundreds of times,
// so floats are worked on as doubles, and doubles as pairs of doubles. That also makes results such
// as 3^2 exact. The polynomials are fitted as those of exp_log.h are.
namespace spoolgrad::cpu::simd_detail {

// 2 atanh(s) / (s ln 2) as a function of s^2, on [0, 0.0295].
inline constexpr std::array kPowLogPolynomial = {2.885390081790118, 0.9617966732736392,
                                                 0.5770836022893222, 0.4116714650590069,
                                                 0.3407567042788236};

// The constant term 1, then (2^r - 1) / r on [-0.5, 0.5].
inline constexpr std::array kPowExpPolynomial = {1.0,
                                                 0.6931471805599453,
                                                 0.24022650922288757,
                                                 0.055504108839096185,
                                                 0.009618056678524637,
                                                 0.001333350238616277,
                                                 0.0001546144469856913,
                                                 1.5297323760701075e-05};

// (2^n (1 + fraction))^exponent.
[[gnu::always_inline]] inline Vec<double> pow_of_split(Vec<double> n, Vec<double> fraction,
                                                       Vec<double> exponent) {
  constexpr int kBeyondFloat = 200;
  const Vec<double> s = fraction / (2 + fraction);
  const Vec<double> logarithm = exponent * fma(s, polynomial(s * s, kPowLogPolynomial), n);
  const Vec<double> bounded = minimum(maximum(logarithm, -kBeyondFloat), kBeyondFloat);
  const Vec<double> whole = round_product(bounded, 1.0);
  return ldexp(polynomial(bounded - whole, kPowExpPolynomial), whole);
}

[[gnu::always_inline]] inline Vec<float> pow_of_size(Vec<float> base, Vec<float> exponent) {
  const auto [n, fraction] = split(base);
  return in_double<pow_of_split>(with_log_edges(base, n), fraction, exponent);
}

// (2 atanh(s) - 2 s - 2 s^3 / 3) / s^5 as a function of s^2, on [0, 0.0295].
inline constexpr std::array kLogTailPolynomial = {
    0.4000000000000003,  0.2857142857133739, 0.2222222227161022, 0.18181808164729227,
    0.15385580823628317, 0.1328575731452747, 0.12916088513173332};

// The number high + low, where `low` is what rounding dropped from `high`.
struct Pair {
  Vec<double> high;
  Vec<double> low;
};

[[gnu::always_inline]] inline Pair exact_sum(Vec<double> larger, Vec<double> smaller) {
  const Vec<double> sum = larger + smaller;
  return {sum, smaller - (sum - larger)};
}

[[gnu::always_inline]] inline Pair times(Pair a, Vec<double> b) {
  const Vec<double> product = a.high * b;
  return {product, fma(a.low, b, fma(a.high, b, -product))};
}

// As log, with the first two terms of the series in pairs: about 63 bits.
[[gnu::always_inline]] inline Pair precise_log(Vec<double> x) {
  constexpr double kTwoThirdsLow = 3.700743415417188e-17;
  const auto [n, f] = split(x);
  const Pair divisor = exact_sum(2, f);
  const Vec<double> inverse = 1 / divisor.high;
  const Vec<double> s = f * inverse;
  const Vec<double> s_low = fma(-s, divisor.low, fma(-s, divisor.high, f)) * inverse;

  const Vec<double> square = s * s;
  const Pair cube = times({square, fma(s, s, -square)}, s);
  const Pair second_term = times(cube, 2.0 / 3);
  const Vec<double> later_terms =
      cube.high * fma(square, polynomial(square, kLogTailPolynomial), kTwoThirdsLow);
  const Vec<double> slope = 2 * (1 + fma(square, square, square));  // of the series, by s

  const Pair first = exact_sum(n * kLn2High<double>, 2 * s);
  const Pair second = exact_sum(first.high, second_term.high);
  const Vec<double> dropped = (first.low + second.low) + fma(s_low, slope, second_term.low);
  return exact_sum(second.high, later_terms + fma(n, kLn2Low<double>, dropped));
}

// As exp, but only the last addition rounds anything that matters.
[[gnu::always_inline]] inline Vec<double> precise_exp(Pair x) {
  const Vec<double> n = round_product(x.high, kernels::kLog2E<double>);
  const Pair r = exact_sum(fma(n, -kLn2High<double>, x.high), fma(n, -kLn2Low<double>, x.low));
  const Pair linear = exact_sum(1, r.high);
  const Vec<double> rest = fma(r.high * r.high, polynomial(r.high, kExpPolynomial<double>),
                               fma(r.low, linear.high, linear.low));
  return with_exp_edges(x.high, ldexp(linear.high + rest, n));
}

[[gnu::always_inline]] inline Vec<double> pow_of_size(Vec<double> base, Vec<double> exponent) {
  const Pair logarithm = precise_log(base);
  return precise_exp(times({with_log_edges(base, logarithm.high), logarithm.low}, exponent));
}

// Turns size = |base|^exponent into C's pow, by its table of special cases.
template <class T>
[[gnu::always_inline]] inline Vec<T> with_pow_edges(Vec<T> base, Vec<T> exponent, Vec<T> size) {
  const auto whole = round(exponent) == exponent;
  const auto odd = whole & (2 * round(0.5 * exponent) != exponent);
  const auto undefined = (base < 0) & isfinite(base) & ~whole;
  const auto one = (exponent == 0) | (base == 1) | ((base == -1) & isinf(exponent));
  const Vec<T> power = where(odd, copysign(size, base), size);
  return where(one, 1, where(undefined, kernels::kNan<T>, power));
}

// Inlining lets the compiler take the logarithm of a constant base once, outside the loop.
template <class T>
[[gnu::always_inline]] inline Vec<T> real_pow(Vec<T> base, Vec<T> exponent) {
  const Vec<T> size = pow_of_size(abs(base), exponent);
  // The special cases change no lane that has finite operands and a positive base.
  if (all((base > 0) & isfinite(base) & isfinite(exponent))) return size;
  return with_pow_edges(base, exponent, size);
}

}  // namespace spoolgrad::cpu::simd_detail
