#pragma once

#include <spoolgrad/nn/optim/fused_optimizer.h>

#include <vector>

namespace spoolgrad::optim {

/// The options of RMSprop. A learning rate converts to them.
struct RMSpropOptions : OptimizerCloneableOptions<RMSpropOptions> {
  RMSpropOptions();
  RMSpropOptions(double rate);

  void check() const override;
  std::vector<detail::OptionSlot> slots() override;

  SPOOLGRAD_GROUP_OPTION(double, lr, 1e-2);
  SPOOLGRAD_GROUP_OPTION(double, alpha, 0.99);
  SPOOLGRAD_GROUP_OPTION(double, eps, 1e-8);
  SPOOLGRAD_GROUP_OPTION(double, weight_decay, 0);
  SPOOLGRAD_GROUP_OPTION(double, momentum, 0);
  SPOOLGRAD_GROUP_OPTION(bool, centered, false);
};

/// Divides the gradient by the square root of its running mean square, or if centered its variance.
class RMSprop : public FusedOptimizer {
 public:
  explicit RMSprop(std::vector<Tensor> params, const RMSpropOptions& defaults = {});
  explicit RMSprop(const std::vector<OptimizerParamGroup>& groups,
                   const RMSpropOptions& defaults = {});

 private:
  detail::UpdateRule rule_for(const OptimizerOptions& options) const override;
  detail::StateKind state_kind() const override;
};

}  // namespace spoolgrad::optim
