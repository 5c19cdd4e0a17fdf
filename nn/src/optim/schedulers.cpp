#include <spoolgrad/nn/optim/schedulers.h>
#include <spoolgrad/ops/creation.h>

#include <cmath>
#include <limits>
#include <numbers>
#include <utility>

#include "core/src/observer.h"
#include "nn/src/optim/learning_rates.h"

namespace spoolgrad::optim {

LRScheduler::LRScheduler(Optimizer& optimizer) : optimizer_(optimizer) {
  for (OptimizerParamGroup& group : optimizer.param_groups()) {
    group.restart_if_annealed();
    base_lrs_.push_back(group.initial_lr().value_or(group.options().get_lr()));
    group.set_initial_lr(base_lrs_.back(), /*is_start=*/true);
  }
}

void LRScheduler::step() {
  detail::notify(&detail::Observer::on_side_effect,
                 "it steps a scheduler; do that after each call instead");
  detail::set_rates("LRScheduler::step", optimizer_, get_lrs());
  ++step_count_;
  // Keep the base rates, even if the user has set a rate since the last call.
  std::vector<OptimizerParamGroup>& groups = optimizer_.param_groups();
  for (size_t i = 0; i < groups.size() && i < base_lrs_.size(); ++i) {
    groups[i].set_initial_lr(base_lrs_[i]);
  }
}

void LRScheduler::start() { start_at("LRScheduler", base_lrs()); }

void LRScheduler::start_at(const char* operation, const std::vector<double>& rates) {
  detail::set_rates(operation, optimizer_, rates, /*is_start=*/true);
  step_count_ = 0;
}

std::vector<double> LRScheduler::get_last_lr() const { return detail::rates_of(optimizer_); }

const std::vector<double>& LRScheduler::base_lrs() const {
  SPOOLGRAD_REQUIRE(base_lrs_.size() == optimizer_.param_groups().size(), "LRScheduler",
                    "it was made for ", base_lrs_.size(), " parameter groups, but now there are ",
                    optimizer_.param_groups().size(),
                    "; make the scheduler after adding the groups");
  return base_lrs_;
}

OrderedDict<std::string, Tensor> LRScheduler::state_dict() const {
  // A group that came later counts as having started from its present rate.
  const std::vector<double> rates = get_last_lr();
  std::vector<double> first = rates;
  for (size_t i = 0; i < first.size() && i < base_lrs_.size(); ++i) first[i] = base_lrs_[i];
  return {{"last_epoch", full({}, int64_t{step_count_}, kInt64)},
          {"base_lrs", tensor(first, kFloat64)},
          {"last_lr", tensor(rates, kFloat64)}};
}

void LRScheduler::load_state_dict(const OrderedDict<std::string, Tensor>& saved) {
  detail::StateReader reader(saved);
  const int64_t calls = reader.count("last_epoch", std::numeric_limits<unsigned>::max());
  std::vector<double> first = read_rates(reader, "base_lrs", optimizer_);
  const std::vector<double> rates = read_rates(reader, "last_lr", optimizer_);
  reader.check();

  detail::set_rates("load_state_dict", optimizer_, rates);
  for (size_t i = 0; i < first.size(); ++i) {
    optimizer_.param_groups()[i].set_initial_lr(first[i], /*is_start=*/calls == 0);
  }
  base_lrs_ = std::move(first);
  step_count_ = static_cast<unsigned>(calls);
}

StepLR::StepLR(Optimizer& optimizer, unsigned step_size, double gamma)
    : LRScheduler(optimizer), step_size_(step_size), gamma_(gamma) {
  // A negative argument wraps around to a huge unsigned one.
  SPOOLGRAD_REQUIRE(static_cast<int>(step_size) > 0, "StepLR",
                    "step_size must be positive, but it is ", static_cast<int>(step_size));
  detail::check_not_negative("StepLR", "gamma", gamma);
}

OrderedDict<std::string, double> StepLR::schedule_arguments() const {
  return {{"step_size", static_cast<double>(step_size_)}, {"gamma", gamma_}};
}

std::vector<double> StepLR::get_lrs() {
  std::vector<double> rates = get_current_lrs();
  if (step_count_ > 0 && step_count_ % step_size_ == 0) {
    for (double& rate : rates) rate *= gamma_;
  }
  return rates;
}

CosineAnnealingLR::CosineAnnealingLR(Optimizer& optimizer, int64_t T_max, double eta_min)
    : LRScheduler(optimizer), half_period_(T_max), lowest_(eta_min) {
  SPOOLGRAD_REQUIRE(T_max > 0, "CosineAnnealingLR", "T_max must be positive, but it is ", T_max);
  detail::check_not_negative("CosineAnnealingLR", "eta_min", eta_min);
}

OrderedDict<std::string, double> CosineAnnealingLR::schedule_arguments() const {
  return {{"T_max", static_cast<double>(half_period_)}, {"eta_min", lowest_}};
}

// As in Python, a rate follows from the one before, so that other changes to it persist. At the
// minimum of the cosine that would divide by zero, so there it starts again from the base rate.
std::vector<double> CosineAnnealingLR::get_lrs() {
  const auto height = [&](int64_t calls) {
    const double turns = static_cast<double>(calls) / static_cast<double>(half_period_);
    return (1 + std::cos(std::numbers::pi * turns)) / 2;
  };
  const int64_t calls = step_count_;
  const double before = height(calls);
  const double after = height(calls + 1);

  const std::vector<double>& first = base_lrs();
  std::vector<double> rates = get_current_lrs();
  for (size_t i = 0; i < rates.size(); ++i) {
    rates[i] = before == 0 ? rates[i] + (first[i] - lowest_) * after
                           : lowest_ + (rates[i] - lowest_) * (after / before);
  }
  return rates;
}

LambdaLR::LambdaLR(Optimizer& optimizer, const Factor& factor)
    : LambdaLR(optimizer, std::vector<Factor>(optimizer.param_groups().size(), factor)) {}

LambdaLR::LambdaLR(Optimizer& optimizer, std::vector<Factor> factors)
    : LRScheduler(optimizer), factors_(std::move(factors)) {
  LambdaLR::start();
}

void LambdaLR::start() { start_at("LambdaLR", rates_after(0)); }

std::vector<double> LambdaLR::get_lrs() { return rates_after(int64_t{step_count_} + 1); }

std::vector<double> LambdaLR::rates_after(int64_t calls) const {
  std::vector<double> rates = base_lrs();
  SPOOLGRAD_REQUIRE(factors_.size() == rates.size(), "LambdaLR", "there are ", factors_.size(),
                    " functions for ", rates.size(), " parameter groups");
  for (size_t i = 0; i < rates.size(); ++i) {
    SPOOLGRAD_REQUIRE(factors_[i], "LambdaLR", "the function of group ", i, " is empty");
    rates[i] *= factors_[i](calls);
  }
  return rates;
}

}  // namespace spoolgrad::optim
