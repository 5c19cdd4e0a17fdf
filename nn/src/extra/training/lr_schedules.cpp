#include <spoolgrad/nn/extra/lr_schedules.h>
#include <spoolgrad/ops/creation.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <string_view>
#include <utility>

#include "nn/src/optim/learning_rates.h"

namespace spoolgrad::optim {
namespace {

using ScheduleState = OrderedDict<std::string, Tensor>;

constexpr const char* kOneCycle = "OneCycleLR";
constexpr const char* kMomentumKey = "momentum";

std::vector<double> scaled(std::vector<double> rates, double factor) {
  for (double& rate : rates) rate *= factor;
  return rates;
}

void check_one_cycle(const OneCycleLROptions& options) {
  SPOOLGRAD_REQUIRE(0 <= options.pct_start() && options.pct_start() <= 1, kOneCycle,
                    "pct_start must lie in [0, 1], but it is ", options.pct_start());
  const std::string& curve = options.anneal_strategy();
  SPOOLGRAD_REQUIRE(curve == "cos" || curve == "linear", kOneCycle,
                    "anneal_strategy must be 'cos' or 'linear', but it is '", curve, "'");
  SPOOLGRAD_REQUIRE(options.div_factor() > 0 && options.final_div_factor() > 0, kOneCycle,
                    "div_factor and final_div_factor must be positive, but they are ",
                    options.div_factor(), " and ", options.final_div_factor());
  for (const double momentum : {options.base_momentum(), options.max_momentum()}) {
    SPOOLGRAD_REQUIRE(0 <= momentum && momentum < 1, kOneCycle,
                      "base_momentum and max_momentum must lie in [0, 1), but one is ", momentum);
  }
}

/// Moves the entries under `prefix` out of `state`.
ScheduleState split_off(ScheduleState& state, const std::string& prefix) {
  ScheduleState taken, rest;
  for (const auto& entry : state) {
    const bool is_taken = entry.key().starts_with(prefix);
    (is_taken ? taken : rest).insert(entry.key().substr(is_taken ? prefix.size() : 0), *entry);
  }
  state = std::move(rest);
  return taken;
}

}  // namespace

LinearLR::LinearLR(Optimizer& optimizer, double start_factor, double end_factor,
                   int64_t total_iters)
    : LRScheduler(optimizer),
      start_factor_(start_factor),
      end_factor_(end_factor),
      total_iters_(total_iters) {
  SPOOLGRAD_REQUIRE(0 < start_factor && start_factor <= 1, "LinearLR",
                    "start_factor must lie in (0, 1], but it is ", start_factor,
                    "; to start from 0, use LambdaLR");
  SPOOLGRAD_REQUIRE(0 <= end_factor && end_factor <= 1, "LinearLR",
                    "end_factor must lie in [0, 1], but it is ", end_factor);
  SPOOLGRAD_REQUIRE(total_iters > 0, "LinearLR", "total_iters must be positive, but it is ",
                    total_iters);
  start_at("LinearLR", scaled(get_current_lrs(), start_factor));
}

OrderedDict<std::string, double> LinearLR::schedule_arguments() const {
  return {{"start_factor", start_factor_},
          {"end_factor", end_factor_},
          {"total_iters", static_cast<double>(total_iters_)}};
}

void LinearLR::start() { start_at("LinearLR", scaled(base_lrs(), start_factor_)); }

// As in Python, a rate follows from the one before, so that other changes to it persist.
std::vector<double> LinearLR::get_lrs() {
  const auto factor = [&](int64_t calls) {
    return std::lerp(start_factor_, end_factor_,
                     static_cast<double>(calls) / static_cast<double>(total_iters_));
  };
  const int64_t calls = step_count_;
  return scaled(get_current_lrs(), calls < total_iters_ ? factor(calls + 1) / factor(calls) : 1);
}

ExponentialLR::ExponentialLR(Optimizer& optimizer, double gamma)
    : LRScheduler(optimizer), gamma_(gamma) {
  detail::check_not_negative("ExponentialLR", "gamma", gamma);
}

OrderedDict<std::string, double> ExponentialLR::schedule_arguments() const {
  return {{"gamma", gamma_}};
}

std::vector<double> ExponentialLR::get_lrs() { return scaled(get_current_lrs(), gamma_); }

OneCycleLR::OneCycleLR(Optimizer& optimizer, double max_lr, int64_t total_steps,
                       const OneCycleLROptions& options)
    : OneCycleLR(optimizer, std::vector<double>(optimizer.param_groups().size(), max_lr),
                 total_steps, options) {}

OneCycleLR::OneCycleLR(Optimizer& optimizer, std::vector<double> max_lr, int64_t total_steps,
                       const OneCycleLROptions& options)
    : LRScheduler(optimizer),
      max_lr_(std::move(max_lr)),
      total_steps_(total_steps),
      options_(options) {
  SPOOLGRAD_REQUIRE(total_steps > 0, kOneCycle, "total_steps must be positive, but it is ",
                    total_steps);
  check_one_cycle(options);
  for (const double peak : max_lr_) detail::check_not_negative(kOneCycle, "max_lr", peak);
  OneCycleLR::start();
  base_lrs_ = scaled(max_lr_, 1 / options.div_factor());
  for (size_t i = 0; i < base_lrs_.size(); ++i) {
    optimizer.param_groups()[i].set_initial_lr(base_lrs_[i], /*is_start=*/true);
  }
}

void OneCycleLR::start() { start_at(kOneCycle, rates_after(0)); }

std::vector<double> OneCycleLR::get_lrs() {
  SPOOLGRAD_REQUIRE(step_count_ < total_steps_, "OneCycleLR::step",
                    "the cycle has ended after its ", total_steps_,
                    " steps; make total_steps the epochs times the batches of one");
  return rates_after(int64_t{step_count_} + 1);
}

std::vector<double> OneCycleLR::rates_after(int64_t calls) {
  SPOOLGRAD_REQUIRE(max_lr_.size() == optimizer_.param_groups().size(), kOneCycle, "max_lr has ",
                    max_lr_.size(), " rates for ", optimizer_.param_groups().size(),
                    " parameter groups");
  const double high = options_.max_momentum();
  for (double* momentum : momenta()) {
    *momentum = value_after(calls, high, options_.base_momentum(), high);
  }
  const double first = 1 / options_.div_factor();
  return scaled(max_lr_, value_after(calls, first, 1, first / options_.final_div_factor()));
}

double OneCycleLR::value_after(int64_t calls, double first, double peak, double last) const {
  const auto now = static_cast<double>(calls);
  const auto between = [&](double begin, double end, double from, double to) {
    const double done = now >= end ? 1 : (now - begin) / (end - begin);
    const bool is_linear = options_.anneal_strategy() == "linear";
    return std::lerp(from, to, is_linear ? done : (1 - std::cos(std::numbers::pi * done)) / 2);
  };
  const auto total = static_cast<double>(total_steps_);
  const double top = options_.pct_start() * total - 1;
  if (now <= top) return between(0, top, first, peak);
  if (!options_.three_phase()) return between(top, total - 1, peak, last);
  if (now <= 2 * top) return between(top, 2 * top, peak, first);
  return between(2 * top, total - 1, first, last);
}

std::vector<double*> OneCycleLR::momenta() const {
  std::vector<double*> all;
  if (!options_.cycle_momentum()) return all;
  for (OptimizerParamGroup& group : optimizer_.param_groups()) {
    OptimizerOptions& options = group.options();
    const std::vector<detail::OptionSlot> slots = options.slots();
    const auto found = std::ranges::find_if(slots, [](const detail::OptionSlot& slot) {
      return std::string_view(slot.name) == "momentum" || std::string_view(slot.name) == "betas.0";
    });
    SPOOLGRAD_REQUIRE(found != slots.end(), kOneCycle,
                      "it can cycle the momentum of SGD, RMSprop, Adam and AdamW, but not of ",
                      detail::type_name(typeid(options)), "; set cycle_momentum(false)");
    all.push_back(found->number);
  }
  return all;
}

ScheduleState OneCycleLR::state_dict() const {
  ScheduleState state = LRScheduler::state_dict();
  std::vector<double> values;
  for (const double* momentum : momenta()) values.push_back(*momentum);
  state.insert(kMomentumKey, tensor(values, kFloat64));
  return state;
}

void OneCycleLR::load_state_dict(const ScheduleState& saved) {
  ScheduleState common, own;
  for (const auto& entry : saved) {
    (entry.key() == kMomentumKey ? own : common).insert(entry.key(), *entry);
  }
  const std::vector<double*> places = momenta();
  detail::StateReader reader(own);
  const auto values = reader.copy(kMomentumKey, {std::ssize(places)}, kFloat64).to_vector<double>();
  for (const double value : values) {
    if (!std::isfinite(value) || value < 0) reader.complain(kMomentumKey, str("holds ", value));
  }
  reader.check();
  LRScheduler::load_state_dict(common);
  for (size_t i = 0; i < places.size(); ++i) *places[i] = values[i];
}

SequentialLR::SequentialLR(Optimizer& optimizer,
                           const std::vector<std::reference_wrapper<LRScheduler>>& schedulers,
                           std::vector<int64_t> milestones)
    : LRScheduler(optimizer), schedulers_(schedulers), milestones_(std::move(milestones)) {
  SPOOLGRAD_REQUIRE(milestones_.size() + 1 == schedulers.size(), "SequentialLR",
                    "it needs one scheduler more than milestones, but has ", schedulers.size(),
                    " and ", milestones_.size());
  SPOOLGRAD_REQUIRE(
      std::ranges::is_sorted(milestones_) && (milestones_.empty() || milestones_[0] >= 0),
      "SequentialLR", "the milestones count all calls so far, so they cannot fall or ",
      "be negative, but they are ", IntArrayRef(milestones_));
  for (size_t i = 0; i < schedulers.size(); ++i) {
    SPOOLGRAD_REQUIRE(&schedulers[i].get().optimizer_ == &optimizer, "SequentialLR", "scheduler ",
                      i, " was made for another optimizer");
  }
  SequentialLR::start();
}

size_t SequentialLR::active_after(int64_t calls) const {
  return std::ranges::upper_bound(milestones_, calls) - milestones_.begin();
}

void SequentialLR::start() {
  schedulers_[active_after(0)].get().start();
  step_count_ = 0;
}

std::vector<double> SequentialLR::get_lrs() {
  const size_t active = active_after(int64_t{step_count_} + 1);
  LRScheduler& scheduler = schedulers_[active];
  active == active_after(step_count_) ? scheduler.step() : scheduler.start();
  return get_current_lrs();
}

ScheduleState SequentialLR::state_dict() const {
  ScheduleState state = LRScheduler::state_dict();
  for (size_t i = 0; i < schedulers_.size(); ++i) {
    for (const auto& entry : schedulers_[i].get().state_dict()) {
      state.insert(str("schedulers.", i, ".", entry.key()), *entry);
    }
  }
  return state;
}

void SequentialLR::load_state_dict(const ScheduleState& saved) {
  const auto load_all = [&](ScheduleState state) {
    for (size_t i = 0; i < schedulers_.size(); ++i) {
      schedulers_[i].get().load_state_dict(split_off(state, str("schedulers.", i, ".")));
    }
    LRScheduler::load_state_dict(state);
  };
  const ScheduleState before = state_dict();
  try {
    load_all(saved);
  } catch (...) {
    load_all(before);
    throw;
  }
}

}  // namespace spoolgrad::optim
