#include "ops/src/lane/lane.h"

#include <gtest/gtest.h>

#include <cmath>
#include <cstdint>
#include <limits>

#include "ops/src/lane/math.h"
#include "tests/kernels/simd_support.h"

namespace spoolgrad::kernels {
namespace {

using simd_testing::identical;

template <class T>
class IntegerLane : public testing::Test {};
using Integers = testing::Types<int32_t, int64_t>;
TYPED_TEST_SUITE(IntegerLane, Integers, );

TYPED_TEST(IntegerLane, Wraps) {
  using V = Lane<TypeParam>;
  const V lowest = std::numeric_limits<TypeParam>::min();
  const V highest = std::numeric_limits<TypeParam>::max();
  EXPECT_EQ((highest + 1).value(), lowest.value());
  EXPECT_EQ((lowest - 1).value(), highest.value());
  EXPECT_EQ((highest * 2).value(), -2);
  EXPECT_EQ((-lowest).value(), lowest.value());
  EXPECT_EQ(abs(lowest).value(), lowest.value());
  EXPECT_EQ(pow(V(2), 64).value(), 0);
}

TYPED_TEST(IntegerLane, DivisionTruncatesAndNeverTraps) {
  using V = Lane<TypeParam>;
  const V lowest = std::numeric_limits<TypeParam>::min();
  EXPECT_EQ((V(-7) / 2).value(), -3);
  EXPECT_EQ((V(7) / -1).value(), -7);
  EXPECT_EQ((V(7) / 0).value(), 0);
  EXPECT_EQ((lowest / -1).value(), lowest.value());
  EXPECT_EQ(fmod(V(-7), 2).value(), -1);
  EXPECT_EQ(fmod(V(7), 0).value(), 0);
  EXPECT_EQ(fmod(lowest, -1).value(), 0);
}

TYPED_TEST(IntegerLane, PowersMatchPyTorch) {
  struct Case {
    int base, exponent, power;
  };
  const Case cases[] = {{3, 5, 243}, {-2, 3, -8}, {0, 0, 1},    {2, -1, 0},
                        {0, -1, 0},  {1, -3, 1},  {-1, -1, -1}, {-1, -2, 1}};
  for (const auto [base, exponent, power] : cases) {
    EXPECT_EQ(pow(base, Lane<TypeParam>(exponent)).value(), power) << base << " ^ " << exponent;
  }
}

TEST(Lane, LiteralsTakeTheElementType) {
  const Lane<float> x = 4;
  EXPECT_EQ((1 / sqrt(x)).value(), 0.5F);
  EXPECT_EQ((0.1 * x).value(), 0.1F * 4);
  EXPECT_EQ(where(x > 0, 0, x).value(), 0);
  EXPECT_EQ(where(~(x > 0), 0, x).value(), 4);
}

TEST(Lane, NanFollowsPyTorch) {
  const Lane<float> nan = kNan<float>;
  EXPECT_TRUE(isnan(maximum(nan, 1)) & isnan(maximum(1, nan)));
  EXPECT_TRUE(isnan(minimum(nan, 1)) & isnan(minimum(1, nan)));
  EXPECT_TRUE(isnan(angle(nan)));
  EXPECT_EQ(sgn(nan).value(), 0);
  EXPECT_FALSE((nan == nan) | (nan <= 1) | (nan >= 1) | isfinite(nan) | isinf(nan));
}

TEST(Lane, RoundsHalvesToEven) {
  EXPECT_EQ(round(Lane<double>(2.5)).value(), 2);
  EXPECT_EQ(round(Lane<double>(3.5)).value(), 4);
  EXPECT_TRUE(identical(round(Lane<double>(-0.5)).value(), -0.0));
}

TEST(Lane, AngleOfARealIsZeroOrPi) {
  EXPECT_EQ(angle(Lane<double>(-3)).value(), kPi<double>);
  EXPECT_TRUE(identical(angle(Lane<double>(-0.0)).value(), 0.0));
}

TEST(Lane, SigmoidReachesTheDenormals) {
  EXPECT_FLOAT_EQ(sigmoid(Lane<float>(-100)).value(), static_cast<float>(std::exp(-100.0)));
  EXPECT_EQ(sigmoid(Lane<float>(0)).value(), 0.5F);
  EXPECT_EQ(sigmoid(Lane<float>(kInfinity<float>)).value(), 1);
}

TEST(Lane, TakesComplexNumbersApartAndBack) {
  const Lane<Complex<float>> z = Complex<float>(3, -4);
  EXPECT_TRUE((real(z) == 3) & (imag(z) == -4) & (abs(z) == 5));
  EXPECT_TRUE(make_complex(real(z), -imag(z)) == conj(z));
  EXPECT_TRUE(sgn(z) == Complex<float>(0.6F, -0.8F));
}

}  // namespace
}  // namespace spoolgrad::kernels
