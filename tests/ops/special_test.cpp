// The special functions where they are hard: tails, poles, roots and huge arguments. The expected
// numbers are mpmath's, at 40 digits.
#include <cmath>
#include <limits>
#include <vector>

#include "tests/ops/on_each_device.h"

namespace spoolgrad {
namespace {

TEST_ON_EACH_DEVICE(SpecialFunctions);

constexpr double kEndless = std::numeric_limits<double>::infinity();

// Each element is within a relative error, however small it is. So 0 and infinities are exact.
void expect_digits(const Tensor& actual, const std::vector<double>& expected,
                   double error = 1e-14) {
  const Tensor found = actual.detach().to(kCPU, kFloat64);
  ASSERT_EQ(found.numel(), std::ssize(expected));
  for (int64_t i = 0; i < found.numel(); ++i) {
    const auto value = found[i].item<double>();
    if (value != expected[i]) {
      EXPECT_NEAR(value / expected[i], 1, error) << "element " << i << " is " << value;
    }
  }
}

template <class Function>
Tensor curvature_of(const Tensor& x, const Function& function) {
  const Tensor input = x.detach().requires_grad_();
  const Tensor first = autograd::grad({function(input).sum()}, {input}, {}, true, true)[0];
  return autograd::grad({first.sum()}, {input})[0];
}

TEST_P(SpecialFunctions, DigammaKeepsItsDigitsAtItsRootAndBesideItsPoles) {
  expect_digits(
      numbers({1e-300, 1.4616321449683622, -2.5, -1000.25, -1e-9, 1e15}, kFloat64).digamma(),
      {-1e300, -9.2412655217294275e-17, 1.1031566406452432, 10.050097693066706, 999999999.42278427,
       34.538776394910685});
}

TEST_P(SpecialFunctions, PolygammaHoldsForAnyOrderAndSign) {
  const Tensor x = numbers({1e-100, 7, -2.5, -1000.25, 1e15}, kFloat64);
  const std::vector<double> trigamma = {1e200, 0.15354517795933755, 9.5392466449891238,
                                        19.738209551699785, 1.0000000000000005e-15};
  expect_digits(x.polygamma(1), trigamma);
  expect_digits(curvature_of(x, spoolgrad::lgamma), trigamma);
  expect_digits(numbers({-3.25}, kFloat64).polygamma(5), {492231.23733572134});
  expect_digits(numbers({150}, kFloat64).polygamma(200), {-4.3209480046542491e-63}, 1e-12);
  expect_digits(numbers({-2.3, -2.7, -149.5}, kFloat64).polygamma(200),
                {kEndless, -kEndless, numbers({150.5}, kFloat64).polygamma(200).item<double>()});
  expect_digits(numbers({0, -3, kEndless}, kFloat32).polygamma(1), {kEndless, kEndless, 0});
}

TEST_P(SpecialFunctions, TheErrorFunctionsReachTheirTails) {
  expect_digits(
      numbers({1e-300, 0.3, -0.9, 1 - 0x1p-53}, kFloat64).erfinv(),
      {8.8622692545275804e-301, 0.27246271472675435, -1.1630871536766742, 5.8635847487551679});
  expect_digits(numbers({26}, kFloat64).erfc(), {5.6631924088561428e-296});
  const Tensor quantile = special::ndtri(numbers({1e-300}, kFloat64));
  expect_digits(quantile, {-37.047096299361199});
  expect_digits(special::ndtr(quantile), {1e-300}, 1e-12);

  const Tensor x = numbers({-1e4, -30, 15}, kFloat64);
  expect_digits(special::log_ndtr(x),
                {-50000010.129278915, -454.3212439563432, -3.6709661993127509e-51});
  expect_digits(slope(x, special::log_ndtr),
                {10000.000099999998, 30.033259667433677, 5.5307095498444162e-50});
  expect_digits(curvature_of(x, special::log_ndtr),
                {-0.9999999900000006, -0.99889622848810991, -8.2960643247666242e-49});
}

TEST_P(SpecialFunctions, SincIsSmoothAtZeroAndExactAtWholeNumbers) {
  const Tensor x = numbers({0, 1e-9, 1e9 + 0.5}, kFloat64);
  expect_digits(x.sinc(), {1, 1, 3.1830988602463573e-10});
  expect_digits(slope(x, spoolgrad::sinc), {0, -3.2898681336964531e-9, -3.1830988586548079e-19});
  expect_digits(curvature_of(x, spoolgrad::sinc),
                {-3.2898681336964529, -3.2898681336964529, -3.1415926520189969e-9});
  expect_digits(numbers({1, -2, 3e38, kEndless}, kFloat32).sinc(), {0, 0, 0, 0});
}

TEST_P(SpecialFunctions, NothingOverflowsBeforeTheResultDoes) {
  const Tensor huge = numbers({3e200}, kFloat64);
  expect_digits(slope(huge, spoolgrad::asinh), {1 / 3e200});
  expect_digits(slope(huge, spoolgrad::acosh), {1 / 3e200});
  expect_digits(slope(huge, FUNCTION_OF_X(x.hypot(huge / 0.75))), {0.6});
  expect_digits(numbers({713}, kFloat64).i0(), {6.7051282636709967e307});
  expect_digits(special::i1(numbers({-30}, kFloat64)), {-768532038938.957});
  expect_digits(numbers({0x1p-1070, 0, 1}, kFloat64).ldexp(numbers({2000, 1e9, -1e18}, kInt64)),
                {0x1p930, 0, 0}, 0);
}

TEST_P(SpecialFunctions, WholePowersOfTwoAreExact) {
  for (const auto& [dtype, low, high] :
       {std::tuple(kFloat32, -149, 128), {kFloat64, -1074, 1024}}) {
    std::vector<double> powers;
    for (int k = low; k < high; ++k) powers.push_back(std::ldexp(1.0, k));
    expect_digits(arange(low, high, in(dtype)).exp2(), powers, 0);
  }
}

TEST_P(SpecialFunctions, LogitKeepsItsDigitsNearAHalf) {
  expect_digits(numbers({0.5 + 0x1p-40, 0.5 - 0x1p-54}, kFloat64).logit(), {0x1p-38, -0x1p-52});
}

TEST_P(SpecialFunctions, GradientsAreFiniteWhereTheResultIsAConvention) {
  const autograd::DetectAnomalyGuard guard;
  const Tensor zero = numbers({0}, kFloat32), logs = numbers({-kEndless, 0}, kFloat32);
  expect_digits(slope(zero, FUNCTION_OF_X(xlogy(x, x))), {0});
  expect_digits(slope(zero - 1, FUNCTION_OF_X(special::xlog1py(0, x))), {0});
  expect_digits(slope(zero, FUNCTION_OF_X(hypot(x, x))), {0});
  expect_digits(slope(logs, FUNCTION_OF_X(logaddexp(x, logs[0]))), {0.5, 1});
}

TEST_P(SpecialFunctions, FmaxAndFminShareATiesGradientAndGiveNanNone) {
  const Tensor mine = numbers({1, NAN, 2, 3}, kFloat32), other = numbers({1, 0, NAN, 4}, kFloat32);
  expect_digits(slope(mine, FUNCTION_OF_X(fmax(x, other))), {0.5, 0, 1, 0});
  expect_digits(slope(mine, FUNCTION_OF_X(fmin(other, x))), {0.5, 0, 1, 1});
  expect_digits(fmax(scalar_tensor(2), mine), {2, 2, 2, 3});
}

TEST_P(SpecialFunctions, SixteenBitResultsAreRoundedOnce) {
  for (const ScalarType dtype : {kFloat16, kBFloat16}) {
    const Tensor x = numbers({0.1, 0.6, 0.97}, dtype), wide = x.to(kFloat32);
    EXPECT_SAME_BITS(x.lgamma(), wide.lgamma().to(dtype));
    EXPECT_SAME_BITS(x.clone().logit_(0.05), wide.logit(0.05).to(dtype));
    EXPECT_SAME_BITS(xlogy(x, 1e-9), xlogy(wide, 1e-9).to(dtype));
    EXPECT_SAME_BITS(hypot(x, x), hypot(wide, wide).to(dtype));
    EXPECT_SAME_BITS(slope(x, spoolgrad::erfinv), slope(wide, spoolgrad::erfinv).to(dtype));
  }
}

TEST_P(SpecialFunctions, ArgumentsMayOverlapOrBeNumbersOnTheCpu) {
  const Tensor x = numbers({2, 3}, kFloat64);
  EXPECT_CLOSE(slope(x,
                     [](const Tensor& leaf) {
                       const Tensor both = leaf.clone();
                       return both.xlogy_(both);
                     }),
               x.log() + 1);
  // The rows have no element in common, but they have one version.
  const auto by_other_row = [](const Tensor& leaf) {
    const Tensor rows = stack({leaf, leaf});
    return rows[0].xlogy_(rows[1]);
  };
  EXPECT_CLOSE(slope(x, by_other_row), x.log() + 1);
  EXPECT_CLOSE(logaddexp(scalar_tensor(1), x), (x.exp() + std::exp(1.0)).log());
}

TEST_P(SpecialFunctions, ErrorsNameWhatWasCalled) {
  const Tensor x = ones({2}, in(kFloat32)), whole = ones({2}, in(kInt64));
  EXPECT_ERROR(lgamma(Tensor()), "lgamma");
  EXPECT_ERROR(digamma(x.to(kComplexFloat)), "digamma", "real()");
  EXPECT_ERROR(hypot(x, ones({3}, in(kFloat32))), "hypot", "[3]");
  EXPECT_ERROR(x.xlogy_(ones({3, 2}, in(kFloat32))), "xlogy_", "[3, 2]");
  EXPECT_ERROR(x.clone().requires_grad_().hypot_(x), "hypot_", "leaf");
  EXPECT_ERROR(x.hypot_(Tensor()), "hypot_", "undefined");
  EXPECT_ERROR(whole.erfc_(), "erfc_", "int64");
  EXPECT_ERROR(x.float_power_(2), "float_power_", "float64");
  EXPECT_ERROR(polar(x, x.to(kFloat64)), "polar", "convert both");
  EXPECT_ERROR(x.polygamma(-1), "polygamma", "-1");
  if (!GetParam()) return;
  EXPECT_ERROR(fmax(x, x.cpu()), "fmax", "cpu");
}

}  // namespace
}  // namespace spoolgrad
