#pragma once

#include <spoolgrad/nn/optim/fused_optimizer.h>

#include <vector>

namespace spoolgrad::optim {

/// The options of SGD. A learning rate converts to them.
struct SGDOptions : OptimizerCloneableOptions<SGDOptions> {
  SGDOptions(double rate);

  void check() const override;
  std::vector<detail::OptionSlot> slots() override;

  SPOOLGRAD_GROUP_OPTION(double, lr, 1e-3);
  SPOOLGRAD_GROUP_OPTION(double, momentum, 0);
  SPOOLGRAD_GROUP_OPTION(double, dampening, 0);
  SPOOLGRAD_GROUP_OPTION(double, weight_decay, 0);
  SPOOLGRAD_GROUP_OPTION(bool, nesterov, false);
};

/// Stochastic gradient descent, with or without momentum.
class SGD : public FusedOptimizer {
 public:
  explicit SGD(std::vector<Tensor> params, const SGDOptions& defaults);
  explicit SGD(const std::vector<OptimizerParamGroup>& groups, const SGDOptions& defaults);

 private:
  detail::UpdateRule rule_for(const OptimizerOptions& options) const override;
  detail::StateKind state_kind() const override;
};

}  // namespace spoolgrad::optim
