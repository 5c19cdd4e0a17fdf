#include <gtest/gtest.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <complex>
#include <limits>
#include <random>
#include <string>
#include <type_traits>
#include <vector>

#include "ops/src/lane/complex.h"
#include "ops/src/lane/complex_math.h"
#include "tests/kernels/simd_support.h"
#include "tests/support/system.h"

namespace spoolgrad::kernels {
namespace {

using simd_testing::identical;
using Exact = std::complex<long double>;

static_assert(std::is_trivially_copyable_v<Complex<float>>);
static_assert(sizeof(Complex<double>) == sizeof(std::complex<double>));

constexpr double kAllowedUlp = 8;

template <class T>
Exact widened(Complex<T> z) {
  return {z.re, z.im};
}

// The error in units in the last place of |exact|, or 0 where that does not fit T.
template <class T>
double error_of(Complex<T> result, Exact exact) {
  if (!(std::fmax(std::abs(exact.real()), std::abs(exact.imag())) < kLargest<T>)) return 0;
  if (isnan(Complex<long double>(exact.real(), exact.imag()))) return 0;
  const long double distance = std::abs(widened(result) - exact);
  return static_cast<double>(distance / simd_testing::unit_in_last_place<T>(std::abs(exact)));
}

// Pairs of parts of every magnitude, the extremes included, and many of ordinary size.
template <class T>
std::vector<Complex<T>> finite_samples() {
  using Limits = std::numeric_limits<T>;
  std::vector<Complex<T>> samples;
  for (const T re : simd_testing::edge_values<T>()) {
    for (const T im : simd_testing::edge_values<T>()) {
      if (isfinite(Complex<T>(re, im))) samples.emplace_back(re, im);
    }
  }
  std::mt19937 generator(1);
  std::uniform_real_distribution<T> fraction(-1, 1);
  std::uniform_int_distribution<int> exponent(Limits::min_exponent - 20, Limits::max_exponent - 1);
  for (int i = 0; i < 2000; ++i) {
    samples.emplace_back(3 * fraction(generator), 3 * fraction(generator));
    samples.emplace_back(std::ldexp(fraction(generator), exponent(generator)),
                         std::ldexp(fraction(generator), exponent(generator)));
  }
  return samples;
}

template <class T>
struct Function {
  std::string name;
  Complex<T> (*ours)(Complex<T>);
  Exact (*exact)(const Exact&);
};

// The C library's function of that name. libc++ has formulas of its own, which are not exact.
__extension__ using ExactInC = _Complex long double;
#define IN_C(name, z) std::bit_cast<Exact>(__builtin_c##name##l(std::bit_cast<ExactInC>(z)))

// The functions that the C standard specifies. Adding 0 to acos turns -0 into PyTorch's 0.
template <class T>
std::vector<Function<T>> standard_functions() {
  return {{"sqrt", sqrt<T>, [](const Exact& z) { return IN_C(sqrt, z); }},
          {"exp", exp<T>, [](const Exact& z) { return IN_C(exp, z); }},
          {"log", log<T>, [](const Exact& z) { return IN_C(log, z); }},
          {"log2", log2<T>, [](const Exact& z) { return IN_C(log, z) / std::log(2.0L); }},
          {"log10", log10<T>, [](const Exact& z) { return IN_C(log, z) / std::log(10.0L); }},
          {"sin", sin<T>, [](const Exact& z) { return IN_C(sin, z); }},
          {"cos", cos<T>, [](const Exact& z) { return IN_C(cos, z); }},
          {"tan", tan<T>, [](const Exact& z) { return IN_C(tan, z); }},
          {"tanh", tanh<T>, [](const Exact& z) { return IN_C(tanh, z); }},
          {"asin", asin<T>, [](const Exact& z) { return IN_C(asin, z); }},
          {"acos", acos<T>, [](const Exact& z) { return IN_C(acos, z) + Exact(0, 0); }},
          {"atan", atan<T>, [](const Exact& z) { return IN_C(atan, z); }},
          {"atanh", atanh<T>, [](const Exact& z) { return IN_C(atanh, z); }}};
}

template <class T>
class ComplexMath : public testing::Test {};
// On Apple's processors long double is no wider than double, and so cannot judge it.
using JudgedFloats = std::conditional_t<(sizeof(long double) > sizeof(double)),
                                        testing::Types<float, double>, testing::Types<float>>;
TYPED_TEST_SUITE(ComplexMath, JudgedFloats, );

TYPED_TEST(ComplexMath, IsAccurateAtEveryMagnitude) {
  SKIP_WITHOUT_EXACT_LIBM();
  const auto samples = finite_samples<TypeParam>();
  for (const auto& [name, ours, exact] : standard_functions<TypeParam>()) {
    for (const auto z : samples) {
      ASSERT_LE(error_of(ours(z), exact(widened(z))), kAllowedUlp) << name << widened(z);
    }
  }
}

TYPED_TEST(ComplexMath, ArithmeticDoesNotOverflowOnTheWay) {
  const auto samples = finite_samples<TypeParam>();
  for (size_t i = 0; i < samples.size(); ++i) {
    const auto a = samples[i];
    const Exact wide_a = widened(a);
    ASSERT_LE(error_of<TypeParam>(abs(a), std::abs(wide_a)), 1) << wide_a;
    ASSERT_LE(error_of(sgn(a), wide_a / std::abs(wide_a)), 3) << wide_a;
    for (size_t j = i % 97; j < samples.size(); j += 97) {
      const Exact wide_b = widened(samples[j]);
      ASSERT_LE(error_of(a * samples[j], wide_a * wide_b), 4) << wide_a << " * " << wide_b;
      ASSERT_LE(error_of(a / samples[j], wide_a / wide_b), 4) << wide_a << " / " << wide_b;
    }
  }
}

// The C standard leaves some signs open when the argument is not finite.
TYPED_TEST(ComplexMath, BranchCutsAndSpecialValuesFollowC) {
  SKIP_WITHOUT_EXACT_LIBM();
  using T = TypeParam;
  const T parts[] = {0, -T{0}, T{0.5}, T{-0.5}, 1, -1, 2, -2, kInfinity<T>, -kInfinity<T>, kNan<T>};
  for (const auto& [name, ours, exact] : standard_functions<T>()) {
    for (const T re : parts) {
      for (const T im : parts) {
        const Complex<T> z(re, im);
        const Complex<T> result = ours(z);
        const Exact expected = exact(widened(z));
        const bool open_sign = !isfinite(z) && isnan(z + result);
        const auto error = [&](T part, long double exact_part) {
          return open_sign ? simd_testing::ulp_error(std::abs(part), std::abs(exact_part))
                           : simd_testing::ulp_error(part, exact_part);
        };
        EXPECT_LE(std::max(error(result.re, expected.real()), error(result.im, expected.imag())),
                  kAllowedUlp)
            << name << widened(z) << " is " << widened(result) << ", not " << expected;
      }
    }
  }
}

TYPED_TEST(ComplexMath, ComposedFunctionsAreAccurate) {
  const Complex<TypeParam> exponent(1.5, -0.25);
  for (const auto z : finite_samples<TypeParam>()) {
    const Exact wide = widened(z);
    if (std::abs(wide) < 0.25 || std::abs(wide) > 2.5) continue;
    ASSERT_LE(error_of(expm1(z), std::exp(wide) - 1.0L), kAllowedUlp) << wide;
    ASSERT_LE(error_of(log1p(z), std::log(1.0L + wide)), kAllowedUlp) << wide;
    ASSERT_LE(error_of(sigmoid(z), 1.0L / (1.0L + std::exp(-wide))), kAllowedUlp) << wide;
    ASSERT_LE(error_of(pow(z, exponent), std::pow(wide, widened(exponent))), 16) << wide;
  }
}

TYPED_TEST(ComplexMath, TheProductWithTheConjugateIsReal) {
  for (const auto z : finite_samples<TypeParam>()) ASSERT_EQ((z * conj(z)).im, 0) << widened(z);
}

TEST(Complex, KeepsTinyArguments) {
  SKIP_WITHOUT_EXACT_LIBM();
  const Complex<float> tiny(1e-20F, -3e-20F);
  EXPECT_TRUE(identical(expm1(tiny), tiny));
  EXPECT_TRUE(identical(log1p(tiny), tiny));
}

TEST(Complex, LargeResultsThatFitAreFinite) {
  const Complex<float> z(1.9e19F, 0.7e19F);  // z.re * z.re overflows.
  EXPECT_FLOAT_EQ((z * z).re, 3.12e38F);
  EXPECT_FLOAT_EQ(pow(Complex<float>(3e38F, 3e38F), Complex<float>(0.5F)).re, 1.9029767e19F);
  EXPECT_TRUE(sigmoid(Complex<float>(-200, 1)) == 0);
}

TEST(Complex, ZeroAsADivisorAndAsABase) {
  using Z = Complex<double>;
  EXPECT_TRUE(identical(Z(1, -2) / 0, Z(kInfinity<double>, -kInfinity<double>)));
  EXPECT_TRUE(identical(Z(1, 0) / 0, Z(kInfinity<double>, kNan<double>)));
  EXPECT_TRUE(pow(Z(0), Z(2)) == 0);
  EXPECT_TRUE(pow(Z(0), Z(0)) == 1);
  EXPECT_TRUE(sgn(Z(0)) == 0);
}

}  // namespace
}  // namespace spoolgrad::kernels
