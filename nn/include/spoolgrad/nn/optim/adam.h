#pragma once

#include <spoolgrad/nn/optim/fused_optimizer.h>

#include <tuple>
#include <vector>

namespace spoolgrad::optim {

/// The options of Adam. A learning rate converts to them.
struct AdamOptions : OptimizerCloneableOptions<AdamOptions> {
  using betas_t = std::tuple<double, double>;

  AdamOptions();
  AdamOptions(double rate);

  void check() const override;
  std::vector<detail::OptionSlot> slots() override;

  SPOOLGRAD_GROUP_OPTION(double, lr, 1e-3);
  SPOOLGRAD_GROUP_OPTION(betas_t, betas, betas_t(0.9, 0.999));
  SPOOLGRAD_GROUP_OPTION(double, eps, 1e-8);
  SPOOLGRAD_GROUP_OPTION(double, weight_decay, 0);
  SPOOLGRAD_GROUP_OPTION(bool, amsgrad, false);
};

/// Divides the gradient's first moment (its running mean) by the square root of its second.
class Adam : public FusedOptimizer {
 public:
  explicit Adam(std::vector<Tensor> params, const AdamOptions& defaults = {});
  explicit Adam(const std::vector<OptimizerParamGroup>& groups, const AdamOptions& defaults = {});

 private:
  detail::UpdateRule rule_for(const OptimizerOptions& options) const override;
  detail::StateKind state_kind() const override;
};

/// The options of AdamW. A learning rate converts to them.
struct AdamWOptions : OptimizerCloneableOptions<AdamWOptions> {
  using betas_t = AdamOptions::betas_t;

  AdamWOptions();
  AdamWOptions(double rate);

  void check() const override;
  std::vector<detail::OptionSlot> slots() override;

  SPOOLGRAD_GROUP_OPTION(double, lr, 1e-3);
  SPOOLGRAD_GROUP_OPTION(betas_t, betas, betas_t(0.9, 0.999));
  SPOOLGRAD_GROUP_OPTION(double, eps, 1e-8);
  SPOOLGRAD_GROUP_OPTION(double, weight_decay, 1e-2);
  SPOOLGRAD_GROUP_OPTION(bool, amsgrad, false);
};

/// Adam with decoupled weight decay, which shrinks the parameter and stays out of the moments.
class AdamW : public FusedOptimizer {
 public:
  explicit AdamW(std::vector<Tensor> params, const AdamWOptions& defaults = {});
  explicit AdamW(const std::vector<OptimizerParamGroup>& groups, const AdamWOptions& defaults = {});

 private:
  detail::UpdateRule rule_for(const OptimizerOptions& options) const override;
  detail::StateKind state_kind() const override;
};

}  // namespace spoolgrad::optim
