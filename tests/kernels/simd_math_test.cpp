#include <gtest/gtest.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <random>
#include <string>
#include <type_traits>
#include <vector>

#include "ops/src/cpu/simd/math.h"
#include "tests/kernels/simd_support.h"
#include "tests/support/system.h"

namespace spoolgrad::cpu {
namespace {

using simd_testing::edge_values;
using simd_testing::identical;

// Where long double is no wider than double, the reference may itself be 1 ULP off.
template <class T>
constexpr double kAllowedUlp = std::is_same_v<T, float> ? 4 : 5;

template <class T>
using Wide = std::conditional_t<std::is_same_v<T, float>, double, long double>;

// A function of one argument ignores the second.
template <class T>
struct Function {
  std::string name;
  Vec<T> (*ours)(Vec<T>, Vec<T>);
  Wide<T> (*exact)(Wide<T>, Wide<T>);
};

#define UNARY(name)                                                                        \
  {                                                                                        \
#name, [](auto x, auto) { return name(x); }, [](auto x, auto) { return std::name(x); } \
  }
#define BINARY(name)                                                                              \
  {                                                                                               \
#name, [](auto x, auto y) { return name(x, y); },                                             \
                                                   [](auto x, auto y) { return std::name(x, y); } \
  }

template <class T>
std::vector<Function<T>> functions() {
  const Function<T> logistic = {"sigmoid", [](auto x, auto) { return sigmoid(x); },
                                [](auto x, auto) { return 1 / (1 + std::exp(-x)); }};
  return {UNARY(exp),  UNARY(expm1), UNARY(log), UNARY(log1p), UNARY(log2), UNARY(log10),
          UNARY(sin),  UNARY(cos),   UNARY(tan), UNARY(asin),  UNARY(acos), UNARY(atan),
          UNARY(tanh), UNARY(atanh), UNARY(erf), logistic,     BINARY(pow), BINARY(atan2)};
}

template <class T>
struct Arguments {
  void add(T x, T y) {
    first.push_back(x);
    second.push_back(y);
  }

