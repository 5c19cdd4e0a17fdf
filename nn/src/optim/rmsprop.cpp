#include <spoolgrad/nn/optim/rmsprop.h>

#include <utility>

#include "nn/src/optim/option_tools.h"
#include "nn/src/optim/update_rule.h"

namespace spoolgrad::optim {

RMSpropOptions::RMSpropOptions() = default;
RMSpropOptions::RMSpropOptions(double rate) { lr(rate); }

std::vector<detail::OptionSlot> RMSpropOptions::slots() {
  using detail::slot;
  return {slot("lr", lr_),
          slot("alpha", alpha_),
          slot("eps", eps_),
          slot("weight_decay", weight_decay_),
          slot("momentum", momentum_),
          slot("centered", centered_)};
}

void RMSpropOptions::check() const {
  detail::check_not_negative("RMSprop", "lr", lr());
  detail::check_not_negative("RMSprop", "eps", eps());
  detail::check_not_negative("RMSprop", "weight_decay", weight_decay());
  detail::check_not_negative("RMSprop", "momentum", momentum());
  SPOOLGRAD_REQUIRE(0 <= alpha() && alpha() <= 1, "RMSprop", "alpha must lie in [0, 1], but it is ",
                    alpha());
}

RMSprop::RMSprop(std::vector<Tensor> params, const RMSpropOptions& defaults)
    : FusedOptimizer({OptimizerParamGroup(std::move(params))}, defaults) {}

RMSprop::RMSprop(const std::vector<OptimizerParamGroup>& groups, const RMSpropOptions& defaults)
    : FusedOptimizer(groups, defaults) {}

detail::StateKind RMSprop::state_kind() const {
  return detail::state_kind_of<RMSprop, RMSpropParamState>();
}

detail::UpdateRule RMSprop::rule_for(const OptimizerOptions& options) const {
  const auto& rmsprop = detail::options_as<RMSpropOptions>(options);
  return {.name = "RMSprop::step",
          .launch = detail::launch_formula<kernels::RmsPropFormula>,
          .settings = {.lr = rmsprop.lr(),
                       .weight_decay = rmsprop.weight_decay(),
                       .momentum = rmsprop.momentum(),
                       .beta2 = rmsprop.alpha(),
                       .eps = rmsprop.eps()},
          .buffers = {{{"square_avg"},
                       {"grad_avg", rmsprop.centered()},
                       {"momentum_buffer", rmsprop.momentum() != 0}}}};
}

}  // namespace spoolgrad::optim
