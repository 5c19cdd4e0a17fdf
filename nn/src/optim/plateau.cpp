#include <spoolgrad/nn/optim/plateau.h>
#include <spoolgrad/ops/creation.h>

#include <algorithm>
#include <cmath>
#include <iostream>
#include <limits>
#include <utility>

#include "nn/src/optim/learning_rates.h"

namespace spoolgrad::optim {
namespace {

constexpr const char* kName = "ReduceLROnPlateau";
constexpr double kInfinity = std::numeric_limits<double>::infinity();

}  // namespace

ReduceLROnPlateauScheduler::ReduceLROnPlateauScheduler(
    Optimizer& optimizer, SchedulerMode mode, double factor, int patience, double threshold,
    ThresholdMode threshold_mode, int cooldown, std::vector<float> min_lr, double eps, bool verbose)
    : optimizer_(optimizer),
      mode_(mode),
      factor_(factor),
      patience_(patience),
      threshold_(threshold),
      threshold_mode_(threshold_mode),
      cooldown_(cooldown),
      min_lr_(std::move(min_lr)),
      eps_(eps),
      verbose_(verbose),
      progress_{.best = mode == min ? kInfinity : -kInfinity} {
  SPOOLGRAD_REQUIRE(0 <= factor && factor < 1, kName, "factor must lie in [0, 1), but it is ",
                    factor);
  detail::check_not_negative(kName, "patience", patience);
  detail::check_not_negative(kName, "threshold", threshold);
  detail::check_not_negative(kName, "cooldown", cooldown);
  detail::check_not_negative(kName, "eps", eps);
  for (const float lowest : min_lr_) detail::check_not_negative(kName, "min_lr", lowest);
  if (min_lr_.empty()) min_lr_ = {0};
  check_groups();
  for (OptimizerParamGroup& group : optimizer.param_groups()) group.restart_if_annealed();
}

void ReduceLROnPlateauScheduler::check_groups() const {
  const size_t groups = optimizer_.param_groups().size();
  SPOOLGRAD_REQUIRE(min_lr_.size() == 1 || min_lr_.size() == groups, kName, "min_lr has ",
                    min_lr_.size(), " rates for ", groups, " parameter groups");
}

bool ReduceLROnPlateauScheduler::improves(double metric) const {
  const double best = progress_.best;
  // The magnitude, so that a negative metric must improve by the margin too.
  const double scale = threshold_mode_ == rel && std::isfinite(best) ? std::abs(best) : 1;
  return mode_ == min ? metric < best - threshold_ * scale : metric > best + threshold_ * scale;
}

void ReduceLROnPlateauScheduler::step(double metric) {
  check_groups();
  ++progress_.calls;
  if (improves(metric)) {
    progress_.best = metric;
    progress_.bad_calls = 0;
  } else {
    ++progress_.bad_calls;
  }

  if (progress_.cooldown_left > 0) {
    --progress_.cooldown_left;
    progress_.bad_calls = 0;
  } else if (progress_.bad_calls > patience_) {
    reduce();
    progress_.cooldown_left = cooldown_;
    progress_.bad_calls = 0;
  }
}

void ReduceLROnPlateauScheduler::reduce() {
  std::vector<double> rates = get_last_lr();
  for (size_t i = 0; i < rates.size(); ++i) {
    const double lowest = min_lr_[min_lr_.size() == 1 ? 0 : i];
    const double lowered = std::max(rates[i] * factor_, lowest);
    if (rates[i] - lowered <= eps_) continue;
    rates[i] = lowered;
    if (!verbose_) continue;
    std::cout << str("Epoch ", progress_.calls, ": group ", i, " now learns at the rate ", lowered,
                     "\n");
  }
  detail::set_rates(kName, optimizer_, rates);
}

std::vector<double> ReduceLROnPlateauScheduler::get_last_lr() const {
  return detail::rates_of(optimizer_);
}

OrderedDict<std::string, Tensor> ReduceLROnPlateauScheduler::state_dict() const {
  return {{"best", full({}, progress_.best, kFloat64)},
          {"last_epoch", full({}, progress_.calls, kInt64)},
          {"num_bad_epochs", full({}, progress_.bad_calls, kInt64)},
          {"cooldown_counter", full({}, progress_.cooldown_left, kInt64)},
          {"last_lr", tensor(get_last_lr(), kFloat64)}};
}

void ReduceLROnPlateauScheduler::load_state_dict(const OrderedDict<std::string, Tensor>& saved) {
  detail::StateReader reader(saved);
  const Progress progress = {.best = reader.number("best"),
                             .calls = reader.count("last_epoch"),
                             .bad_calls = reader.count("num_bad_epochs"),
                             .cooldown_left = reader.count("cooldown_counter")};
  if (std::isnan(progress.best)) reader.complain("best", "is NaN");
  const std::vector<double> rates = read_rates(reader, "last_lr", optimizer_);
  reader.check();

  detail::set_rates("load_state_dict", optimizer_, rates);
  progress_ = progress;
}

}  // namespace spoolgrad::optim
