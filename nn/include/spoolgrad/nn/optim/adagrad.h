#pragma once

#include <spoolgrad/nn/optim/fused_optimizer.h>

#include <vector>

namespace spoolgrad::optim {

/// The options of Adagrad. A learning rate converts to them.
struct AdagradOptions : OptimizerCloneableOptions<AdagradOptions> {
  AdagradOptions();
  AdagradOptions(double rate);

  void check() const override;
  std::vector<detail::OptionSlot> slots() override;

  SPOOLGRAD_GROUP_OPTION(double, lr, 1e-2);
  SPOOLGRAD_GROUP_OPTION(double, lr_decay, 0);
  SPOOLGRAD_GROUP_OPTION(double, weight_decay, 0);
  SPOOLGRAD_GROUP_OPTION(double, initial_accumulator_value, 0);
  SPOOLGRAD_GROUP_OPTION(double, eps, 1e-10);
};

/// Divides the gradient by the square root of the sum of its past squares.
class Adagrad : public FusedOptimizer {
 public:
  explicit Adagrad(std::vector<Tensor> params, const AdagradOptions& defaults = {});
  explicit Adagrad(const std::vector<OptimizerParamGroup>& groups,
                   const AdagradOptions& defaults = {});

 private:
  detail::UpdateRule rule_for(const OptimizerOptions& options) const override;
  detail::StateKind state_kind() const override;
};

}  // namespace spoolgrad::optim
