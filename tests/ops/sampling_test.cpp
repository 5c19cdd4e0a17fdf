// The rarer random numbers have the right distributions, on a GPU too, where no row can say so.
#include <cmath>

#include "tests/ops/on_each_device.h"

namespace spoolgrad {
namespace {

TEST_ON_EACH_DEVICE(Sampling);

constexpr int64_t kSamplingDraws = 4000;

// Within five standard errors.
void expect_mean_of_draws(const Tensor& draws, double expected) {
  const Tensor wide = draws.to(kFloat64);
  EXPECT_NEAR(wide.mean().item<double>(), expected,
              5 * wide.std().item<double>() / std::sqrt(kSamplingDraws));
}

TEST_P(Sampling, PoissonCountsHaveTheirRateAsMeanAndVariance) {
  for (const double rate : {0.0, 0.3, 9.0, 10.0, 2500.0, 1e18}) {
    SCOPED_TRACE(rate);
    const Tensor counts = poisson(full({kSamplingDraws}, rate, in(kFloat64)));
    EXPECT_TRUE(counts.equal(counts.round().abs()));
    expect_mean_of_draws(counts - rate, 0);
    expect_mean_of_draws((counts - rate).square(), rate);
  }
  const Tensor huge = numbers({1e300}, kFloat64);
  EXPECT_CLOSE(poisson(huge), huge);
}

TEST_P(Sampling, GammaDrawsAndTheirGradientsHaveTheRightMeans) {
  for (const double shape : {0.05, 0.9, 4.0, 300.0, 1e7}) {
    SCOPED_TRACE(shape);
    const Tensor shapes = full({kSamplingDraws}, shape, in(kFloat64)).requires_grad_();
    const Tensor draws = _standard_gamma(shapes);
    expect_mean_of_draws(draws, shape);
    expect_mean_of_draws((draws - shape).square(), shape);
    draws.sum().backward();
    expect_mean_of_draws(shapes.grad(), 1);
  }
}

// The gradients are mpmath's, for the draws of seed 0.
TEST(StandardGamma, HasTheImplicitGradientAndNoSecond) {
  const Tensor shapes = tensor({0.05, 0.7, 1.0, 2.5, 30.0, 2e4}, kFloat64).requires_grad_();
  const Tensor draws = _standard_gamma(shapes, make_generator(0));
  const Tensor first = autograd::grad({draws.sum()}, {shapes}, {}, true, true)[0];
  const Tensor expected = tensor(
      {2.3578064717e-28, 0.39732296738, 1.20473437325, 1.28371706957, 0.94510860959, 1.00064360322},
      kFloat64);
  EXPECT_TRUE(allclose(first, expected, 1e-6, 0));
  EXPECT_ERROR(first.sum().backward(), "_standard_gamma", "second derivative");
}

TEST_P(Sampling, FillsHaveTheRightDistributions) {
  const Tensor x = empty({2, kSamplingDraws / 2}, in(kFloat32)).t();
  expect_mean_of_draws(x.exponential_(4), 0.25);
  expect_mean_of_draws(x.log_normal_(1, 0.5), std::exp(1.125));
  expect_mean_of_draws((x.cauchy_(3, 2) - 3).abs() < 2, 0.5);
  expect_mean_of_draws(x.to(kInt32).geometric_(0.1), 10);
}

TEST_P(Sampling, AGeneratorRepeatsItsDrawsAndMovesOn) {
  const Tensor rates = full({50}, 20, in(kFloat16));
  const Generator generator = make_generator(3, rates.device());
  const Tensor first = poisson(rates, generator);
  EXPECT_SAME_BITS(poisson(rates, make_generator(3, rates.device())), first);
  EXPECT_FALSE(poisson(rates, generator).equal(first));
}

TEST_P(Sampling, BadParametersAreRefusedBeforeAnythingIsWritten) {
  const Tensor x = ones({40}, in(kFloat32)), bytes = ones({40}, in(kUInt8));
  EXPECT_ERROR(x.exponential_(-2), "exponential_", "-2");
  EXPECT_ERROR(x.cauchy_(0, 0), "cauchy_", "sigma");
  EXPECT_ERROR(x.log_normal_(0, NAN), "log_normal_", "std");
  EXPECT_ERROR(x.geometric_(1), "geometric_", "(0, 1)");
  EXPECT_ERROR(bytes.geometric_(1e-4).cpu(), "geometric_", "too large");
  EXPECT_ERROR(poisson(x / 0).cpu(), "poisson", "finite");
  EXPECT_ERROR(_standard_gamma(x - 1).cpu(), "_standard_gamma", "positive");
  EXPECT_TRUE((x == 1).all().item<bool>() && (bytes == 1).all().item<bool>());
}

}  // namespace
}  // namespace spoolgrad
