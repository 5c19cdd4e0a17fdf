#include <spoolgrad/nn/optim/sgd.h>

#include <cmath>
#include <utility>

#include "nn/src/optim/option_tools.h"
#include "nn/src/optim/update_rule.h"

namespace spoolgrad::optim {

SGDOptions::SGDOptions(double rate) { lr(rate); }

std::vector<detail::OptionSlot> SGDOptions::slots() {
  using detail::slot;
  return {slot("lr", lr_), slot("momentum", momentum_), slot("dampening", dampening_),
          slot("weight_decay", weight_decay_), slot("nesterov", nesterov_)};
}

void SGDOptions::check() const {
  detail::check_not_negative("SGD", "lr", lr());
  detail::check_not_negative("SGD", "momentum", momentum());
  detail::check_not_negative("SGD", "weight_decay", weight_decay());
  SPOOLGRAD_REQUIRE(std::isfinite(dampening()), "SGD", "dampening must be finite, but it is ",
                    dampening());
  SPOOLGRAD_REQUIRE(!nesterov() || (momentum() > 0 && dampening() == 0), "SGD",
                    "nesterov needs a momentum and no dampening, but they are ", momentum(),
                    " and ", dampening());
}

SGD::SGD(std::vector<Tensor> params, const SGDOptions& defaults)
    : FusedOptimizer({OptimizerParamGroup(std::move(params))}, defaults) {}

SGD::SGD(const std::vector<OptimizerParamGroup>& groups, const SGDOptions& defaults)
    : FusedOptimizer(groups, defaults) {}

detail::StateKind SGD::state_kind() const { return detail::state_kind_of<SGD, SGDParamState>(); }

detail::UpdateRule SGD::rule_for(const OptimizerOptions& options) const {
  const auto& sgd = detail::options_as<SGDOptions>(options);
  return {.name = "SGD::step",
          .launch = detail::launch_formula<kernels::SgdFormula>,
          .settings = {.lr = sgd.lr(),
                       .weight_decay = sgd.weight_decay(),
                       .momentum = sgd.momentum(),
                       .dampening = sgd.dampening(),
                       .nesterov = sgd.nesterov()},
          .buffers = {{{"momentum_buffer", sgd.momentum() != 0}}}};
}

}  // namespace spoolgrad::optim
