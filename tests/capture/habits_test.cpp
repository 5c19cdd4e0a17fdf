// Steps as people write them. Each has the effect of plain calls, and is replayed if it can be.
#include <gmock/gmock.h>

#include <functional>

#include "tests/capture/support.h"

namespace spoolgrad {
namespace {

namespace F = nn::functional;
using Step = std::function<Tensor(const Tensor&)>;
using Wrap = std::function<Step(Step)>;

ON_EACH_DEVICE(CaptureHabits);

/// `program(wrap)` passes its step through `wrap`, and returns all that it has seen.
/// This runs it plain and captured, and returns the number of replays.
int64_t expect_same(const std::function<std::vector<Tensor>(const Wrap&)>& program) {
  manual_seed(1);
  const std::vector<Tensor> expected = program([](const Step& step) -> Step {
    return [step](const Tensor& x) { return step(x).detach().clone(); };
  });
  std::vector<StaticCaptured<Step>> steps;
  manual_seed(1);
  const std::vector<Tensor> seen =
      program([&](Step step) -> Step { return steps.emplace_back(planned(std::move(step))); });
  EXPECT_EQ(seen.size(), expected.size());
  for (size_t i = 0; i < std::min(seen.size(), expected.size()); ++i) {
    EXPECT_SAME_BITS(seen[i].detach(), expected[i].detach());
  }
  int64_t replays = 0;
  for (const auto& step : steps) replays += plan_uses(step);
  return replays;
}

// The generator's backward adds to the critic's old gradients, which are then replaced.
TEST_P(CaptureHabits, AGanThatTrainsItsGeneratorFirst) {
  const int64_t replays = expect_same([](const Wrap& wrap) {
    nn::Linear generator(2, 3);
    nn::Linear critic(3, 1);
    generator->to(device());
    critic->to(device());
    optim::Adam for_generator(generator->parameters());
    optim::RMSprop for_critic(critic->parameters());
    const Step step = wrap([&](const Tensor& real) {
      for_generator.zero_grad();
      const Tensor fake = generator(randn({real.size(0), 2}, device()));
      critic(fake).mean().neg().backward();
      for_generator.step();
      for_critic.zero_grad();
      Tensor loss = critic(fake.detach()).mean() - critic(real).mean();
      loss.backward();
      for_critic.step();
      return loss;
    });
    std::vector<Tensor> seen;
    for (int i = 0; i < 16; ++i) {
      seen.push_back(step(wave({i < 6 ? 4 : 5, 3}, i)));
      seen.push_back(critic->weight.grad().clone());
    }
    critic(wave({2, 3})).sum().backward();
    seen.push_back(critic->weight.mutable_grad() = wave({1, 3}));
    seen.push_back(step(wave({5, 3})));
    return seen;
  });
  EXPECT_GE(replays, 11);
}

TEST_P(CaptureHabits, GradientsClearedInPlaceOrLastWithAveragedWeights) {
  for (const bool set_to_none : {false, true}) {
    const int64_t replays = expect_same([&](const Wrap& wrap) {
      nn::LSTMCell cell(3, 2);
      cell->to(device());
      optim::SGD optimizer(cell->parameters(), optim::SGDOptions(0.1).momentum(0.9));
      const Tensor average = cell->weight_hh.detach().clone();
      const Tensor hidden = zeros({4, 2}, device());
      const Tensor memory = zeros({4, 2}, device());
      const Step accumulate = wrap([&](const Tensor& x) {
        const auto [h, c] = cell(x, std::tuple{hidden, memory});
        h.sum().backward();
        hidden.copy_(h.detach());
        return memory.copy_(c.detach());
      });
      const Step update = wrap([&](const Tensor& x) {
        accumulate(x);
        optimizer.step();
        optimizer.zero_grad(set_to_none);
        const NoGradGuard no_grad;
        return average.lerp_(cell->weight_hh, 0.1);
      });
      std::vector<Tensor> seen;
      for (int i = 0; i < 18; ++i)
        seen.push_back((i % 3 == 2 ? update : accumulate)(wave({4, 3}, i)));
      return seen;
    });
    EXPECT_GE(replays, gradients_move() ? 5 : 11);
  }
}

TEST_P(CaptureHabits, OneTensorGivenTwiceIsOneTensor) {
  auto step =
      planned([](const Tensor& x, const Tensor& y) { return x.is_same(y) ? x * 2 : x - y; });
  const Tensor x = wave({3});
  for (int i = 0; i < 4; ++i) {
    EXPECT_SAME_BITS(step(x, x), x * 2);
    EXPECT_SAME_BITS(step(x, x.clone()), x - x);
  }
  EXPECT_EQ(plan_uses(step), 5);
}

TEST_P(CaptureHabits, AGeneratorOrHookThatChangesIsFollowed) {
  const int64_t replays = expect_same([](const Wrap& wrap) {
    Generator generator = make_generator(1, device());
    const Tensor w = leaf({3});
    const Step step = wrap([&](const Tensor& x) {
      w.mutable_grad() = Tensor();
      (w * x).sum().backward();
      return w.grad() + rand({3}, generator, device());
    });
    std::vector<Tensor> seen;
    const Tensor x = wave({3});
    const auto call = [&] {
      for (int i = 0; i < 3; ++i) seen.push_back(step(x));
    };
    call();
    generator = make_generator(2, device());
    call();
    const unsigned hook = w.register_hook([](const Tensor& grad) { return grad * 2; });
    call();
    w.remove_hook(hook);
    call();
    return seen;
  });
  EXPECT_GE(replays, 7);
}

TEST_P(CaptureHabits, AnOutsideHistoryThatChangesIsFollowed) {
  expect_same([](const Wrap& wrap) {
    const Tensor w = leaf({3});
    const Tensor features = zeros({3}, device());
    const Step step = wrap([&](const Tensor& x) {
      (features * x).sum().backward();
      return w.grad();
    });
    std::vector<Tensor> seen;
    for (int i = 0; i < 5; ++i) {
      features.detach_().copy_(w * i);
      seen.push_back(step(wave({3})));
    }
    return seen;
  });
}

TEST_P(CaptureHabits, AStepThatKeepsAGradientOrAnArgumentRunsInFull) {
  for (const bool keeps_argument : {false, true}) {
    const test::Warnings warnings;
    expect_same([&](const Wrap& wrap) {
      const Tensor w = leaf({3});
      std::vector<Tensor> kept;
      const Step step = wrap([&](const Tensor& x) {
        w.mutable_grad() = Tensor();
        (w * x).sum().backward();
        kept.push_back(keeps_argument ? x : w.grad());
        return x;
      });
      for (int i = 0; i < 5; ++i) step(wave({3}, i));
      return kept;
    });
    EXPECT_THAT(warnings.messages, testing::ElementsAre(testing::HasSubstr("it keeps")));
  }
}

TEST_P(CaptureHabits, AViewOfAWeightAndAModuleMadeOnTheSpotReplay) {
  const int64_t replays = expect_same([](const Wrap& wrap) {
    const Tensor w = leaf({2, 3});
    const Tensor tied = w.t();
    optim::SGD optimizer({w}, 0.1);
    const Step step = wrap([&](const Tensor& x) {
      nn::Dropout dropout;
      dropout->eval();
      optimizer.zero_grad();
      dropout(x).mm(tied).tanh().sum().backward();
      optimizer.step();
      return w;
    });
    std::vector<Tensor> seen;
    for (int i = 0; i < 5; ++i) seen.push_back(step(wave({4, 3}, i)));
    return seen;
  });
  EXPECT_EQ(replays, 3);
}

TEST_P(CaptureHabits, AStepMayMoveItsArgumentToTheDevice) {
  const test::Warnings warnings;
  const Tensor w = wave({3});
  auto step = planned([&](const Tensor& x) { return x.to(device()) * w; });
  for (int i = 0; i < 5; ++i) EXPECT_SAME_BITS(step(wave({3}, i).cpu()), wave({3}, i) * w);
  EXPECT_EQ(warnings.messages.size(), device().is_cpu() ? 0U : 1U);
}

TEST_P(CaptureHabits, CommonLayersAndLossesReplay) {
  const auto labels = [](const Tensor& x) { return x.detach().argmax(1); };
  nn::BatchNorm1d norm(nn::BatchNorm1dOptions(3).momentum(std::nullopt));
  nn::Embedding embedding(nn::EmbeddingOptions(3, 2).padding_idx(0));
  nn::GRU gru(nn::GRUOptions(3, 2).num_layers(2).dropout(0.2).bidirectional(true));
  norm->to(device());
  embedding->to(device());
  gru->to(device());
  const std::vector<Step> layers{
      [&](const Tensor& x) { return norm(x); },
      [&](const Tensor& x) { return embedding(labels(x)) * x.sum(); },
      [&](const Tensor& x) { return std::get<0>(gru(x.unsqueeze(1))); },
      [&](const Tensor& x) { return one_hot(labels(x), 3) * x; },
      [&](const Tensor& x) {
        return x.index({arange(4, device()), labels(x)});
      },
      [&](const Tensor& x) { return x.clone().index_put_({x > 0}, 0.5); },
      [&](const Tensor& x) { return x.gather(1, multinomial(x.detach().softmax(1), 2)); },
      [&](const Tensor& x) { return std::get<0>(x.topk(2)).cumsum(1).prod() + x.std(); },
      [&](const Tensor& x) { return F::binary_cross_entropy(x.sigmoid(), x.detach().sigmoid()); },
      [&](const Tensor& x) { return F::smooth_l1_loss(x, x.detach().flip({0})) + x.norm(); },
      [&](const Tensor& x) {
        return F::cross_entropy(x, labels(x), F::CrossEntropyFuncOptions().label_smoothing(0.1));
      },
      [&](const Tensor& x) {
        return max_pool2d(x.view({1, 1, 4, 3}), {2, 2});
      },
  };
  for (size_t i = 0; i < layers.size(); ++i) {
    SCOPED_TRACE(i);
    const int64_t replays = expect_same([&](const Wrap& wrap) {
      const Tensor w = leaf({4, 3});
      const Step step = wrap([&](const Tensor& x) {
        return autograd::grad({layers[i](w * x).square().sum()}, {w})[0];
      });
      std::vector<Tensor> seen;
      seen.reserve(4);
      for (int call = 0; call < 4; ++call) seen.push_back(step(wave({4, 3}, call)));
      return seen;
    });
    EXPECT_EQ(replays, 2);
  }
}

}  // namespace
}  // namespace spoolgrad
