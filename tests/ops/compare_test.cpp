#include <spoolgrad/ops/compare.h>
#include <spoolgrad/ops/creation.h>

#include <limits>
#include <vector>

#include "tests/support/expect.h"
#include "tests/support/special_values.h"

namespace spoolgrad {
namespace {

TEST(Equal, ComparesShapesAndValuesButNotDtypes) {
  EXPECT_TRUE(equal(arange(3), arange(3.0)));
  EXPECT_TRUE(equal(ones({0}), zeros({0})));
  EXPECT_FALSE(equal(ones({2}), ones({1, 2})));
  EXPECT_FALSE(equal(tensor({1, 2}), tensor({1, 3})));
  EXPECT_FALSE(equal(tensor(kNan), tensor(kNan)));
}

TEST(Isclose, InfinitiesAreCloseOnlyToThemselves) {
  const Tensor a = tensor({kInf, kInf, 1.0F, kNan, kNan});
  const Tensor b = tensor({kInf, -kInf, kInf, kNan, 1.0F});
  EXPECT_SAME_BITS(isclose(a, b), tensor({true, false, false, false, false}));
  EXPECT_SAME_BITS(isclose(a, b, 1, 1, true), tensor({true, false, false, true, false}));
}

TEST(Isclose, TheToleranceIsRelativeToTheSecond) {
  EXPECT_TRUE(allclose(tensor(1.0), tensor(2.0), 0.5, 0));
  EXPECT_FALSE(allclose(tensor(2.0), tensor(1.0), 0.5, 0));
}

TEST(Isclose, IntegersNeitherRoundNorWrap) {
  using Limits = std::numeric_limits<int64_t>;
  EXPECT_FALSE(allclose(tensor(Limits::max()), tensor(Limits::max() - 1), 0, 0.5));
  EXPECT_FALSE(allclose(tensor(Limits::max()), tensor(Limits::min()), 0, 2));
  EXPECT_TRUE(allclose(tensor(1, kUInt8), tensor(2, kUInt8), 0, 1));
}

TEST(Isclose, BadArguments) {
  EXPECT_ERROR(isclose(ones({2}), ones({3})), "isclose", "[2]", "[3]");
  EXPECT_ERROR(allclose(ones({2}), ones({2}, kFloat64)), "allclose", "float32", "float64");
  EXPECT_ERROR(allclose(ones({2}), ones({2}), -1), "allclose", "rtol", "-1");
  EXPECT_ERROR(equal(ones({2}), Tensor()), "equal", "undefined");
}

TEST(AssertClose, SaysWhereAndByHowMuch) {
  const Tensor actual = tensor({{1.0, 2.25, 3.0}, {4.0, 5.0, 6.5}});
  const Tensor expected = arange(1.0, 7.0).view({2, 3});
  EXPECT_ERROR(assert_close(actual, expected), "2 of 6", "[1, 2]", "6.5", "difference of 0.5");
  EXPECT_ERROR(assert_close(tensor({9.0F, kNan}), ones({2})), "2 of 2", "[1]", "nan");
  EXPECT_ERROR(assert_close(actual, expected.t()), "[2, 3]", "[3, 2]");
  EXPECT_ERROR(assert_close(actual, expected.to(kFloat64)), "float32", "float64");
  EXPECT_NO_THROW(assert_close(actual, expected, 0, 0.5));
}

TEST(AssertClose, TolerancesFollowTheDtype) {
  const auto passes = [](ScalarType dtype, double gap) {
    return !test::throws_error([&] { assert_close(tensor(1 + gap, dtype), ones({}, dtype)); }, {});
  };
  EXPECT_TRUE(passes(kFloat32, 1e-5));
  EXPECT_FALSE(passes(kFloat32, 2e-5));
  EXPECT_TRUE(passes(kComplexDouble, 1e-7));
  EXPECT_FALSE(passes(kComplexDouble, 3e-7));
  EXPECT_TRUE(passes(kBFloat16, 1e-2));
  EXPECT_FALSE(passes(kFloat16, 1e-2));
  EXPECT_ERROR(assert_close(tensor(1'000'000'000), tensor(1'000'000'001)), "difference of 1");
  EXPECT_NO_THROW(assert_close(tensor(kNan), tensor(kNan), nullopt, nullopt, true));
}

}  // namespace
}  // namespace spoolgrad
