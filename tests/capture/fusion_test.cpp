// What the compiler of plans does to a step. That must change no bit, under either form of capture.
#include <gmock/gmock.h>

#include <functional>

#include "tests/capture/support.h"
#include "tests/support/in_order.h"

namespace spoolgrad {
namespace {

using ::testing::AllOf;
using ::testing::ContainsRegex;
using ::testing::Each;
using ::testing::HasSubstr;
using ::testing::Not;

constexpr int64_t kLength = 20011;  // several tiles and a tail

using Writer = std::function<Tensor(const Tensor& x, Tensor& state)>;

/// Calls `writer` four times plainly and under each form, each with a state of its own. Returns the
/// two printed plans.
std::vector<std::string> expect_same_when_fused(const Writer& writer, ScalarType dtype = kFloat32,
                                                IntArrayRef sizes = {kLength}) {
  manual_seed(3);
  Tensor plain_state = randn({3 * kLength}, dtype);
  Tensor held_state = plain_state.clone();
  Tensor state = plain_state.clone();
  const auto held = capture([&](const Tensor& x) { return writer(x, held_state).detach(); });
  const auto step = planned([&](const Tensor& x) { return writer(x, state); });
  for (int call = 0; call < 4; ++call) {
    const Tensor x = randn(sizes, dtype);
    const Tensor expected = writer(x, plain_state).detach();
    EXPECT_SAME_BITS(held(x), expected);
    EXPECT_SAME_BITS(step(x), expected);
    // Comparing takes a pointer, after which no kernel on that tensor would be held back.
    EXPECT_SAME_BITS(held_state.clone(), plain_state);
    EXPECT_SAME_BITS(state.clone(), plain_state);
  }
  EXPECT_EQ(plan_uses(step), 2);
  EXPECT_EQ(held.replays(), 3);
  return {str(held), str(step)};
}

std::vector<std::string> plans_of(const std::function<Tensor(const Tensor&)>& function,
                                  IntArrayRef sizes = {kLength}, ScalarType dtype = kFloat32) {
  return expect_same_when_fused([&](const Tensor& x, Tensor&) { return function(x); }, dtype,
                                sizes);
}

Tensor hand_written_gelu(const Tensor& x) {
  return 0.5 * x * (1 + tanh(0.7978845608 * (x + 0.044715 * x * x * x)));
}

TEST(Fusion, KeepsEachRoundingInEveryDtypeAndAtAnyThreadCount) {
  for (const int count : {1, 3}) {
    const test::Threads threads(count);
    for (const ScalarType dtype : {kFloat32, kFloat64}) {
      expect_same_when_fused(
          [](const Tensor& x, Tensor&) {
            const Tensor leaf = x.detach().requires_grad_();
            return autograd::grad({hand_written_gelu(leaf).square().sum()}, {leaf})[0];
          },
          dtype);
    }
    expect_same_when_fused([](const Tensor& x, Tensor&) { return exp(x * x + 1) / x; },
                           kComplexDouble);
  }
}

TEST(Fusion, WhatPassesBetweenTheKernelsNeedsNoMemory) {
  const auto step = planned(hand_written_gelu);
  for (int call = 0; call < 3; ++call) step(ones({kLength}));
  EXPECT_THAT(str(step), ::testing::HasSubstr("\n0 bytes hold "));
}

TEST(Fusion, ForwardAndBackwardAreOneRun) {
  const auto plans = plans_of([](const Tensor& x) {
    const Tensor leaf = x.detach().requires_grad_();
    Tensor y = leaf;
    for (int i = 0; i < 30; ++i) y = y - 0.01 * y * y.tanh();
    return autograd::grad({(y * y).sum()}, {leaf})[0];
  });
  EXPECT_THAT(plans,
              Each(AllOf(HasSubstr(" in 1 step"), test::has_in_order({"dropped:\n", " sum"}))));
}

TEST(Fusion, TakesInBroadcastsAndReductionsOfRows) {
  const Tensor gain = randn({100});
  for (const int count : {1, 3}) {
    const test::Threads threads(count);
    const auto plans = plans_of(
        [&](const Tensor& x) {
          const Tensor normal = x * rsqrt(x.square().mean(-1, true) + 1e-5) * gain;
          return normal.masked_fill(x > 1, -INFINITY).softmax(-1).to(kBFloat16);
        },
        {7, 31, 100});
    EXPECT_THAT(plans, Each(HasSubstr(" in 1 step")));
  }
}

TEST(Fusion, ASumOfEverythingClosesARun) {
  for (const int count : {1, 3}) {
    const test::Threads threads(count);
    for (const ScalarType dtype : {kFloat32, kFloat64}) {
      const auto plans =
          plans_of([](const Tensor& x) { return (x - 1).square().mean(); }, {70001}, dtype);
      EXPECT_THAT(plans, Each(HasSubstr("| mean")));
    }
    // A sum that overflows on the way is done again with scaled terms.
    const auto plans = plans_of([](const Tensor& x) { return (x.abs() * 1e37).mean(); }, {70001});
    EXPECT_THAT(plans, Each(HasSubstr("| mean")));
    plans_of(
        [](const Tensor& x) {
          Tensor y = x.abs().cumsum(0).clamp_max(1);
          return y.mul_(1e37).mean() + y[5];
        },
        {70001});
  }
}

TEST(Fusion, WhatFollowsAProductOrConvolutionOrNormIsItsEpilogue) {
  const NoGradGuard no_grad;
  nn::Linear linear(40, 300);
  nn::Conv2d winograd(nn::Conv2dOptions(16, 32, 3).padding(1));
  nn::Conv2d pointwise(16, 32, 1);
  nn::BatchNorm2d norm(16);
  const Tensor residual = randn({700, 300});
  for (const int count : {1, 3}) {
    const test::Threads threads(count);
    EXPECT_THAT(plans_of([&](const Tensor& x) { return gelu(linear(x)) + residual; }, {700, 40}),
                Each(HasSubstr("| linear")));
    for (const nn::Conv2d& conv : {winograd, pointwise}) {
      EXPECT_THAT(plans_of([&](const Tensor& x) { return conv(x).relu_() * 2; }, {5, 16, 33, 30}),
                  Each(HasSubstr("| conv2d")));
      // Winograd's method starts again if a result is not finite.
      plans_of([&](const Tensor& x) { return conv(x / (x < 4)).mul_(0.5).nan_to_num(); },
               {5, 16, 33, 30});
    }
    EXPECT_THAT(plans_of([&](const Tensor& x) { return silu(norm(x)); }, {9, 16, 33, 30}),
                Each(HasSubstr("| batch_norm")));
  }
}

TEST(Fusion, DropsDeadKernelsAndNeedlessCopies) {
  const auto plans = plans_of([](const Tensor& x) {
    const Tensor unused = x.exp();
    return x.clone().sin();
  });
  EXPECT_THAT(plans, Each(AllOf(HasSubstr("3 kernels in 1 step"),
                                test::has_in_order({"dropped:", "exp", "copy"}))));

  expect_same_when_fused([](const Tensor& x, Tensor& state) {
    const Tensor before = state.clone();
    state.narrow(0, 0, kLength).add_(x);
    return before.narrow(0, 0, kLength) * 2;
  });
}

TEST(Fusion, LeavesKernelsThatShareNothingAlone) {
  const auto plans = expect_same_when_fused([](const Tensor& x, Tensor& state) {
    state.narrow(0, 0, kLength).mul_(0.5);
    return x * 2;
  });
  EXPECT_THAT(plans, Each(Not(HasSubstr("fused"))));
}

TEST(Fusion, ARunMayStreamThroughManyTensors) {
  const std::vector<Tensor> terms = randn({20, 70001}).unbind();
  for (const int count : {1, 3}) {
    const test::Threads threads(count);
    plans_of(
        [&](const Tensor& x) {
          Tensor total = x;
          for (const Tensor& term : terms) total = total * 0.5 + term.cumsum(0);
          return total;
        },
        {70001});
  }
}

TEST(Fusion, AReplayReadsItsArgumentsWhereTheyAre) {
  std::vector<float> memory(kLength + 1, 1);
  const Tensor written = from_blob(memory.data() + 1, {kLength});
  const auto step = planned([&](const Tensor& x) { return written.add_(1) * 0 + x; });
  const Tensor rows = randn({6, kLength});
  for (int call = 0; call < 6; ++call) EXPECT_SAME_BITS(step(rows[call]), rows[call]);
  EXPECT_EQ(step.replays(), 4);

  // One that the step's writes reach is copied first, as when the step was traced.
  const Tensor overlapping = from_blob(memory.data(), {kLength});
  const Tensor before = overlapping.clone();
  EXPECT_SAME_BITS(step(overlapping), before);
}

TEST(Fusion, ComputesConstantsOnce) {
  const auto step = planned([](const Tensor& x) {
    Tensor total = zeros({4, 4});
    total += x.masked_fill(ones({4, 4}, kBool).triu(1), 0) * tensor({1., 2., 3., 4.}).sqrt();
    return total;
  });
  for (int call = 1; call < 6; ++call) {
    EXPECT_SAME_BITS(step(full({4, 4}, 1.0 * call)),
                     full({4, 4}, 1.0 * call).tril() * tensor({1., 2., 3., 4.}).sqrt());
  }
  EXPECT_THAT(str(step), AllOf(test::has_in_order({"computed once:", "triu"}),
                               test::has_in_order({"computed once:", "sqrt"})));
  EXPECT_THAT(str(step), Not(test::has_in_order({"computed once:", "add"})));
}

TEST(Fusion, PacksAWeightOnceWhileItsVersionStands) {
  const NoGradGuard no_grad;
  nn::Linear layer(48, 70);
  const auto step = planned(layer);
  const Tensor x = randn({40, 48});
  for (int call = 0; call < 9; ++call) {
    if (call % 3 == 1) layer->weight.add_(0.25);
    EXPECT_SAME_BITS(step(x), layer(x));
  }
  EXPECT_THAT(str(step), ContainsRegex("computed once:\n +pack"));

  // A write through a pointer raises no version.
  auto* weights = layer->weight.data_ptr<float>();
  for (int call = 0; call < 5; ++call) {
    weights[3] += 1;
    EXPECT_SAME_BITS(step(x), layer(x));
  }
  EXPECT_THAT(str(step), Not(HasSubstr("pack")));
}

TEST(Fusion, PacksAWeightThatChangesOnceForAllItsProducts) {
  const auto plans = expect_same_when_fused([](const Tensor& x, Tensor& state) {
    const Tensor weight = state.narrow(0, 0, 32 * 32).view({32, 32});
    Tensor h = x.tanh().narrow(0, 0, 24 * 32).view({24, 32});
    for (int i = 0; i < 6; ++i) {
      h = h.mm(weight.t()).tanh();
      if (i == 2) weight.mul_(0.5);
    }
    return h;
  });
  EXPECT_THAT(plans[1], test::has_in_order({"pack", "pack"}));
  EXPECT_THAT(plans[1], Not(test::has_in_order({"pack", "pack", "pack"})));
}

TEST(Fusion, AnyNumberOfValuesMayWaitInARun) {
  expect_same_when_fused([](const Tensor& x, Tensor&) {
    std::vector<Tensor> terms;
    for (int i = 0; i < 40; ++i) terms.push_back(x * i);
    Tensor total = x;
    for (const Tensor& term : terms) total = total + term;
    return total;
  });
}

TEST(Fusion, AKernelSeesAllOfAnEarlierWriteAtAnotherPosition) {
  expect_same_when_fused([](const Tensor& x, Tensor& state) {
    state.narrow(0, 0, kLength).add_(x);
    return state.narrow(0, 7, kLength) * 2;
  });
  expect_same_when_fused([](const Tensor& x, Tensor&) {
    const Tensor y = x * 2;
    return (y - y[0]) * y[kLength - 1];
  });
}

TEST(Fusion, SoItDoesThroughAnotherStorageOverTheSameMemory) {
  std::vector<float> memory(kLength + 7);
  Tensor front = from_blob(memory.data(), {kLength});
  const Tensor back = from_blob(memory.data() + 7, {kLength});
  const auto step = planned([&] {
    front.add_(1);
    return back * 2;
  });
  for (int call = 1; call <= 4; ++call) {
    EXPECT_SAME_BITS(step(), cat({full({kLength - 7}, 2.0 * call), zeros({7})}));
  }
  EXPECT_EQ(plan_uses(step), 2);
}

}  // namespace
}  // namespace spoolgrad
