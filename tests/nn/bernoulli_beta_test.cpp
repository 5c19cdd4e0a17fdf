// The numbers are those of Python's torch.distributions after manual_seed(0).
#include <cmath>
#include <limits>

#include "tests/nn/no_host_access.h"
#include "tests/ops/on_each_device.h"

namespace spoolgrad::distributions {
namespace {

TEST_ON_EACH_DEVICE(BernoulliAndBeta);

constexpr double kCertainLogit = std::numeric_limits<double>::infinity();

TEST(Bernoulli, DrawsPythonsSamples) {
  EXPECT_SAME_BITS(Bernoulli(tensor({0.2F, 0.5F, 0.9F})).sample({3}),
                   tensor({{0, 0, 1}, {1, 1, 1}, {0, 0, 1}}, kFloat32));
  EXPECT_SAME_BITS(Bernoulli::from_logits(tensor({-1.0F, 0.5F, 3.0F})).sample({2}),
                   tensor({{0, 1, 1}, {1, 1, 1}}, kFloat32));
}

TEST_P(BernoulliAndBeta, BernoulliHasPythonsValues) {
  const auto floats = [](const std::vector<double>& values) { return numbers(values, kFloat32); };
  const Bernoulli coins(floats({0.2, 0.5, 0.9}));
  EXPECT_CLOSE(coins.log_prob(floats({1, 0}).view({2, 1})).flatten(),
               floats({-1.6094379, -0.6931472, -0.1053605, -0.2231436, -0.6931472, -2.3025849}));
  EXPECT_CLOSE(coins.entropy(), floats({0.50040245, 0.69314718, 0.32508302}));
  EXPECT_CLOSE(coins.logits(), floats({-1.38629436, 0, 2.19722438}));
  EXPECT_CLOSE(coins.variance(), floats({0.16, 0.25, 0.09}));
  EXPECT_CLOSE(coins.mode(), floats({0, NAN, 1}));
  EXPECT_CLOSE(slope(floats({1, 0, 0}), FUNCTION_OF_X(coins.log_prob(x))), coins.logits());
  const Bernoulli others = Bernoulli::from_logits(floats({-1, 0.5, 3}));
  EXPECT_CLOSE(others.log_prob(floats({1, 0, 0}).to(kBool)),
               floats({-1.31326175, -0.97407699, -3.04858732}));
  EXPECT_CLOSE(others.entropy(), floats({0.58220315, 0.66284728, 0.19086495}));
  EXPECT_CLOSE(kl_divergence(coins, others), floats({0.01285925, 0.0309298, 0.0235044}));
}

TEST_P(BernoulliAndBeta, CertainOutcomesGiveNoNan) {
  const Tensor outcomes = numbers({0, 1}, kFloat32);
  const Tensor probs = outcomes.clone().requires_grad_();
  const Tensor logits = numbers({-kCertainLogit, kCertainLogit}, kFloat32).requires_grad_();
  const Bernoulli fair(full({}, 0.5, in(kFloat32)));
  for (const Bernoulli& coins : {Bernoulli(probs), Bernoulli::from_logits(logits)}) {
    EXPECT_CLOSE(coins.sample(), outcomes);
    EXPECT_CLOSE(coins.logits(), logits);
    EXPECT_CLOSE(coins.log_prob(1 - outcomes), -logits.abs());
    EXPECT_CLOSE(kl_divergence(fair, coins), logits.abs());
    const Tensor zeros = coins.log_prob(outcomes) + coins.entropy() + kl_divergence(coins, coins);
    EXPECT_CLOSE(zeros, zeros_like(outcomes));
    zeros.sum().backward();
  }
  EXPECT_TRUE(cat({probs.grad(), logits.grad()}).isfinite().all().item<bool>());
}

TEST(Beta, DrawsPythonsSamples) {
  const Beta beta(tensor({0.5F, 2.0F, 30.0F}), tensor({0.7F, 3.0F, 1.0F}));
  EXPECT_CLOSE(beta.sample({2}), tensor({{0.00750464, 0.34377307, 0.96978825},
                                         {0.22139148, 0.27351263, 0.92972022}}));
  EXPECT_CLOSE(beta.rsample(), tensor({0.02658081, 0.04005339, 0.99480253}));
}

TEST_P(BernoulliAndBeta, BetaHasPythonsValues) {
  const auto floats = [](const std::vector<double>& values) { return numbers(values, kFloat32); };
  const Beta beta(floats({0.5, 2, 30}), floats({0.7, 3, 1}));
  EXPECT_CLOSE(beta.log_prob(floats({0.1, 0.5, 0.99})),
               floats({0.26429439, 0.40546513, 3.1097380}));
  EXPECT_CLOSE(beta.entropy(), floats({-0.19792402, -0.2349062, -2.43453217}));
  EXPECT_CLOSE(beta.mean(), floats({0.41666666, 0.4, 0.96774191}));
  EXPECT_CLOSE(beta.variance(), floats({0.11047979, 0.04, 0.00097555}));
  EXPECT_CLOSE(beta.mode(), floats({1, 0.33333334, 1}));
  EXPECT_CLOSE(kl_divergence(beta, Beta(floats({2}), 2)),
               floats({1.01161838, 0.10981369, 4.67110443}));
}

TEST_P(BernoulliAndBeta, BetaHoldsAtTheEndsAndAtLargeConcentrations) {
  const Tensor one = numbers({1}, kFloat32);
  EXPECT_CLOSE(Beta(one, 1).log_prob(numbers({0, 1}, kFloat32)), zeros({2}, in(kFloat32)));
  EXPECT_CLOSE(Beta(numbers({0.5, 1}, kFloat32), 1).mode(), numbers({0, NAN}, kFloat32));
  // It is then nearly normal.
  const Beta narrow(one * 1e7, 1e7);
  const Normal normal(narrow.mean(), narrow.stddev());
  EXPECT_CLOSE(narrow.entropy(), normal.entropy());
  EXPECT_CLOSE(narrow.log_prob(one / 2), normal.log_prob(one / 2));
}

TEST_P(BernoulliAndBeta, BetasDrawsAndGradientsHaveTheRightMeans) {
  constexpr int64_t kDraws = 4000;
  const auto expect_mean = [](const Tensor& values, const Tensor& expected) {
    const Tensor wide = values.to(kFloat64);
    EXPECT_NEAR(wide.mean().item<double>(), expected[0].item<double>(),
                5 * wide.std().item<double>() / std::sqrt(kDraws));
  };
  for (const double size : {1e-4, 0.3, 5.0, 1e5}) {
    SCOPED_TRACE(size);
    const Tensor a = full({kDraws}, size, in(kFloat32)).requires_grad_();
    const Tensor b = full({kDraws}, 3 * size, in(kFloat32)).requires_grad_();
    const Beta beta(a, b);
    const Tensor x = beta.rsample();
    EXPECT_TRUE(beta.log_prob(x).isfinite().all().item<bool>());
    expect_mean(x, beta.mean());
    expect_mean((x - 0.25).square(), beta.variance());
    // The mean of log x is digamma(a) - digamma(a + b), whether or not x underflows.
    x.log().sum().backward();
    const Tensor whole = (a + b).polygamma(1);
    expect_mean(a.grad(), a.polygamma(1) - whole);
    expect_mean(b.grad(), -whole);
    EXPECT_FALSE(beta.sample().requires_grad());
  }
}

TEST_P(BernoulliAndBeta, SamplesHaveTheRightShapeAndDtype) {
  const Tensor small = full({3}, 0.01, in(kBFloat16));
  const Tensor x = Beta(small, small.view({3, 1})).sample({4});
  EXPECT_EQ(x.sizes(), IntArrayRef({4, 3, 3}));
  EXPECT_EQ(x.dtype(), kBFloat16);
  EXPECT_TRUE(((x > 0) & (x < 1)).all().item<bool>());
  EXPECT_EQ(Beta(2, 3).sample().dim(), 0);
  EXPECT_EQ(Beta(small, 1).rsample({0}).sizes(), IntArrayRef({0, 3}));
  EXPECT_EQ(Bernoulli(small).sample({2}).dtype(), kBFloat16);
  EXPECT_EQ(Bernoulli(0.5).sample({0, 2}).sizes(), IntArrayRef({0, 2}));
}

TEST_P(BernoulliAndBeta, AReplayedStepDrawsWhatAPlainOneDoes) {
  const auto step = [](const Tensor& values) {
    const Tensor p = values.detach().requires_grad_();
    const Beta beta(p, 2);
    const Bernoulli coins(p);
    const Tensor drawn = beta.log_prob(beta.rsample({3}));
    const Tensor loss = (drawn + coins.log_prob(coins.sample())).sum();
    return autograd::grad({loss}, {p})[0];
  };
  const auto captured = capture_static(step, {.first_checks = 0});
  const Tensor p = numbers({0.2, 0.6}, kFloat32);
  for (int seed = 0; seed < 4; ++seed) {
    manual_seed(seed);
    const Tensor replayed = captured(p);
    manual_seed(seed);
    EXPECT_SAME_BITS(replayed, step(p));
  }
  EXPECT_GT(captured.replays(), 0);
}

TEST(Beta, AndBernoulliReadNothingOnTheHostAndTripNoGuard) {
  const Tensor p = tensor({0.001F, 0.6F}).requires_grad_();
  const auto step = [&] {
    const Beta beta(p, 0.5);
    const Bernoulli coins(p);
    (beta.log_prob(beta.rsample({3})) + beta.entropy() + coins.log_prob(coins.sample()) +
     coins.entropy())
        .sum()
        .backward();
  };
  {
    const test::NoHostAccess no_host_access;
    step();
  }
  const autograd::DetectAnomalyGuard guard;
  EXPECT_NO_THROW(step());
}

TEST(Beta, AndBernoulliRefuseBadArguments) {
  EXPECT_ERROR(Bernoulli{1.5}, "Bernoulli", "from_logits");
  EXPECT_ERROR(Bernoulli{tensor({1})}, "Bernoulli", "int64");
  EXPECT_ERROR(Bernoulli::from_logits(full({}, NAN)), "Bernoulli", "NaN");
  EXPECT_ERROR(Bernoulli(0.5).log_prob(tensor({0.5})), "Bernoulli::log_prob", "0 or 1");
  EXPECT_ERROR(Beta(0.0, 1.0), "Beta", "positive");
  EXPECT_ERROR(Beta(ones({2}), ones({3})), "Beta", "[3]");
  EXPECT_ERROR(Beta(1, 1).log_prob(tensor({1.5})), "Beta::log_prob", "[0, 1]");
}

}  // namespace
}  // namespace spoolgrad::distributions
