// Seeded random training steps whose numbers, branches and variables change from call to call.
#include <functional>
#include <random>

#include "tests/capture/support.h"

namespace spoolgrad {
namespace {

ONCE_ON_EACH_DEVICE(RandomSteps);

enum class Changes { kNone, kInCpp, kWithValuesToo };

/// A small model, and a step that the seed makes up.
class RandomProgram {
 public:
  RandomProgram(unsigned seed, Changes changes, Device device)
      : seed_(seed), changes_(changes), rows_(randn({8, 4}).to(device)), state_(rows_[0].clone()) {
    layer_->to(device);
  }

  Tensor step(const Tensor& x) {
    std::mt19937 choices(seed_);
    // Each place in the step has a number that changes in its own way, or not at all.
    const auto number = [&]() -> int {
      const unsigned kind = choices() % 8, period = 2 + choices() % 9;
      if (changes_ == Changes::kNone || kind > 2) return period % 2;
      return kind == 0 ? call : kind == 1 ? call % period == 0 : call >= int(period);
    };
    Tensor h = layer_(x);
    for (int i = 0; i < 6; ++i) {
      const unsigned choice = choices() % (changes_ == Changes::kWithValuesToo ? 9 : 7);
      const int n = number();
      if (choice == 0) h = h * (0.5 + 0.01 * n);
      if (choice == 1) h = n % 2 == 0 ? h.tanh() : h.sin();
      if (choice == 2) h = h + rows_[n % 8];
      if (choice == 3) h = dropout(h, 0.1 * (n % 5), true);
      if (choice == 4) h = h + (n % 2 == 0 ? state_ : layer_->bias);
      if (choice == 5) h = layer_(h.roll(n, 1));
      if (choice == 6) state_.lerp_(h.detach().mean(0), 1.0 / (2 + n));
      if (choice == 7) h = h.mean().item<float>() > 0 ? -h : h.masked_select(h < 1).sum() + h;
      if (choice == 8) log.push_back(state_ = h.detach().mean(0));
    }
    Tensor loss = h.square().mean();
    loss.backward();
    optimizer_.param_groups()[0].options().set_lr(0.01 / (1 + number()));
    if (number() % 4 != 3) optimizer_.step();
    if (number() % 2 == 0) optimizer_.zero_grad();
    return loss;
  }

  Tensor all_state() const {
    std::vector<Tensor> parts = log;
    parts.push_back(state_);
    for (const Tensor& weight : layer_->parameters()) {
      parts.push_back(weight.detach().flatten());
      if (weight.grad().defined()) parts.push_back(weight.grad().flatten());
    }
    return cat(parts);
  }

  int call = 0;
  std::vector<Tensor> log;

 private:
  unsigned seed_;
  Changes changes_;
  Tensor rows_, state_;
  nn::Linear layer_{4, 4};
  optim::Adam optimizer_{layer_->parameters()};
};

using RandomStep = std::function<Tensor(const Tensor&)>;

// Each loss and the state after each call, up to the first error.
std::vector<Tensor> run_program(unsigned seed, Changes changes, Device device,
                                const std::function<RandomStep(RandomStep)>& wrap) {
  manual_seed(seed);
  RandomProgram program(seed, changes, device);
  const RandomStep step = wrap([&](const Tensor& x) { return program.step(x); });
  std::vector<Tensor> seen;
  try {
    for (; program.call < 14; ++program.call) {
      const Tensor loss = step(randn({3, 4}).to(device));
      seen.push_back(cat({loss.detach().view(1), program.all_state()}));
    }
  } catch (const Error& error) {
    EXPECT_TRUE(std::string(error.what()).starts_with("capture_static: the step has changed"))
        << error.what();
  }
  return seen;
}

// Returns how many programs ran to their end. All that they did before is as in plain calls.
unsigned expect_as_plain(unsigned programs, Changes changes, Device device,
                         const std::function<RandomStep(RandomStep)>& wrap) {
  const test::Warnings warnings;
  unsigned finished = 0;
  for (unsigned seed = 0; seed < programs; ++seed) {
    const auto plain = run_program(seed, changes, device, std::identity());
    const auto seen = run_program(seed, changes, device, wrap);
    for (size_t i = 0; i < seen.size(); ++i) {
      EXPECT_SAME_BITS(seen[i], plain[i]) << "seed " << seed << ", call " << i;
    }
    finished += seen.size() == plain.size() ? 1 : 0;
  }
  return finished;
}

unsigned programs_for(Device device) { return device.is_cpu() ? 300 : 12; }

TEST_P(RandomSteps, CaptureEqualsPlainCallsWhateverChanges) {
  const unsigned programs = programs_for(device());
  EXPECT_EQ(expect_as_plain(programs, Changes::kWithValuesToo, device(), capture<RandomStep>),
            programs);
}

TEST_P(RandomSteps, CaptureStaticEqualsPlainCallsIfThePromiseIsKept) {
  const unsigned programs = programs_for(device());
  const auto wrap = [](RandomStep step) { return capture_static(std::move(step)); };
  EXPECT_EQ(expect_as_plain(programs, Changes::kNone, device(), wrap), programs);
}

// One run checks every call, up to the first that differs. Another replays them all.
TEST_P(RandomSteps, WhateverPassesTheChecksReplaysExactly) {
  const test::Warnings warnings;
  unsigned refused = 0;
  for (unsigned seed = 0; seed < programs_for(device()); ++seed) {
    const auto run_with = [&](StaticCaptureOptions options) {
      return run_program(seed, Changes::kInCpp, device(),
                         [&](RandomStep step) { return capture_static(std::move(step), options); });
    };
    const std::vector<Tensor> checked = run_with(test::kOnlyChecks);
    const std::vector<Tensor> replayed = run_with(test::kOnlyReplays);
    for (size_t i = 0; i < checked.size(); ++i) {
      EXPECT_SAME_BITS(replayed[i], checked[i]) << "seed " << seed << ", call " << i;
    }
    refused += checked.size() < replayed.size() ? 1 : 0;
  }
  EXPECT_GT(refused, programs_for(device()) / 2);
}

TEST(Capture, LetsGradientsThroughAndSharesItsStep) {
  const Tensor x = full({2}, 3.0, requires_grad());
  const auto step = capture([calls = 0](const Tensor& given) mutable { return given * ++calls; });
  const RandomStep copy = step;
  (step(x) + copy(x) + step(x)).sum().backward();
  EXPECT_SAME_BITS(x.grad(), full({2}, 6.0));
}

}  // namespace
}  // namespace spoolgrad
