#include <spoolgrad/nn/optim/adam.h>

#include <utility>

#include "nn/src/optim/option_tools.h"
#include "nn/src/optim/update_rule.h"

namespace spoolgrad::optim {
namespace {

using detail::GroupOption;

template <class Options>
void check_adam(const char* name, const Options& options) {
  detail::check_not_negative(name, "lr", options.lr());
  detail::check_not_negative(name, "eps", options.eps());
  detail::check_not_negative(name, "weight_decay", options.weight_decay());
  const auto [beta1, beta2] = options.betas();
  SPOOLGRAD_REQUIRE(0 <= beta1 && beta1 < 1 && 0 <= beta2 && beta2 < 1, name,
                    "the betas must lie in [0, 1), but they are ", beta1, " and ", beta2);
}

std::vector<detail::OptionSlot> adam_slots(GroupOption<double>& lr,
                                           GroupOption<AdamOptions::betas_t>& betas,
                                           GroupOption<double>& eps,
                                           GroupOption<double>& weight_decay,
                                           GroupOption<bool>& amsgrad) {
  return {slot("lr", lr),
          {"betas.0", betas.is_set(), &std::get<0>(betas.value)},
          {"betas.1", betas.is_set(), &std::get<1>(betas.value)},
          slot("eps", eps),
          slot("weight_decay", weight_decay),
          slot("amsgrad", amsgrad)};
}

/// The two optimizers differ in which setting their weight decay goes to.
template <class Options>
detail::UpdateRule adam_rule(const char* name, const OptimizerOptions& options,
                             double kernels::OptimizerSettings::*decay) {
  const auto& adam = detail::options_as<Options>(options);
  kernels::OptimizerSettings settings = {.lr = adam.lr(),
                                         .beta1 = std::get<0>(adam.betas()),
                                         .beta2 = std::get<1>(adam.betas()),
                                         .eps = adam.eps()};
  settings.*decay = adam.weight_decay();
  return {.name = name,
          .launch = detail::launch_formula<kernels::AdamFormula>,
          .settings = settings,
          .buffers = {{{"exp_avg"}, {"exp_avg_sq"}, {"max_exp_avg_sq", adam.amsgrad()}}}};
}

}  // namespace

AdamOptions::AdamOptions() = default;
AdamOptions::AdamOptions(double rate) { lr(rate); }

void AdamOptions::check() const { check_adam("Adam", *this); }

std::vector<detail::OptionSlot> AdamOptions::slots() {
  return adam_slots(lr_, betas_, eps_, weight_decay_, amsgrad_);
}

Adam::Adam(std::vector<Tensor> params, const AdamOptions& defaults)
    : FusedOptimizer({OptimizerParamGroup(std::move(params))}, defaults) {}

Adam::Adam(const std::vector<OptimizerParamGroup>& groups, const AdamOptions& defaults)
    : FusedOptimizer(groups, defaults) {}

detail::StateKind Adam::state_kind() const { return detail::state_kind_of<Adam, AdamParamState>(); }

detail::UpdateRule Adam::rule_for(const OptimizerOptions& options) const {
  return adam_rule<AdamOptions>("Adam::step", options, &kernels::OptimizerSettings::weight_decay);
}

AdamWOptions::AdamWOptions() = default;
AdamWOptions::AdamWOptions(double rate) { lr(rate); }

void AdamWOptions::check() const { check_adam("AdamW", *this); }

std::vector<detail::OptionSlot> AdamWOptions::slots() {
  return adam_slots(lr_, betas_, eps_, weight_decay_, amsgrad_);
}

AdamW::AdamW(std::vector<Tensor> params, const AdamWOptions& defaults)
    : FusedOptimizer({OptimizerParamGroup(std::move(params))}, defaults) {}

AdamW::AdamW(const std::vector<OptimizerParamGroup>& groups, const AdamWOptions& defaults)
    : FusedOptimizer(groups, defaults) {}

detail::StateKind AdamW::state_kind() const {
  return detail::state_kind_of<AdamW, AdamWParamState>();
}

detail::UpdateRule AdamW::rule_for(const OptimizerOptions& options) const {
  return adam_rule<AdamWOptions>("AdamW::step", options,
                                 &kernels::OptimizerSettings::decoupled_decay);
}

}  // namespace spoolgrad::optim
