// A captured step notices what has changed around it, and leaves things as a plain call does.
#include <gmock/gmock.h>

#include "tests/capture/support.h"

namespace spoolgrad {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

ON_EACH_DEVICE(CaptureState);

template <class Step>
void warm_up(const Step& step) {
  const int64_t before = plan_uses(step);
  for (int i = 0; i < 4; ++i) step();
  ASSERT_GT(plan_uses(step), before);
}

TEST_P(CaptureState, FollowsAnOutsideTensor) {
  Tensor w = wave({2, 2});
  auto step = planned([&] { return w.t().sum(0); });
  const auto expect_followed = [&] {
    EXPECT_SAME_BITS(step(), w.t().sum(0));
    warm_up(step);
  };
  expect_followed();
  w.mul_(3);
  expect_followed();
  w.set_data(wave({2, 2}, 1));
  expect_followed();
  w.t_();
  expect_followed();
  w = wave({3, 2}, 5);
  expect_followed();
}

TEST_P(CaptureState, FollowsRequiresGradAndTheGradMode) {
  const Tensor a = leaf({3});
  const Tensor b = leaf({3});
  auto step = planned([&] {
    a.mutable_grad() = b.mutable_grad() = Tensor();
    const Tensor loss = (a * b).sum();
    if (loss.requires_grad()) loss.backward();
  });
  for (int round = 0; round < 3; ++round) {
    warm_up(step);
    EXPECT_SAME_BITS(a.grad(), b.detach());
    a.requires_grad_(false);
    step();
    EXPECT_FALSE(a.grad().defined());
    EXPECT_SAME_BITS(b.grad(), a);
    a.requires_grad_(true);
    const NoGradGuard no_grad;
    step();
    EXPECT_FALSE(b.grad().defined());
  }
}

TEST_P(CaptureState, RaisesVersionsAsAPlainCallDoes) {
  const Tensor state = wave({3});
  auto step = planned([&] { state.mul_(2).add_(1); });
  warm_up(step);
  EXPECT_EQ(state._version(), 8);
  const Tensor loss = (leaf({3}) * state).sum();
  step();
  EXPECT_ERROR(loss.backward(), "mul", "add");
}

TEST_P(CaptureState, AGradientThatIsKeptStaysAsItWas) {
  const Tensor w = leaf({3});
  auto step = planned([&](const Tensor& x) {
    w.mutable_grad() = Tensor();
    (w * x).sum().backward();
  });
  std::vector<Tensor> kept;
  for (int i = 0; i < 8; ++i) {
    step(wave({3}, i));
    kept.push_back(w.grad());
  }
  for (int i = 0; i < 8; ++i) EXPECT_SAME_BITS(kept[i], wave({3}, i));
}

TEST_P(CaptureState, GradientsAccumulateOverCalls) {
  const Tensor w = leaf({3});
  auto step = planned([&](const Tensor& x) { (w * x).sum().backward(); });
  for (int round = 0; round < 5; ++round) {
    w.mutable_grad() = Tensor();
    for (int i = 0; i < 3; ++i) step(wave({3}, round + i));
    EXPECT_SAME_BITS(w.grad(), wave({3}, round) + wave({3}, round + 1) + wave({3}, round + 2));
  }
  EXPECT_GE(plan_uses(step), gradients_move() ? 5 : 11);
}

TEST_P(CaptureState, ReadsGradientsThatWereMadeOutside) {
  const Tensor w = leaf({3});
  auto step = planned([&] { return w.grad() * 2; });
  std::vector<Tensor> kept;
  for (int i = 0; i < 6; ++i) {
    w.mutable_grad() = wave({3}, i);
    EXPECT_SAME_BITS(step(), wave({3}, i) * 2);
    kept.push_back(w.grad());
  }
  EXPECT_EQ(plan_uses(step), device().is_cpu() ? 4 : 0);  // a graph has fixed addresses
}

TEST_P(CaptureState, TellsAGradientFromAHandleToIt) {
  const Tensor w = leaf({3});
  const Tensor first = w.mutable_grad() = wave({3});
  auto step = planned([&] { return w.grad() - first; });
  warm_up(step);
  w.mutable_grad() = wave({3}, 1);
  EXPECT_SAME_BITS(step(), wave({3}, 1) - first);
}

TEST_P(CaptureState, DifferentiatesByAnArgumentToSecondOrder) {
  const auto plain = [](const Tensor& given) {
    const Tensor x = given.detach().requires_grad_();
    autograd::grad({x.sin().sum()}, {x}, {}, true, true)[0].sum().backward();
    return x.grad();
  };
  auto step = planned(plain);
  for (int i = 0; i < 4; ++i) EXPECT_SAME_BITS(step(wave({3}, i)), plain(wave({3}, i)));
  EXPECT_EQ(plan_uses(step), 2);
}

TEST_P(CaptureState, DrawsWhatAPlainCallDraws) {
  const Tensor w = leaf({6});
  const auto plain = [&] {
    w.mutable_grad() = Tensor();
    (w * rand({6}, device())).sum().backward();
    return w.grad() + randn({6}, device());
  };
  const auto draws = [](const auto& step) {
    std::vector<Tensor> all;
    for (int i = 0; i < 8; ++i) {
      if (i % 5 == 0) manual_seed(i);
      all.push_back(step());
    }
    return stack(all);
  };
  const auto step = planned(plain);
  EXPECT_SAME_BITS(draws(step), draws(plain));
  EXPECT_EQ(plan_uses(step), 6);
}

TEST(CaptureOnCpu, CheckpointsAndOwnGeneratorsReplay) {
  const Tensor w = ones({6}, requires_grad());
  const auto plain = [&] {
    w.mutable_grad() = Tensor();
    autograd::checkpoint([](const Tensor& x) { return (x * rand({6})).sin(); }, w).sum().backward();
    return w.grad() + rand({6}, make_generator(3));
  };
  const auto step = planned(plain);
  for (int i = 0; i < 4; ++i) {
    manual_seed(i);
    const Tensor expected = plain();
    manual_seed(i);
    EXPECT_SAME_BITS(step(), expected);
  }
  EXPECT_EQ(plan_uses(step), 2);
}

// Steps that no replay could stand in for. Each must run in full, with one warning.

template <class Step>
void expect_never_replayed(const Step& plain, const char* reason) {
  const test::Warnings warnings;
  const auto step = planned(plain);
  for (int i = 0; i < 6; ++i) step();
  EXPECT_EQ(plan_uses(step), 0);
  EXPECT_THAT(warnings.messages, ElementsAre(HasSubstr(reason)));
  EXPECT_THAT(str(step), HasSubstr(reason));
}

TEST_P(CaptureState, StateCarriedByAssignmentIsNotReplayed) {
  Tensor state = zeros({2}, device());
  expect_never_replayed([&] { state = state + 1; }, "copy_");
  EXPECT_SAME_BITS(state, full({2}, 6.0, device()));

  expect_never_replayed([&] { state.set_data(state + 1); }, "copy_");
  EXPECT_SAME_BITS(state, full({2}, 12.0, device()));
}

TEST_P(CaptureState, AGrowingHistoryIsNotReplayed) {
  const Tensor w = leaf({2});
  const Tensor total = zeros({}, device());
  expect_never_replayed([&] { total.add_(w.sum()); }, "detach()");
  total.backward();
  EXPECT_SAME_BITS(w.grad(), full({2}, 6.0, device()));
}

TEST(CaptureOnCpu, BorrowedMemoryThatMayBeGoneIsNotReplayed) {
  const auto plain = [] {
    std::vector<float> local{1, 2};
    return from_blob(local.data(), {2}) * 2;
  };
  expect_never_replayed(plain, "from_blob");
}

TEST(CaptureOnCpu, SeesWhatTheHostWritesBetweenCalls) {
  std::vector<float> sensors{1, 2};
  const Tensor borrowed = from_blob(sensors.data(), {2});
  auto step = planned([&] { return borrowed.sum(); });
  warm_up(step);
  sensors[0] = 10;
  EXPECT_EQ(step().item<float>(), 12);
}

TEST(CaptureOnGpu, WorkOnTwoDevicesIsNotReplayed) {
  if (!cuda::is_available()) GTEST_SKIP() << "no GPU";
  const Tensor total = zeros({3}, kCUDA);
  expect_never_replayed([&] { total.mul_(2).add_(arange(3).to(kCUDA)); }, "another device");
  EXPECT_SAME_BITS(total.cpu(), tensor({0.0, 63.0, 126.0}));
}

}  // namespace
}  // namespace spoolgrad
