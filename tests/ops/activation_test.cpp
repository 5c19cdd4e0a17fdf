#include <spoolgrad/spoolgrad.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>
#include <string>

#include "tests/support/expect.h"

namespace spoolgrad {
namespace {

using Exact = long double (*)(long double);

// The largest error over [low, high], in units of the last place of the exact result.
template <class T>
double worst_ulp(Tensor (*function)(const Tensor&), Exact exact, double low, double high) {
  const Tensor x = linspace(low, high, 20'011, detail::dtype_of<T>());
  const std::vector<T> inputs = x.to_vector<T>();
  const std::vector<T> results = function(x).template to_vector<T>();
  double worst = 0;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const long double wanted = exact(inputs[i]);
    const T size = std::abs(static_cast<T>(wanted));
    const T spacing = std::nextafter(size, std::numeric_limits<T>::infinity()) - size;
    const auto error = static_cast<double>(std::abs(results[i] - wanted) / spacing);
    if (std::isnan(error)) return error;
    worst = std::max(worst, error);
  }
  return worst;
}

template <class T>
class Activation : public testing::Test {};
using Floats = testing::Types<float, double>;
TYPED_TEST_SUITE(Activation, Floats, );

TYPED_TEST(Activation, GeluKeepsItsDigitsInTheTail) {
  const auto ours = [](const Tensor& x) { return gelu(x); };
  const Exact exact = [](long double x) {
    // The second factor mends what the rounding of z does to erfc in the tail.
    const long double z = -x / std::sqrt(2.0L);
    const long double excess = std::fma(z, z, -x * x / 2) - std::fma(x, x, -x * x) / 2;
    return x * std::erfc(z) / 2 * (z > 1 ? 1 + excess : 1);
  };
  EXPECT_LE(worst_ulp<TypeParam>(ours, exact, -1, 8), 4);
  // The last digits need fused multiply-adds, and a reference that is wider than the result.
  const bool fuses = build_info().find("SSE2") == std::string::npos &&
                     build_info().find("WebAssembly") == std::string::npos &&
                     build_info().find("AVX (") == std::string::npos;
  const bool is_wider =
      std::numeric_limits<long double>::digits > std::numeric_limits<TypeParam>::digits;
  const double end = sizeof(TypeParam) == 4 ? -12.5 : -37;
  EXPECT_LE(worst_ulp<TypeParam>(ours, exact, end, -1), fuses && is_wider ? 5 : end * end * 2);
}

TYPED_TEST(Activation, TanhGeluDoesNotCancelInTheTail) {
  const auto ours = [](const Tensor& x) { return gelu(x, "tanh"); };
  const Exact exact = [](long double x) {
    const long double slope = std::sqrt(8 / std::numbers::pi_v<long double>);
    return x / (1 + std::exp(-slope * (x + 0.044715L * x * x * x)));
  };
  EXPECT_LE(worst_ulp<TypeParam>(ours, exact, -0.5, 8), 4);
  // exp magnifies the rounding of its argument, which is -49 at the far end.
  EXPECT_LE(worst_ulp<TypeParam>(ours, exact, -8, -0.5), 200);
}

TYPED_TEST(Activation, TheOthersAreWithinFourUlp) {
  const auto plain_elu = [](const Tensor& x) { return elu(x); };
  const auto plain_softplus = [](const Tensor& x) { return softplus(x, 1, 100); };
  const Exact exact_silu = [](long double x) { return x / (1 + std::exp(-x)); };
  const Exact exact_elu = [](long double x) { return x > 0 ? x : std::expm1(x); };
  const Exact exact_softplus = [](long double x) { return std::log1p(std::exp(x)); };
  for (const double range : {1e-3, 3.0, 80.0}) {
    EXPECT_LE(worst_ulp<TypeParam>(silu, exact_silu, -range, range), 4) << range;
    EXPECT_LE(worst_ulp<TypeParam>(plain_elu, exact_elu, -range, range), 4) << range;
    EXPECT_LE(worst_ulp<TypeParam>(plain_softplus, exact_softplus, -range, range), 4) << range;
  }
}

TEST(Activations, HugeInputsGiveTheLimitsAndTheirSlopes) {
  const Tensor x = tensor({-3e38F, -1e20F, 1e20F, 3e38F}).requires_grad_();
  for (const Tensor& y : {gelu(x), gelu(x, "tanh"), silu(x), elu(x, 0), softplus(x)}) {
    EXPECT_TRUE(equal(y, x.relu())) << y;
    for (const bool create_graph : {false, true}) {
      const Tensor slopes = autograd::grad({y}, {x}, {ones({4})}, true, create_graph)[0];
      EXPECT_TRUE(equal(slopes, tensor({0.0F, 0.0F, 1.0F, 1.0F}))) << slopes;
    }
  }
}

TEST(Activations, NanStaysNan) {
  const Tensor x = full({1}, std::nan(""));
  for (const Tensor& y : {gelu(x), gelu(x, "tanh"), silu(x), elu(x), softplus(x), leaky_relu(x)}) {
    EXPECT_TRUE(y.isnan().item<bool>());
  }
}

// A gradient penalty differentiates the gradient of a network that may have no other curvature.
TEST(Activations, LeakyReluHasASecondDerivativeOfZero) {
  const Tensor x = tensor({-1.0F, 2.0F}).requires_grad_();
  const Tensor slopes = autograd::grad({leaky_relu(x).sum()}, {x}, {}, true, true)[0];
  EXPECT_TRUE(equal(autograd::grad({slopes.sum()}, {x})[0], zeros({2})));
}

TEST(Dropout, KeepsTheExpectedShareAndTheMean) {
  manual_seed(1);
  for (const ScalarType dtype : {kFloat32, kBFloat16}) {
    const Tensor y = dropout(ones({40'000}, dtype), 0.2, true);
    EXPECT_EQ(y.dtype(), dtype);
    EXPECT_NEAR(y.eq(0).sum().item<double>(), 8'000, 300);
    EXPECT_EQ(y.max().item<double>(), 1.25);
  }
}

TEST(Dropout, DrawsNothingUnlessThereIsAChoice) {
  manual_seed(1);
  const Tensor expected = rand({3});
  manual_seed(1);
  Tensor leaf = ones({5}).requires_grad_();
  EXPECT_TRUE(dropout(leaf, 0.5, false).is_same(leaf));
  EXPECT_TRUE(dropout(leaf, 0, true).is_same(leaf));
  EXPECT_TRUE(equal(dropout(leaf, 1, true), zeros({5})));
  EXPECT_ERROR(dropout_(leaf, 0.5, true), "dropout", "leaf");
  EXPECT_ERROR(dropout(leaf, std::nan(""), true), "dropout", "[0, 1]");
  EXPECT_ERROR(feature_dropout(leaf, 0.5, true), "feature_dropout", "[5]");
  EXPECT_SAME_BITS(rand({3}), expected);
}

}  // namespace
}  // namespace spoolgrad
