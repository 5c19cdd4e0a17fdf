#include <spoolgrad/ops/creation.h>
#include <spoolgrad/ops/operators.h>
#include <spoolgrad/ops/random.h>

#include <cmath>
#include <complex>
#include <cstdint>
#include <random>
#include <thread>
#include <vector>

#include "core/src/launch.h"
#include "tests/support/expect.h"
#include "tests/support/special_values.h"
#include "tests/support/system.h"

namespace spoolgrad {
namespace {

/// The expected values are PyTorch's after manual_seed(0). So is the number that comes next, which
/// shows that as much of the stream was used.
class Seeded : public ::testing::Test {
 protected:
  void SetUp() override { manual_seed(0); }

  static void expect_next(int64_t next) {
    EXPECT_EQ(randint(1000000, {1}).item<int64_t>(), next);
    manual_seed(0);
  }
};

TEST_F(Seeded, UniformNumbersMatchPyTorchToTheBit) {
  EXPECT_SAME_BITS(rand({3}),
                   tensor({0.49625658988952637, 0.7682217955589294, 0.0884774327278137}));
  expect_next(93760);
  EXPECT_SAME_BITS(rand({2}, kFloat64), tensor({0.9700530018065531, 0.707819864399788}, kFloat64));
  expect_next(848963);
  EXPECT_SAME_BITS(empty({3}).uniform_(-0.3, 0.9),
                   tensor({0.29550790786743164, 0.6218661665916443, -0.1938270926475525}));
  expect_next(93760);
}

TEST_F(Seeded, NormalNumbersMatchPyTorch) {
  EXPECT_CLOSE(randn({3}), tensor({1.5409961, -0.2934289, -2.1787894}));
  expect_next(583497);
  EXPECT_CLOSE(randn({21}).index_select(0, tensor({0, 4, 5, 20})),
               tensor({-1.1258398, 0.84871036, -1.5550951, 0.61805665}));
  expect_next(801999);
  EXPECT_CLOSE(randn({1000}, kFloat64).slice(0, 0, 1000, 999),
               tensor({-2.310411800234176, -0.12738069868346158}, kFloat64));
  expect_next(208820);
  EXPECT_CLOSE(randn({2}, kComplexFloat),
               complex(tensor({1.0896488, -1.5406368}), tensor({-0.20748557, 0.4019416})));
  expect_next(583497);
}

TEST_F(Seeded, IntegersMatchPyTorch) {
  EXPECT_CLOSE(randint(-5, 1000, {4}), tensor({999, 334, 768, 490}));
  expect_next(848963);
  EXPECT_CLOSE(randint(1 << 28, {2}), tensor({130329135, 136432832}));
  expect_next(848963);
  EXPECT_CLOSE(randperm(10), tensor({4, 1, 7, 5, 3, 9, 0, 8, 6, 2}));
  expect_next(185683);
  EXPECT_CLOSE(empty({2}, kInt64).random_(), tensor({900450186894289455, 3969543146641149120}));
  expect_next(848963);
  EXPECT_CLOSE(empty({2}, kInt32).random_(), tensor({209652396, 398764591}, kInt32));
  expect_next(714933);
}

TEST_F(Seeded, CoinTossesMatchPyTorch) {
  EXPECT_CLOSE(empty({12}).bernoulli_(0.4), tensor({0, 0, 0, 0, 0, 0, 1, 1, 0, 1, 0, 1}, kFloat32));
  expect_next(732824);
  EXPECT_CLOSE(bernoulli(full({12}, 0.4)), tensor({0, 0, 1, 1, 1, 0, 0, 0, 0, 0, 1, 0}, kFloat32));
  expect_next(422756);
}

TEST_F(Seeded, WeightedChoicesMatchPyTorch) {
  const Tensor weights = arange(6.0);
  EXPECT_CLOSE(multinomial(weights.expand({8, 6}), 1).flatten(), tensor({4, 5, 5, 4, 5, 3, 5, 5}));
  expect_next(754446);
  EXPECT_CLOSE(multinomial(weights, 4), tensor({4, 2, 5, 3}));
  expect_next(422756);
  EXPECT_CLOSE(multinomial(weights, 8, true), tensor({5, 5, 4, 5, 4, 5, 2, 3}));
  expect_next(900056);
}

TEST_F(Seeded, UniformRoundsOnceOverManyBlocksOfTheStream) {
  std::mt19937 reference(0);
  for (const int64_t count : {1, 622, 2, 3000}) {
    for (const float value : empty({count}).uniform_(-0.3, 0.9).to_vector<float>()) {
      const float fraction = static_cast<float>(reference() % (1 << 24)) / (1 << 24);
      // In double, the product and the sum are exact.
      ASSERT_EQ(value, static_cast<float>(double{fraction} * (0.9F - -0.3F) + -0.3F));
    }
  }
}

TEST_F(Seeded, UniformNeverReachesItsOpenEnd) {
  EXPECT_LT(rand({5000}, kBFloat16).to(kFloat32).max().item<float>(), 1);
  EXPECT_SAME_BITS(empty({100}).uniform_(1, std::nextafter(1.0F, 2.0F)), ones({100}));
}

TEST_F(Seeded, AStridedTensorIsFilledInTheOrderOfItsMemory) {
  const Tensor expected = rand({3, 300});
  manual_seed(0);
  const Tensor base = zeros({3, 301, 2});
  base.select(2, 1).slice(1, 1).t().uniform_();
  EXPECT_SAME_BITS(base.select(2, 1).slice(1, 1), expected);
  EXPECT_EQ((base != 0).sum().item<int64_t>(), 900);
}

TEST_F(Seeded, TransposedParametersTakeTheirDrawsInTheOrderOfPyTorch) {
  const Tensor turned = ones({5, 9}).t();
  EXPECT_SAME_BITS(bernoulli(turned, 0.5), empty({9, 5}).bernoulli_(0.5, make_generator(0)));
  manual_seed(0);
  EXPECT_SAME_BITS(multinomial(turned, 1).flatten(),
                   rand({5, 9}, make_generator(0), kFloat64).argmin(0));
}

TEST_F(Seeded, NormalHasTheMeansAndDeviationsAskedFor) {
  const Tensor means = tensor({-5.0, 0.0, 20.0});
  const Tensor deviations = tensor({0.0, 1.0, 3.0});
  const Tensor x = normal(means.expand({40000, 3}), deviations);
  EXPECT_TRUE(x.mean(0).allclose(means, 0, 0.05));
  EXPECT_TRUE((x - means).square().mean(0).sqrt().allclose(deviations, 0.02));
}

TEST_F(Seeded, ParametersMayShareMemoryWithTheResult) {
  Tensor x = arange(20.0);
  const Tensor expected = normal(x, x);
  manual_seed(0);
  EXPECT_SAME_BITS(normal_out(x, x, x), expected);

  const Tensor upper = ones({40, 40}).triu();
  const Tensor p = upper.clone();
  EXPECT_SAME_BITS(p.bernoulli_(p.t()), upper.t());
}

TEST_F(Seeded, MultinomialFollowsTheWeightsAtAnyScale) {
  for (const double scale : {1e-320, 1.0, 4e307}) {
    const Tensor weights = tensor({0.0, scale, 0.0, 3 * scale, 0.0}, kFloat64);
    for (const Tensor& drawn :
         {multinomial(weights, 10000, true), multinomial(weights.expand({10000, 5}), 1)}) {
      const auto ones = (drawn == 1).sum().item<int64_t>();
      EXPECT_NEAR(ones, 2500, 200) << scale;
      EXPECT_EQ((drawn == 3).sum().item<int64_t>(), 10000 - ones) << scale;
    }
  }
}

TEST_F(Seeded, WhatIsOverwrittenGetsAZeroGradient) {
  const Tensor x = ones({4}, requires_grad());
  const Tensor y = x * 2;
  y.slice(0, 0, 1).uniform_();
  y[1].normal_();
  y[2].bernoulli_(x[3]);
  y.sum().backward();
  EXPECT_CLOSE(x.grad(), tensor({0.0, 0.0, 0.0, 2.0}));
  EXPECT_ERROR(x.uniform_(), "uniform_", "leaf");
}

TEST_F(Seeded, ParametersGetZeroGradients) {
  const Tensor p = full({3}, 0.5, requires_grad());
  (normal(p, p) + bernoulli(p)).sum().backward();
  EXPECT_CLOSE(p.grad(), zeros({3}));
  EXPECT_TRUE(randn({2}, requires_grad()).requires_grad());
  EXPECT_TRUE(randperm(2, dtype(kFloat32).requires_grad(true)).requires_grad());
}

TEST_F(Seeded, BadArgumentsChangeNeitherTheTensorNorTheStream) {
  const Tensor x = ones({2});
  const int64_t version = x._version();
  EXPECT_ERROR(x.uniform_(2, 1), "uniform_", "from (2)", "to (1)");
  EXPECT_ERROR(x.uniform_(0, kNan), "uniform_", "nan");
  EXPECT_ERROR(x.uniform_(-3e38, 3e38), "uniform_", "too wide", "float32");
  EXPECT_ERROR(x.normal_(0, -1), "normal_", "-1");
  EXPECT_ERROR(x.bernoulli_(1.5), "bernoulli_", "1.5");
  EXPECT_ERROR(x.bernoulli_(tensor({0.5, kNan})), "bernoulli", "position 1", "nan");
  EXPECT_ERROR(x.bernoulli_(ones({3})), "bernoulli_", "[3]", "[2]");
  EXPECT_ERROR(x.bernoulli_(Tensor()), "bernoulli_", "undefined");
  EXPECT_ERROR(x.random_(1 << 25), "random_", "float32", "16777216");
  EXPECT_ERROR(x.expand({2, 2}).normal_(), "normal_");
  EXPECT_ERROR(normal(x, -x), "normal", "-1");
  EXPECT_ERROR(normal(x, ones({3})), "normal", "[2]", "[3]");
  EXPECT_ERROR(rand({2}, kInt64), "rand", "int64");
  EXPECT_ERROR(randn({-2}), "randn", "[-2]");
  EXPECT_ERROR(randint(3, 3, {2}), "randint", "low (3)", "high (3)");
  EXPECT_ERROR(randint(257, {2}, kUInt8), "randint", "256", "uint8");
  EXPECT_ERROR(randint(2, {2}, requires_grad()), "randint", "cannot require grad");
  EXPECT_ERROR(randperm(-1), "randperm", "-1");
  EXPECT_ERROR(randperm(257, kUInt8), "randperm", "256", "uint8");
  EXPECT_ERROR(multinomial(x, 3), "multinomial", "3 of 2");
  EXPECT_ERROR(multinomial(x, 0), "multinomial", "positive");
  EXPECT_ERROR(multinomial(-x, 1), "multinomial", "-1");
  EXPECT_ERROR(multinomial(tensor({1.0, 0.0}), 2), "multinomial", "1 positive", "at least 2");
  EXPECT_ERROR(multinomial(zeros({2}), 2, true), "multinomial", "0 positive");
  EXPECT_CLOSE(x, ones({2}));
  EXPECT_EQ(x._version(), version);
  EXPECT_CLOSE(randperm(10), tensor({4, 1, 7, 5, 3, 9, 0, 8, 6, 2}));
}

TEST_F(Seeded, EmptyTensorsDrawNothing) {
  for (const Tensor& x : {rand({0}), randn({3, 0}), randint(5, {0}), randperm(0),
                          bernoulli(ones({0})), multinomial(ones({0, 3}), 2)}) {
    EXPECT_EQ(x.numel(), 0);
  }
  EXPECT_SAME_BITS(default_generator().get_state(), make_generator(0).get_state());
}

TEST_F(Seeded, AKernelCallThatRunsAgainDrawsFreshNumbers) {
  struct RunsTwice : detail::Observer {
    void on_launch(const detail::KernelCall& call) override {
      call.run();
      call.run();
    }
    void on_host_access(const char* operation, spoolgrad::detail::Storage* /*storage*/) override {
      ADD_FAILURE() << operation;
    }
  };
  const Tensor x = empty({3});
  {
    const RunsTwice observer;
    x.uniform_();
  }
  EXPECT_SAME_BITS(x, rand({2, 3}, make_generator(0))[1]);
}

TEST(Generator, IsIndependentOfTheDefaultOne) {
  manual_seed(5);
  const Generator own = make_generator(5);
  const Tensor first = randn({20}, own);
  EXPECT_SAME_BITS(randn({20}), first);
  EXPECT_FALSE(randn({20}, own).equal(first));
  EXPECT_EQ(own.current_seed(), 5U);
}

TEST(Generator, ReturnsToASavedStateWithItsSpareNormalNumber) {
  Generator generator = make_generator(1);
  randn({3}, generator);
  const Tensor state = generator.get_state();
  const Generator twin = generator.clone();
  const Tensor expected = randn({3}, generator);
  EXPECT_SAME_BITS(randn({3}, twin), expected);

  const uint64_t seed = generator.seed();
  EXPECT_EQ(generator.current_seed(), seed);
  generator.set_state(state);
  EXPECT_EQ(generator.current_seed(), 1U);
  EXPECT_SAME_BITS(randn({3}, generator), expected);
}

TEST(Generator, RefusesAStateThatIsNotOne) {
  Generator generator = make_generator(1);
  const Tensor state = generator.get_state();
  EXPECT_ERROR(generator.set_state(state.slice(0, 1)), "set_state", "bytes");
  EXPECT_ERROR(generator.set_state(state.to(kInt32)), "set_state", "int32");
  EXPECT_ERROR(generator.set_state(zeros_like(state)), "set_state", "corrupt");
  EXPECT_ERROR(generator.set_state(full_like(state, 255)), "set_state", "corrupt");
  EXPECT_ERROR(generator.set_state(Tensor()), "set_state", "undefined");
  EXPECT_ERROR(Generator().get_state(), "undefined", "make_generator");
  EXPECT_SAME_BITS(generator.get_state(), state);
}

TEST(Generator, HandsEachNumberToOneThreadOnly) {
  SKIP_WITHOUT_THREADS();
  const Generator shared = make_generator(3);
  const Tensor halves[] = {empty({2000, 50}), empty({2000, 50})};
  const auto fill = [&](const Tensor& half) {
    for (const Tensor& row : half.unbind()) row.uniform_(0, 1, shared);
  };
  std::thread other(fill, halves[0]);
  fill(halves[1]);
  other.join();

  const Tensor drawn = empty({2, 2000, 50});
  for (int i = 0; i < 2; ++i) drawn[i].copy_(halves[i]);
  EXPECT_SAME_BITS(std::get<0>(drawn.flatten().sort()),
                   std::get<0>(rand({200000}, make_generator(3)).sort()));
}

}  // namespace
}  // namespace spoolgrad
