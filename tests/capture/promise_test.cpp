// capture_static: its arguments, its checks of the promise, and a replay that fails.
#include <gmock/gmock.h>

#include <functional>

#include "tests/capture/support.h"

namespace spoolgrad {
namespace {

ONCE_ON_EACH_DEVICE(CapturePromise);

TEST_P(CapturePromise, ChecksAtFirstAndThenAtDoublingIntervals) {
  for (const bool later_checks : {true, false}) {
    std::vector<int> in_full;
    int call = 0;
    const auto step = capture_static(
        [&](const Tensor& x) {
          in_full.push_back(call);
          return x * 2;
        },
        {.later_checks = later_checks});
    for (call = 1; call <= 45; ++call) EXPECT_SAME_BITS(step(wave({2}, call)), wave({2}, call) * 2);
    std::vector expected{1, 2, 3, 4, 5, 8, 13, 22, 39};
    if (!later_checks) expected.resize(5);
    EXPECT_EQ(in_full, expected);
    EXPECT_EQ(step.replays(), 45 - std::ssize(expected));
    EXPECT_EQ(step.checks(), std::ssize(expected) - 2);
  }
  EXPECT_ERROR(capture_static([] {}, {.first_checks = -1}), "first_checks is -1");
}

// `step` is given the number of the call, from 0. Returns the message of the first error.
std::string complaint_about(const std::function<Tensor(int call)>& step) {
  int call = 0;
  const auto captured = capture_static([&] { return step(call); });
  try {
    for (; call < 200; ++call) captured();
  } catch (const Error& error) {
    // The plan is not trusted again.
    const int64_t replays = captured.replays();
    for (int i = 0; i < 8; ++i) captured();
    EXPECT_EQ(captured.replays(), replays);
    return error.what();
  }
  return "none";
}

#define EXPECT_COMPLAINT(message, ...) \
  EXPECT_THAT(complaint_about([&](int call) { __VA_ARGS__; }), testing::HasSubstr(message))

TEST_P(CapturePromise, NamesTheOperationAndBothValuesOfANumber) {
  const Tensor x = wave({4, 3});
  EXPECT_COMPLAINT("in mul (kernel 2), a number was 0.25 and is now 0.5",
                   return x.exp() * (0.25 * call));
  EXPECT_COMPLAINT("a number was 1 and is now 0.5", return x * (call < 13 ? 1 : 0.5));
  EXPECT_COMPLAINT("a number was 1 and is now 1.0000001", return x + (call < 2 ? 1 : 1.0000001));
  EXPECT_COMPLAINT("the value was 1 and is now 2", return full_like(x, call));
  EXPECT_COMPLAINT("range was 11 and is now 12", return randint(10 + call, {3}, device()));
  EXPECT_COMPLAINT("was 0.9 and is now 0.4", return dropout(x, call < 9 ? 0.1 : 0.6, true));
  EXPECT_COMPLAINT("eps was 1 and is now 2", return layer_norm(x, {3}, {}, {}, call));
  EXPECT_COMPLAINT("alpha was 2 and is now 3", return addmm(x[0], x.t(), x, 1, call + 1));
  EXPECT_COMPLAINT("was at byte 12 and is now at byte 24", return x[call % 4] * 2);
  EXPECT_COMPLAINT("was 3 and is now 6", return x.slice(0, 0, call).exp());
  EXPECT_COMPLAINT("another formula", return x.pow(call < 2 ? 2 : 3));
  if (device().is_cpu()) {
    EXPECT_COMPLAINT("the seed was 1 and is now 2", return rand({2}, make_generator(call)));
    EXPECT_COMPLAINT("an element was 1 and is now 2", return tensor({7, call}));
  }
}

TEST_P(CapturePromise, NoticesABranchOrAVariableThatChanges) {
  const Tensor x = wave({3});
  EXPECT_COMPLAINT("kernel 1 was sin and is now cos", return call < 30 ? x.sin() : x.cos());
  EXPECT_COMPLAINT("was the end of the step and is now neg",
                   return call % 8 == 0 ? -x.sin() : x.sin());
  const Tensor y = wave({3}, 1);
  EXPECT_COMPLAINT("[3] has been replaced", return (call < 4 ? x : y).exp());
  EXPECT_COMPLAINT("[3] has been replaced", const Tensor a = x.exp(), b = x.sin();
                   return (call < 4 ? a : b) * 2);
  EXPECT_COMPLAINT("result 0 was", const Tensor a = x.exp(), b = x.sin(); return call < 4 ? a : b);
  std::vector<Tensor> log;
  EXPECT_COMPLAINT("now it keeps a tensor", const Tensor a = x.exp();
                   if (call == 3) log.push_back(a); return x);
  nn::Dropout drop;
  EXPECT_COMPLAINT("was train() and is now eval()", drop->train(call < 6); return x);
}

TEST_P(CapturePromise, NoticesWhatIsDoneToAnOptimizerOrAGradient) {
  const Tensor w = leaf({3});
  optim::SGD optimizer({w}, 0.5);
  const auto learn = [&] {
    optimizer.zero_grad();
    w.sum().backward();
    optimizer.step();
    return w;
  };
  const auto set_rate = [&](int call) { optimizer.param_groups()[0].options().set_lr(call); };
  EXPECT_COMPLAINT("lr was 1 and is now 2", set_rate(call); return learn());
  EXPECT_COMPLAINT("lr was 1 and is now 2", learn(); set_rate(call); return w);
  int n = 0;
  EXPECT_COMPLAINT("SGD", (w * (call >= 0)).sum().backward(); if (++n % 4 == 0) optimizer.step();
                   return w);
  EXPECT_COMPLAINT("a .grad() that it leaves was a float32 tensor [3] and is now undefined",
                   const Tensor result = learn().detach() * 1;
                   if (call == 4) optimizer.zero_grad(); return result);
}

TEST_P(CapturePromise, NoticesARateThatTheStepSetsBeforeAnyReplayIsWrong) {
  const Tensor w = leaf({1});
  w.detach().zero_();
  optim::SGD optimizer({w}, 1);
  const auto step = capture_static([&](double rate) {
    optimizer.param_groups()[0].options().set_lr(rate);
    optimizer.zero_grad();
    w.sum().backward();
    optimizer.step();
  });
  for (int i = 0; i < 30; ++i) step(1.0);
  for (int i = 0; i < 30; ++i) step(0.0);
  EXPECT_ERROR(step(1.0), "it sets an option of SGD::step: lr was 0 and is now 1");
  EXPECT_EQ(w.item<double>(), -31);
}

TEST(CaptureOnCpu, NoticesASlowCounterInTheStep) {
  const Tensor x = ones({1});
  int n = 0;
  const auto step = capture_static([&] { return x * (++n % 32 == 0 ? 1 : 0); });
  const auto run = [&] {
    for (int i = 0; i < 2100; ++i) step();
  };
  EXPECT_ERROR(run(), "a number was 0 and is now 1");
}

TEST(CaptureOnCpu, NoticesABufferThatTheStepFillsThroughAPointer) {
  float buffer[1] = {};
  const Tensor x = from_blob(buffer, {1});
  const auto outside = capture_static([&] { return x * 2; });
  for (int i = 0; i < 20; ++i) {
    buffer[0] = static_cast<float>(i);
    EXPECT_EQ(outside().item<int>(), 2 * i);
  }
  EXPECT_COMPLAINT("it writes through a pointer to a tensor [1]",
                   buffer[0] = static_cast<float>(call);
                   return x * 2);
}

TEST_P(CapturePromise, AnotherThreadCountOrATakenAddressIsNoBreach) {
  const Tensor x = wave({2, 2, 70, 4});
  const Tensor w = leaf({4});
  const auto step = capture_static(
      [&] { return autograd::grad({scaled_dot_product_attention(x * w, x, x).sum()}, {w})[0]; });
  const Tensor expected = step();
  for (const int count : {1, 3}) {
    const test::Threads threads(count);
    for (int i = 0; i < 7; ++i) EXPECT_SAME_BITS(step(), expected);
    EXPECT_NE(x.data_ptr(), nullptr);
    for (int i = 0; i < 7; ++i) EXPECT_SAME_BITS(step(), expected);
  }
  EXPECT_GE(step.replays(), 6);
}

// On a GPU, each check leaves the gradient at an address that no graph knows.
TEST_P(CapturePromise, GradientsThatAccumulateAreMostlyReplayedBetweenChecks) {
  const Tensor w = leaf({3});
  const auto step = capture_static([&](const Tensor& x) { (w * x).sum().backward(); });
  for (int round = 0; round < 100; ++round) {
    w.mutable_grad() = Tensor();
    for (int i = 0; i < 3; ++i) step(wave({3}, round + i));
    EXPECT_SAME_BITS(w.grad(), wave({3}, round) + wave({3}, round + 1) + wave({3}, round + 2));
  }
  EXPECT_GT(step.replays(), 240);
}

TEST_P(CapturePromise, BothFormsTakeNumbersVectorsAndExamples) {
  const auto plain = [](const data::Example<>& batch, double scale, const std::vector<Tensor>& more,
                        bool negates, const data::TensorExample& lone) {
    return (batch.data - batch.target + lone.data) * (negates ? -scale : scale) +
           stack(more).sum(0);
  };
  const auto dynamic = capture(plain);
  const auto replayed = capture_static(plain);
  for (int i = 0; i < 64; ++i) {
    const data::Example<> batch(wave({3}, i), wave({3}, -i));
    const std::vector more(1 + i % 2, wave({3}, 2 * i));
    const data::TensorExample lone(wave({3}, 3 * i));
    const double scale = i % 4 < 2 ? 0.5 : 3;
    const Tensor expected = plain(batch, scale, more, i > 31, lone);
    EXPECT_SAME_BITS(dynamic(batch, scale, more, i > 31, lone), expected);
    EXPECT_SAME_BITS(replayed(batch, scale, more, i > 31, lone), expected);
  }
  EXPECT_GE(replayed.replays(), 16);
}

TEST_P(CapturePromise, ArgumentsThatFlattenAlikeGetTheirOwnPlans) {
  using Tensors = std::vector<Tensor>;
  const auto split =
      planned([](const Tensors& a, const Tensors& b) { return stack(a).sum() - stack(b).sum(); });
  const auto halved = planned([](const Tensor& x, auto number) { return x * (number / 2); });
  const Tensor a = ones({}, device()), b = a * 10, c = a * 100;
  for (int i = 0; i < 4; ++i) {
    EXPECT_EQ(split(Tensors{a, b}, Tensors{c}).item<float>(), -89);
    EXPECT_EQ(split(Tensors{a}, Tensors{b, c}).item<float>(), -109);
    EXPECT_EQ(halved(a, -1).item<float>(), 0);
    EXPECT_GT(halved(a, UINT64_MAX).item<float>(), 1e18);
  }
}

TEST(CaptureOnCpu, AReplayThatThrowsLeavesGradientsAsAPlainCallDoes) {
  // The step clears the gradients at one of three places, and a bad index stops it at one of four.
  for (int clears_at = 0; clears_at < 3; ++clears_at) {
    for (int fails_at = 0; fails_at < 4; ++fails_at) {
      const auto run = [&](bool captured) {
        const Tensor w = arange(3.0).requires_grad_();
        const auto plain = [&](const Tensor& x, const Tensor& indices) {
          const auto stage = [&](int number) {
            x.index_select(0, indices.narrow(0, number, 1));
            if (number == clears_at) w.mutable_grad() = Tensor();
          };
          stage(0);
          const Tensor loss = (w * x).sin().sum();
          stage(1);
          loss.backward();
          x.exp().cos();  // these would be glad of the gradient's memory
          stage(2);
          stage(3);
        };
        const auto step = planned(plain);
        std::vector<Tensor> grads;
        for (int call = 0; call < 9; ++call) {
          const Tensor x = arange(3.0) + call;
          const Tensor indices = zeros({4}, kInt64);
          if (call == 5) indices[fails_at] = 9;
          const auto attempt = [&] { captured ? step(x, indices) : plain(x, indices); };
          if (call == 5) {
            EXPECT_ERROR(attempt(), "index 9");
          } else {
            attempt();
          }
          grads.push_back(w.grad().defined() ? w.grad().clone() : full({3}, -99.0));
        }
        EXPECT_EQ(step.replays() >= 5, captured);
        return stack(grads);
      };
      EXPECT_SAME_BITS(run(true), run(false)) << clears_at << ' ' << fails_at;
    }
  }
}

TEST(CaptureOnCpu, AStepThatCatchesAKernelsErrorIsNotReplayed) {
  const Tensor table = arange(3.0);
  const auto step = planned([&](const Tensor& index) {
    try {
      return table.index_select(0, index);
    } catch (const Error&) {
      return full({1}, -1.0);
    }
  });
  for (int i = 0; i < 2; ++i) EXPECT_EQ(step(tensor({7})).item<float>(), -1);
  EXPECT_EQ(step(tensor({2})).item<float>(), 2);
}

}  // namespace
}  // namespace spoolgrad
