#include <gmock/gmock.h>
#include <spoolgrad/spoolgrad.h>

#include <sstream>
#include <vector>

#include "tests/support/expect.h"

// The expected numbers are Python's.

namespace spoolgrad::optim::lr_schedules_tests {
namespace {

using Numbers = std::vector<double>;
using Tensors = std::vector<Tensor>;

auto are_near(const Numbers& expected) {
  return ::testing::Pointwise(::testing::DoubleNear(1e-11), expected);
}

/// What `read` gives before each call of step().
Numbers before_each(LRScheduler& scheduler, int calls, const std::function<double()>& read) {
  Numbers seen;
  for (int i = 0; i < calls; ++i) {
    seen.push_back(read());
    scheduler.step();
  }
  return seen;
}
Numbers rates_before_each(LRScheduler& scheduler, int calls) {
  return before_each(scheduler, calls, [&] { return scheduler.get_last_lr()[0]; });
}

TEST(LinearLr, FollowsPythonAndChainsWithExponentialLr) {
  SGD optimizer(Tensors{}, 1);
  LinearLR linear(optimizer);
  EXPECT_THAT(rates_before_each(linear, 7),
              are_near({5 / 15.0, 7 / 15.0, 0.6, 11 / 15.0, 13 / 15.0, 1, 1}));
  LinearLR down(optimizer, 1, 0, 4);
  ExponentialLR halving(optimizer, 0.5);
  const auto halve = [&] {
    halving.step();
    return halving.get_last_lr()[0];
  };
  EXPECT_THAT(before_each(down, 6, halve), are_near({0.5, 0.75 / 4, 0.5 / 8, 0.25 / 16, 0, 0}));
  EXPECT_ERROR(LinearLR(optimizer, 0), "start_factor");
  EXPECT_ERROR(LinearLR(optimizer, 1, 1, 0), "total_iters");
  EXPECT_ERROR(ExponentialLR(optimizer, -1), "gamma");
}

TEST(OneCycleLr, CyclesTheRateAndTheMomentum) {
  SGD sgd(Tensors{}, 1);
  OneCycleLR cycle(sgd, 2, 8);
  const auto start = cycle.state_dict();
  EXPECT_THAT(rates_before_each(cycle, 8),
              are_near({0.08, 1.63855020978, 1.94388355478, 1.6234913079, 1.11196802825,
                        0.566121996417, 0.153283187669, 8e-06}));
  EXPECT_ERROR(cycle.step(), "8 steps");
  cycle.load_state_dict(start);
  auto& options = static_cast<SGDOptions&>(sgd.param_groups()[0].options());
  EXPECT_THAT(before_each(cycle, 4, [&] { return options.momentum(); }),
              are_near({0.95, 0.868825509907, 0.852805833485, 0.868825509907}));
  cycle.load_state_dict(start);
  EXPECT_EQ(options.momentum(), 0.95);

  Adam adam(Tensors{});
  const auto three = OneCycleLROptions()
                         .three_phase(true)
                         .anneal_strategy("linear")
                         .div_factor(10)
                         .final_div_factor(100);
  OneCycleLR phases(adam, 2, 10, three), again(adam, 2, 10, three);
  EXPECT_THAT(rates_before_each(phases, 10),
              are_near({0.2, 1.1, 2, 1.1, 0.2, 0.1604, 0.1208, 0.0812, 0.0416, 0.002}));
  auto& betas = static_cast<AdamOptions&>(adam.param_groups()[0].options()).betas();
  EXPECT_THAT(before_each(again, 6, [&] { return std::get<0>(betas); }),
              are_near({0.95, 0.9, 0.85, 0.9, 0.95, 0.95}));

  Adagrad adagrad(Tensors{});
  EXPECT_ERROR(OneCycleLR(adagrad, 1, 5), "cycle_momentum(false)");
  EXPECT_ERROR(OneCycleLR(adam, {1.0, 2.0}, 5), "2 rates for 1");
  EXPECT_ERROR(OneCycleLR(adam, 1, 5, OneCycleLROptions().anneal_strategy("step")), "'step'");
}

struct Stages {
  SGD optimizer{Tensors{}, 1};
  LinearLR warm_up{optimizer, 0.1, 1, 3};
  CosineAnnealingLR cosine{optimizer, 4, 0.2};
  ExponentialLR halving{optimizer, 0.5};
  LambdaLR harmonic{optimizer, [](int64_t calls) { return 1.0 / (calls + 2); }};
  SequentialLR all{optimizer, {warm_up, cosine, halving, harmonic}, {3, 6, 8}};
};

TEST(SequentialLr, FollowsPythonAndResumesAnywhere) {
  const Numbers expected = {0.1, 0.4, 0.7, 1, 0.882842712475, 0.6, 1, 0.5, 0.5, 1 / 3.0, 0.25};
  for (int stop = 0; stop < 11; ++stop) {
    Stages first, second;
    Numbers rates = rates_before_each(first.all, stop);
    std::stringstream file;
    save(Checkpoint().add("optimizer", first.optimizer).add("schedule", first.all), file);
    load(Checkpoint().add("optimizer", second.optimizer).add("schedule", second.all), file);
    for (const double rate : rates_before_each(second.all, 11 - stop)) rates.push_back(rate);
    EXPECT_THAT(rates, are_near(expected)) << stop;
  }

  Stages ahead, behind;
  rates_before_each(ahead.all, 5);
  auto damaged = ahead.all.state_dict();
  damaged.erase("schedulers.3.last_epoch");
  EXPECT_ERROR(behind.all.load_state_dict(damaged), "last_epoch");
  EXPECT_THAT(rates_before_each(behind.all, 11), are_near(expected));
  EXPECT_ERROR(SequentialLR(ahead.optimizer, {ahead.cosine}, {1}), "one scheduler more");
  EXPECT_ERROR(SequentialLR(ahead.optimizer, {behind.cosine}, {}), "another optimizer");
  EXPECT_ERROR(SequentialLR(ahead.optimizer, {ahead.cosine, ahead.halving, ahead.cosine}, {2, 1}),
               "[2, 1]");
}

TEST(OneCycleLr, ReachesAReplayedStep) {
  const auto run = [](bool replays) {
    const Tensor w = tensor({1.0F, -2.0F}).requires_grad_();
    Adam optimizer(Tensors{w});
    OneCycleLR cycle(optimizer, 0.1, 20);
    const auto plain = [&] {
      optimizer.zero_grad();
      w.square().sum().backward();
      optimizer.step();
    };
    auto captured = capture_static(plain);
    for (int i = 0; i < 20; ++i) {
      replays ? captured() : plain();
      cycle.step();
    }
    EXPECT_EQ(captured.replays() > 0, replays);
    return w.detach();
  };
  EXPECT_SAME_BITS(run(true), run(false));
}

}  // namespace
}  // namespace spoolgrad::optim::lr_schedules_tests
