#pragma once

#include <array>

#include "ops/src/cpu/simd/exp_log.h"
#include "ops/src/cpu/simd/math_tools.h"
#include "ops/src/cpu/simd/real_vec.h"
#include "ops/src/lane/constants.h"

// pow for floats, as 2^(exponent * log2(base)). The power magnifies the logarithm's error up to a
// hundredfold, so both are computed in double precision, to about ten digits. That also makes
// results such as 3^2 exact. The polynomials are fitted as those of exp_log.h are.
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

// Turns size = |base|^exponent into C's pow, by its table of special cases.
[[gnu::always_inline]] inline Vec<float> with_pow_edges(Vec<float> base, Vec<float> exponent,
                                                        Vec<float> size) {
  const auto whole = round(exponent) == exponent;
  const auto odd = whole & (2 * round(0.5 * exponent) != exponent);
  const auto undefined = (base < 0) & isfinite(base) & ~whole;
  const auto one = (exponent == 0) | (base == 1) | ((base == -1) & isinf(exponent));
  const Vec<float> power = where(odd, copysign(size, base), size);
  return where(one, 1, where(undefined, kernels::kNan<float>, power));
}

// Inlining lets the compiler take the logarithm of a constant base once, outside the loop.
[[gnu::always_inline]] inline Vec<float> float_pow(Vec<float> base, Vec<float> exponent) {
  const auto [n, fraction] = split(abs(base));
  const Vec<float> size = in_double<pow_of_split>(with_log_edges(abs(base), n), fraction, exponent);
  // The special cases change no lane that has finite operands and a positive base.
  if (all((base > 0) & (base < kernels::kInfinity<float>)&isfinite(exponent))) return size;
  return with_pow_edges(base, exponent, size);
}

}  // namespace spoolgrad::cpu::simd_detail
