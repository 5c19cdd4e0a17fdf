// Long elementwise kernels run together in a plan. That must change no bit.
#include <gmock/gmock.h>

#include <functional>
#include <random>

#include "tests/capture/support.h"

namespace spoolgrad {
namespace {

constexpr int64_t kLength = 5003;  // several blocks and a tail

using Writer = std::function<Tensor(const Tensor& x, Tensor& state)>;

/// Calls `writer` four times plainly and four times captured, each with a state of its own.
void expect_same_when_fused(const Writer& writer, ScalarType dtype = kFloat32) {
  manual_seed(3);
  Tensor plain_state = randn({3 * kLength}, dtype);
  Tensor state = plain_state.clone();
  const auto step = planned([&](const Tensor& x) { return writer(x, state); });
  for (int call = 0; call < 4; ++call) {
    const Tensor x = randn({kLength}, dtype);
    EXPECT_SAME_BITS(step(x), writer(x, plain_state).detach());
    EXPECT_SAME_BITS(state, plain_state);
  }
  EXPECT_EQ(plan_uses(step), 2);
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

TEST(Fusion, AChainMayBeLongerThanOneGroup) {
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

Tensor random_program(unsigned seed, const Tensor& x, Tensor& state) {
  std::mt19937 choices(seed);
  std::vector<Tensor> values{x};
  const auto window = [&] {
    constexpr int64_t kStarts[] = {0, 0, 0, 5, kLength, 2 * kLength};
    return state.narrow(0, kStarts[choices() % std::size(kStarts)], kLength);
  };
  const auto any = [&] {
    return choices() % 4 == 0 ? window() : values[choices() % values.size()];
  };
  for (int i = 0; i < 30; ++i) {
    const Tensor a = any();
    const Tensor b = any();
    switch (choices() % 8) {
      case 0:
        window().mul_(0.5).add_(a);
        break;
      case 1:
        if (values.size() > 1) values.back().sub_(a);
        break;
      case 2:
        values.push_back(a * b[choices() % kLength]);
        break;
      case 3:
        values.push_back(where(a > b, a, -b));
        break;
      default:
        values.push_back(tanh(a + b));
    }
  }
  return values.back() + values[values.size() / 2];
}

TEST(Fusion, RandomProgramsOfViewsAndWrites) {
  for (unsigned seed = 0; seed < 40; ++seed) {
    SCOPED_TRACE(seed);
    expect_same_when_fused(
        [seed](const Tensor& x, Tensor& state) { return random_program(seed, x, state); });
  }
}

}  // namespace
}  // namespace spoolgrad