  std::vector<T> first;
  std::vector<T> second;
};

template <class T>
std::vector<T> evaluate(const Function<T>& function, const Arguments<T>& arguments,
                        int64_t start = 0) {
  const auto size = static_cast<int64_t>(arguments.first.size());
  std::vector<T> results(size);
  for (int64_t i = start; i < size; i += Vec<T>::kLanes) {
    const int64_t n = std::min<int64_t>(Vec<T>::kLanes, size - i);
    const auto x = Vec<T>::load_partial(&arguments.first[i], n);
    const auto y = Vec<T>::load_partial(&arguments.second[i], n);
    function.ours(x, y).store_partial(&results[i], n);
  }
  return results;
}

template <class T>
void expect_accurate(const Arguments<T>& arguments) {
  SKIP_WITHOUT_EXACT_LIBM();
  for (const Function<T>& function : functions<T>()) {
    const std::vector<T> results = evaluate(function, arguments);
    for (size_t i = 0; i < results.size(); ++i) {
      const T x = arguments.first[i];
      const T y = arguments.second[i];
      const Wide<T> exact = function.exact(x, y);
      if (simd_testing::ulp_error(results[i], exact) <= kAllowedUlp<T>) continue;
      ADD_FAILURE() << function.name << " at " << x << ", " << y << " is " << results[i] << ", not "
                    << exact;
      break;
    }
  }
}

template <class T>
Arguments<T> pairs_of_edges() {
  Arguments<T> arguments;
  for (const T y : edge_values<T>()) {
    for (const T x : edge_values<T>()) arguments.add(x, y);
  }
  return arguments;
}

template <class T>
class VecMath : public testing::Test {};
using Floats = testing::Types<float, double>;
TYPED_TEST_SUITE(VecMath, Floats, );

TYPED_TEST(VecMath, IsAccurateOverAllBitPatterns) {
  using Bits = std::make_unsigned_t<BitsOf<TypeParam>>;
  constexpr Bits kSamples = std::is_same_v<TypeParam, float> ? 500'009 : 30'011;
  constexpr Bits kStride = std::numeric_limits<Bits>::max() / kSamples;
  std::mt19937 generator(1);
  std::normal_distribution<TypeParam> normal(0, 3);
  Arguments<TypeParam> arguments;
  for (Bits i = 0; i < kSamples; ++i) {
    arguments.add(std::bit_cast<TypeParam>(i * kStride), normal(generator));
  }
  expect_accurate(arguments);
}

TYPED_TEST(VecMath, IsAccurateAtOrdinarySizes) {
  std::mt19937 generator(2);
  std::uniform_real_distribution<TypeParam> uniform(-1, 1);
  Arguments<TypeParam> arguments;
  for (const TypeParam range : {1, 4, 110, 750, 200'000}) {
    for (int i = 0; i < 10'000; ++i) {
      arguments.add(range * uniform(generator), 300 * uniform(generator));
    }
  }
  expect_accurate(arguments);
}

TYPED_TEST(VecMath, IsAccurateBesideMultiplesOfHalfPi) {
  Arguments<TypeParam> arguments;
  for (int n = 1; n < 70'000; n += 7) {
    arguments.add(static_cast<TypeParam>(n * kernels::kPi<long double> / 2), 1);
  }
  expect_accurate(arguments);
}

// A result near the end of the range shows the error of the logarithm at its largest.
TYPED_TEST(VecMath, IsAccurateAtHighPowersOfBasesNearOne) {
  const TypeParam largest_logarithm = std::log(std::numeric_limits<TypeParam>::max());
  std::mt19937 generator(3);
  std::uniform_real_distribution<TypeParam> uniform(-1, 1);
  Arguments<TypeParam> arguments;
  for (int i = 0; i < 10'000; ++i) {
    const TypeParam logarithm = uniform(generator);
    arguments.add(std::exp(logarithm), largest_logarithm * uniform(generator) / logarithm);
  }
  expect_accurate(arguments);
}

TYPED_TEST(VecMath, FollowsIeeeAtTheEdges) { expect_accurate(pairs_of_edges<TypeParam>()); }

TYPED_TEST(VecMath, ALaneIgnoresItsPositionAndItsNeighbours) {
  const auto arguments = pairs_of_edges<TypeParam>();
  for (const Function<TypeParam>& function : functions<TypeParam>()) {
    for (int start = 0; start < Vec<TypeParam>::kLanes; ++start) {
      const std::vector<TypeParam> results = evaluate(function, arguments, start);
      for (size_t i = start; i < results.size(); ++i) {
        const TypeParam alone = function.ours(arguments.first[i], arguments.second[i])[0];
        ASSERT_TRUE(identical(results[i], alone)) << function.name << " at " << arguments.first[i];
      }
    }
  }
}

TYPED_TEST(VecMath, SimpleResultsAreExact) {
  using V = Vec<TypeParam>;
  EXPECT_EQ(exp(V(0))[0], 1);
  EXPECT_EQ(sigmoid(V(0))[0], 0.5);
  EXPECT_EQ(tanh(V(30))[0], 1);
  EXPECT_EQ(erf(V(30))[0], 1);
  EXPECT_EQ(acos(V(-1))[0], kernels::kPi<TypeParam>);
  EXPECT_EQ(pow(V(-3), 15)[0], -14'348'907);
  TypeParam power = 1;
  for (int n = 0; n <= 10; ++n, power *= 10) {
    EXPECT_EQ(pow(10, V(n))[0], power);
    EXPECT_EQ(log10(V(power))[0], n);
    EXPECT_EQ(log2(V(1 << n))[0], n);
  }
}

// binary_cross_entropy refuses a probability that is even one ULP too large.
TYPED_TEST(VecMath, SaturatingFunctionsNeverPassOne) {
  for (int i = 0; i < 50'000; ++i) {
    const Vec<TypeParam> x = i * 0.001;
    ASSERT_LE(std::max({sigmoid(x)[0], tanh(x)[0], erf(x)[0]}), 1) << x[0];
  }
}

TEST(OtherVecMath, ComplexAndIntegerLanesAreComputedOneByOne) {
  using Z = kernels::Complex<double>;
  const Z z(0.3, -0.7);
  const auto formula = [](auto x) {
    return exp(x) + expm1(x) + log(x) + log1p(x) + log2(x) + log10(x) + sin(x) + cos(x) + tan(x) +
           asin(x) + acos(x) + atan(x) + tanh(x) + atanh(x) + sigmoid(x) + pow(x, x);
  };
  EXPECT_TRUE(formula(Vec<Z>(z))[1] == formula(kernels::Lane<Z>(z)).value());
  EXPECT_EQ(pow(Vec<int64_t>(3), 39)[1], 4'052'555'153'018'976'267);
}

}  // namespace
}  // namespace spoolgrad::cpu
