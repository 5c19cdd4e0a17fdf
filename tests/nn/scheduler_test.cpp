#include <gmock/gmock.h>
#include <spoolgrad/spoolgrad.h>

#include <cmath>
#include <memory>
#include <vector>

#include "tests/support/expect.h"

namespace spoolgrad::optim {
namespace {

using ::testing::DoubleNear;
using ::testing::ElementsAre;
using ::testing::Pointwise;
using Plateau = ReduceLROnPlateau;
using Rates = std::vector<double>;

/// An optimizer with a group for each rate.
SGD with_rates(const Rates& rates) {
  SGD optimizer(std::vector<OptimizerParamGroup>(), 1.0);
  for (const double rate : rates)
    optimizer.add_param_group({{}, std::make_unique<SGDOptions>(rate)});
  return optimizer;
}

/// The rate of the first group after each call.
Rates follow(LRScheduler& scheduler, int calls) {
  Rates rates;
  for (int i = 0; i < calls; ++i) {
    scheduler.step();
    rates.push_back(scheduler.get_last_lr()[0]);
  }
  return rates;
}

Rates follow(Plateau& scheduler, const std::vector<double>& metrics) {
  Rates rates;
  for (const double metric : metrics) {
    scheduler.step(metric);
    rates.push_back(scheduler.get_last_lr()[0]);
  }
  return rates;
}

TEST(StepLr, FollowsLibtorch) {
  SGD optimizer = with_rates({1, 8});
  StepLR scheduler(optimizer, 3, 0.5);
  EXPECT_THAT(follow(scheduler, 8), ElementsAre(1, 1, 1, 0.5, 0.5, 0.5, 0.25, 0.25));
  EXPECT_EQ(optimizer.param_groups()[1].options().get_lr(), 2);
}

TEST(CosineAnnealingLr, FollowsPythonPastTheBottomAndAfterAChangeByHand) {
  SGD optimizer = with_rates({1});
  CosineAnnealingLR scheduler(optimizer, 4, 0.1);
  EXPECT_NEAR(follow(scheduler, 1)[0], 0.8681980515339464, 1e-14);
  optimizer.param_groups()[0].options().set_lr(0.5);
  const Rates expected = {0.334314575050762,
                          0.168629150101524,
                          0.1,
                          0.2318019484660536,
                          0.55,
                          0.8681980515339467,
                          1,
                          0.8681980515339468,
                          0.55};
  EXPECT_THAT(follow(scheduler, 9), Pointwise(DoubleNear(1e-14), expected));
}

TEST(LambdaLr, ScalesTheFirstRatesFromTheStart) {
  SGD optimizer = with_rates({8, 1});
  LambdaLR scheduler(optimizer,
                     {[](int64_t n) { return (n + 1) / 4.0; }, [](int64_t n) { return n; }});
  EXPECT_THAT(scheduler.get_last_lr(), ElementsAre(2, 0));
  EXPECT_THAT(follow(scheduler, 3), ElementsAre(4, 6, 8));
  EXPECT_THAT(scheduler.get_last_lr(), ElementsAre(8, 3));
}

double halving(int64_t calls) { return std::pow(0.5, calls); }

TEST(Scheduler, ASecondOneStartsFromTheInitialRate) {
  SGD optimizer = with_rates({1});
  LambdaLR up(optimizer, [](int64_t n) { return n / 4.0; }), down(optimizer, halving);
  EXPECT_EQ(follow(up, 4).back(), 1);
  EXPECT_THAT(follow(down, 2), ElementsAre(0.5, 0.25));
  Plateau plateau(optimizer, Plateau::min, 0.5, 0);
  EXPECT_THAT(follow(plateau, {1, 1}), ElementsAre(0.25, 0.125));

  SGD resumed = with_rates({5});
  resumed.load_state_dict(optimizer.state_dict());
  EXPECT_THAT(LambdaLR(resumed, halving).get_last_lr(), ElementsAre(1));

  optimizer.param_groups()[0].options().set_lr(3);
  EXPECT_THAT(LambdaLR(optimizer, halving).get_last_lr(), ElementsAre(3));
}

TEST(CosineAnnealingLr, StartsAgainAfterAnother) {
  SGD optimizer = with_rates({1});
  for (int run = 0; run < 2; ++run) {
    CosineAnnealingLR scheduler(optimizer, 2);
    EXPECT_THAT(scheduler.get_last_lr(), ElementsAre(1));
    EXPECT_THAT(follow(scheduler, 2), Pointwise(DoubleNear(1e-14), Rates{0.5, 0}));
  }
}

TEST(Scheduler, StartsAtZeroOnlyWhereThatIsMeant) {
  SGD optimizer = with_rates({1});
  const auto anneal = [&] {
    CosineAnnealingLR scheduler(optimizer, 2);
    return follow(scheduler, 2).back();
  };
  EXPECT_EQ(anneal(), 0);
  EXPECT_THAT(StepLR(optimizer, 2).get_last_lr(), ElementsAre(1));
  EXPECT_EQ(anneal(), 0);
  EXPECT_THAT(Plateau(optimizer).get_last_lr(), ElementsAre(1));

  const LambdaLR warm_up(optimizer, [](int64_t n) { return n / 4.0; });
  EXPECT_THAT(StepLR(optimizer, 2).get_last_lr(), ElementsAre(0));

  SGD frozen = with_rates({1});
  CosineAnnealingLR scheduler(frozen, 4);
  frozen.param_groups()[0].options().set_lr(0);
  EXPECT_THAT(follow(scheduler, 2), ElementsAre(0, 0));

  // An optimizer of format version 1 has no initial rate, but its scheduler has.
  SGD resumed = with_rates({0});
  CosineAnnealingLR(resumed, 4).load_state_dict(scheduler.state_dict());
  EXPECT_THAT(LambdaLR(resumed, halving).get_last_lr(), ElementsAre(1));
}

TEST(ReduceLrOnPlateau, FollowsLibtorch) {
  SGD optimizer = with_rates({1, 1});
  Plateau scheduler(optimizer, Plateau::min, 0.5, 1, 0.1, Plateau::rel, 2, {0.1875, 0});
  EXPECT_THAT(follow(scheduler, {10, 9.5, 9.2, 8, 8, 8, 8, 8, 8, 8, 8}),
              ElementsAre(1, 1, 0.5, 0.5, 0.5, 0.5, 0.25, 0.25, 0.25, 0.25, 0.1875));
  EXPECT_EQ(scheduler.get_last_lr()[1], 0.125);
}

TEST(ReduceLrOnPlateau, KnowsEachKindOfImprovement) {
  const auto expect_two_cuts = [](Plateau::SchedulerMode mode, Plateau::ThresholdMode kind,
                                  double threshold, const std::vector<double>& metrics) {
    SGD optimizer = with_rates({1});
    Plateau scheduler(optimizer, mode, 0.5, 0, threshold, kind);
    EXPECT_THAT(follow(scheduler, metrics), ElementsAre(1, 0.5, 0.5, 0.25, 0.25));
  };
  expect_two_cuts(Plateau::max, Plateau::abs, 0.5, {1, 1.4, 2, 2.5, 3.1});
  expect_two_cuts(Plateau::max, Plateau::rel, 0.1, {1, 1.05, 2, 2.15, 3.1});
  expect_two_cuts(Plateau::min, Plateau::abs, 0.5, {3, 2.7, 2, NAN, 1});
  expect_two_cuts(Plateau::min, Plateau::rel, 0.1, {-1, -0.95, -2, -2.15, -3});
}

TEST(ReduceLrOnPlateau, ReportsChangesAndSkipsTinyOnes) {
  SGD optimizer = with_rates({1});
  Plateau scheduler(optimizer, Plateau::min, 0.5, 0, 0, Plateau::rel, 0, {}, 0.3, true);
  ::testing::internal::CaptureStdout();
  const Rates rates = follow(scheduler, {1, 1, 1});
  EXPECT_EQ(::testing::internal::GetCapturedStdout(),
            "Epoch 2: group 0 now learns at the rate 0.5\n");
  EXPECT_THAT(rates, ElementsAre(1, 0.5, 0.5));
}

template <class Scheduler, class Calls, class... Arguments>
void expect_exact_resume(const Calls& calls, const Arguments&... arguments) {
  SGD first = with_rates({0.3, 0.7});
  Scheduler unbroken(first, arguments...);
  follow(unbroken, calls);

  SGD second = with_rates({5, 5});
  Scheduler resumed(second, arguments...);
  resumed.load_state_dict(unbroken.state_dict());
  EXPECT_EQ(resumed.get_last_lr(), unbroken.get_last_lr());
  EXPECT_EQ(follow(resumed, calls), follow(unbroken, calls));
}

TEST(Scheduler, ResumesExactly) {
  expect_exact_resume<StepLR>(5, 3U, 0.3);
  expect_exact_resume<CosineAnnealingLR>(5, 7, 0.01);
  expect_exact_resume<LambdaLR>(5, [](int64_t n) { return 1.0 / (n + 2); });
  for (const size_t calls : {3, 5}) {  // in the midst of the patience, and of the cooldown
    expect_exact_resume<Plateau>(Rates(calls, 1), Plateau::min, 0.3, 2, 0.0, Plateau::rel, 2);
  }
}

TEST(Scheduler, ABadLoadChangesNothing) {
  SGD optimizer = with_rates({1});
  StepLR scheduler(optimizer, 1, 0.5);
  auto saved = scheduler.state_dict();
  follow(scheduler, 2);
  saved["base_lrs"] = tensor({1.0, 2.0});
  saved["last_lr"] = tensor({-1.0});
  EXPECT_ERROR(scheduler.load_state_dict(saved), "'base_lrs' is [2], not [1]", "the rate -1");
  EXPECT_ERROR(Plateau(optimizer).load_state_dict(scheduler.state_dict()), "'best' is missing");
  EXPECT_THAT(follow(scheduler, 1), ElementsAre(0.25));
}

TEST(Scheduler, RefusesBadArguments) {
  SGD optimizer = with_rates({1, 1});
  EXPECT_ERROR(StepLR(optimizer, 0), "StepLR", "step_size");
  EXPECT_ERROR(StepLR(optimizer, -2), "StepLR", "-2");
  EXPECT_ERROR(StepLR(optimizer, 1, -1), "StepLR", "gamma");
  EXPECT_ERROR(CosineAnnealingLR(optimizer, 0), "T_max");
  EXPECT_ERROR(LambdaLR(optimizer, LambdaLR::Factor()), "LambdaLR", "empty");
  EXPECT_ERROR(LambdaLR(optimizer, std::vector<LambdaLR::Factor>()), "0 functions for 2");
  EXPECT_ERROR(Plateau(optimizer, Plateau::min, 1), "factor", "[0, 1)");
  EXPECT_ERROR(Plateau(optimizer, Plateau::min, 0.5, 1, 0, Plateau::rel, 0, {1, 1, 1}),
               "3 rates for 2");

  LambdaLR scheduler(optimizer, {[](int64_t n) { return n + 1; }, [](int64_t n) { return -n; }});
  EXPECT_ERROR(scheduler.step(), "learning rate", "-1");
  EXPECT_THAT(scheduler.get_last_lr(), ElementsAre(1, 0));
  optimizer.add_param_group(std::vector<Tensor>());
  EXPECT_ERROR(scheduler.step(), "made for 2", "now there are 3");
}

}  // namespace
}  // namespace spoolgrad::optim
