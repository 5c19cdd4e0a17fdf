#include <gtest/gtest.h>
#include <spoolgrad/spoolgrad.h>

#include <cmath>
#include <vector>

#include "tests/nn/no_host_access.h"
#include "tests/support/expect.h"

// The numbers are those of Python's torch.distributions after manual_seed(0).

namespace spoolgrad::distributions {
namespace {

Normal four_curves() { return {tensor({0.5F, -1.0F}), tensor({{2.0F}, {0.25F}})}; }

TEST(Normal, DrawsPythonsSamples) {
  const Normal normal = four_curves();
  EXPECT_CLOSE(normal.sample(), tensor({{3.58199215, -1.58685780}, {-0.04469734, -0.85789216}}));
  EXPECT_CLOSE(normal.sample({5})[4],
               tensor({{0.29538071, 0.58488798}, {0.42758307, -0.98687315}}));
  EXPECT_CLOSE(normal.rsample({2})[1],
               tensor({{-2.08087015, -2.58220530}, {0.49478012, -1.17962003}}));
  EXPECT_SAME_BITS(Normal(0, 1).sample({3}, make_generator(5)), randn({3}, make_generator(5)));
}

TEST(Normal, HasPythonsValues) {
  const Normal normal = four_curves();
  const Tensor value = tensor({1.0F, -1.5F});
  EXPECT_CLOSE(normal.log_prob(value), tensor({{-1.6433357}, {-1.5326442}}).expand({2, 2}));
  EXPECT_CLOSE(normal.entropy(), tensor({{2.1120858}, {0.03264415}}).expand({2, 2}));
  EXPECT_CLOSE(normal.cdf(value), tensor({{0.5987063, 0.40129367}, {0.97724986, 0.02275014}}));
  EXPECT_CLOSE(kl_divergence(normal, Normal(0, 1.5)),
               tensor({{0.15676242, 0.32342905}, {1.3612039, 1.5278707}}));
  EXPECT_CLOSE(normal.mean(), tensor({{0.5, -1.0}, {0.5, -1.0}}));
  EXPECT_CLOSE(normal.variance(), tensor({{4.0, 4.0}, {0.0625, 0.0625}}));
  EXPECT_EQ(Normal(0.1, ones({2}, kFloat64)).mean()[1].item<double>(), 0.1);
}

TEST(Normal, PassesGradientsThroughRsampleAlone) {
  const Tensor loc = zeros({3}, requires_grad());
  const Tensor scale = ones({3}, requires_grad());
  const Normal normal(loc, scale);
  EXPECT_FALSE(normal.sample().requires_grad());
  const Tensor drawn = normal.rsample({4});
  drawn.sum().backward();
  EXPECT_CLOSE(loc.grad(), full({3}, 4.0));
  EXPECT_CLOSE(scale.grad(), drawn.detach().sum(0));
}

TEST(Normal, RefusesBadParameters) {
  EXPECT_ERROR(Normal(0, tensor({1.0F, 0.0F})), "Normal: scale must be positive", "element 1");
  EXPECT_ERROR(Normal(0, NAN), "scale must be positive");
  EXPECT_ERROR(Normal(ones({2}), ones({3})), "Normal", "[2]", "[3]");
  EXPECT_ERROR(Normal(ones({2}, kInt64), 0.5), "int64");
  EXPECT_ERROR(Normal(Tensor(), ones({1})), "Normal", "undefined");
  EXPECT_ERROR(Normal(0, 1).sample({-1}), "sample", "-1");
}

Tensor six_samples(const Categorical& choice) {
  std::vector<Tensor> samples(6);
  for (Tensor& sample : samples) sample = choice.sample();
  return stack(samples, 1);
}

TEST(Categorical, FollowsPythonFromWeights) {
  const Categorical choice(tensor({{1.0F, 3.0F, 0.0F}, {2.0F, 1.0F, 1.0F}}));
  const Categorical other(tensor({1.0F, 1.0F, 2.0F}));
  EXPECT_SAME_BITS(six_samples(choice), tensor({{1, 1, 1, 1, 0, 1}, {1, 0, 2, 1, 2, 0}}));
  EXPECT_CLOSE(choice.probs(), tensor({{0.25, 0.75, 0.0}, {0.5, 0.25, 0.25}}));
  EXPECT_CLOSE(choice.entropy(), tensor({0.56233513, 1.03972077}));
  EXPECT_CLOSE(choice.log_prob(tensor({{1}, {2}})),
               tensor({{-0.28768206, -1.38629436}, {-INFINITY, -1.38629436}}));
  EXPECT_CLOSE(kl_divergence(choice, other), tensor({0.82395923, 0.1732868}));
  EXPECT_CLOSE(kl_divergence(other, choice), tensor({INFINITY, 0.1732868F}));
}

TEST(Categorical, FollowsPythonFromLogits) {
  const auto choice =
      Categorical::from_logits(tensor({{0.5F, -1.0F, -INFINITY}, {2.0F, 1.0F, 3.0F}}));
  const Categorical other(tensor({1.0F, 1.0F, 2.0F}));
  EXPECT_SAME_BITS(six_samples(choice), tensor({{0, 0, 0, 0, 0, 0}, {2, 2, 2, 2, 2, 0}}));
  EXPECT_SAME_BITS(choice.mode(), tensor({0, 2}));
  EXPECT_CLOSE(choice.entropy(), tensor({0.47505158, 0.83239549}));
  EXPECT_CLOSE(choice.log_prob(tensor({{1.0F}, {2.0F}})),
               tensor({{-1.7014134F, -2.4076059F}, {-INFINITY, -0.40760589F}}));
  EXPECT_CLOSE(kl_divergence(choice, other), tensor({0.91124266, 0.09278896}));
  EXPECT_CLOSE(kl_divergence(other, choice), tensor({INFINITY, 0.11788511F}));
}

TEST(Categorical, DrawsManySamplesInProportion) {
  const Categorical choice(tensor({{1.0F, 3.0F}, {1.0F, 0.0F}, {0.0F, 1.0F}}));
  const Tensor samples = choice.sample({40, 100});
  EXPECT_EQ(str(samples.sizes()), "[40, 100, 3]");
  EXPECT_TRUE(allclose(samples.to(kFloat32).mean({0, 1}), tensor({0.75F, 0.0F, 1.0F}), 0.05, 0));
  EXPECT_EQ(str(choice.sample({0}).sizes()), "[0, 3]");
  EXPECT_EQ(Categorical(ones({2})).sample().dim(), 0);
}

TEST(Categorical, ARuledOutChoiceLeavesGradientsFinite) {
  const auto gradient_for = [](const Tensor& logits) {
    const auto choice = Categorical::from_logits(logits.requires_grad_());
    const auto other = Categorical::from_logits(logits.detach() * 2);
    (choice.entropy() + choice.log_prob(tensor(1)) + kl_divergence(choice, other)).backward();
    return logits.grad();
  };
  EXPECT_CLOSE(gradient_for(tensor({0.5F, -1.0F, -INFINITY})),
               cat({gradient_for(tensor({0.5F, -1.0F})), zeros({1})}));
}

TEST(Categorical, RefusesBadParametersAndChoices) {
  EXPECT_ERROR(Categorical(tensor({2.0F, -1.0F})), "Categorical", "use from_logits", "element 1");
  EXPECT_ERROR(Categorical(zeros({2})), "positive sum");
  EXPECT_ERROR(Categorical(tensor({1, 2})), "int64");
  EXPECT_ERROR(Categorical::from_logits(ones({2, 0})), "logits", "[2, 0]");
  const Categorical choice(ones({2, 3}));
  EXPECT_ERROR(choice.log_prob(tensor({0, 3})), "3", "out of range");
  EXPECT_ERROR(choice.log_prob(tensor(-1)), "-1", "out of range");
  EXPECT_ERROR(choice.log_prob(tensor(0.5)), "whole number");
  EXPECT_ERROR(choice.log_prob(tensor({0, 1, 2})), "log_prob", "[3]", "[2]");
  EXPECT_ERROR(kl_divergence(choice, Categorical(ones({1}))), "number of choices");
}

TEST(Distributions, NeedNoReadByTheHost) {
  const Tensor values = ones({2, 3});
  const test::NoHostAccess observer;
  const Normal normal(values, values);
  const Categorical choice(values);
  EXPECT_EQ(normal.log_prob(normal.rsample()).numel(), 6);
  EXPECT_EQ(choice.log_prob(choice.sample()).numel(), 2);
}

}  // namespace
}  // namespace spoolgrad::distributions
