#include <spoolgrad/nn/optim/adagrad.h>

#include <utility>

#include "nn/src/optim/option_tools.h"
#include "nn/src/optim/update_rule.h"

namespace spoolgrad::optim {

AdagradOptions::AdagradOptions() = default;
AdagradOptions::AdagradOptions(double rate) { lr(rate); }

std::vector<detail::OptionSlot> AdagradOptions::slots() {
  using detail::slot;
  return {slot("lr", lr_), slot("lr_decay", lr_decay_), slot("weight_decay", weight_decay_),
          slot("initial_accumulator_value", initial_accumulator_value_), slot("eps", eps_)};
}

void AdagradOptions::check() const {
  detail::check_not_negative("Adagrad", "lr", lr());
  detail::check_not_negative("Adagrad", "lr_decay", lr_decay());
  detail::check_not_negative("Adagrad", "weight_decay", weight_decay());
  detail::check_not_negative("Adagrad", "initial_accumulator_value", initial_accumulator_value());
  detail::check_not_negative("Adagrad", "eps", eps());
}

Adagrad::Adagrad(std::vector<Tensor> params, const AdagradOptions& defaults)
    : FusedOptimizer({OptimizerParamGroup(std::move(params))}, defaults) {}

Adagrad::Adagrad(const std::vector<OptimizerParamGroup>& groups, const AdagradOptions& defaults)
    : FusedOptimizer(groups, defaults) {}

detail::StateKind Adagrad::state_kind() const {
  return detail::state_kind_of<Adagrad, AdagradParamState>(/*is_eager=*/true);
}

detail::UpdateRule Adagrad::rule_for(const OptimizerOptions& options) const {
  const auto& adagrad = detail::options_as<AdagradOptions>(options);
  return {.name = "Adagrad::step",
          .launch = detail::launch_formula<kernels::AdagradFormula>,
          .settings = {.lr = adagrad.lr(),
                       .lr_decay = adagrad.lr_decay(),
                       .weight_decay = adagrad.weight_decay(),
                       .eps = adagrad.eps()},
          .buffers = {{{.name = "sum", .start = adagrad.initial_accumulator_value()}}}};
}

}  // namespace spoolgrad::optim
