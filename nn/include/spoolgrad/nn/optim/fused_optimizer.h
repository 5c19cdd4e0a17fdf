#pragma once

#include <spoolgrad/core/ordered_dict.h>
#include <spoolgrad/nn/optim/optimizer.h>

#include <memory>
#include <string>
#include <vector>

namespace spoolgrad::detail {
struct StateKind;
struct UpdateRule;
class Updater;
}  // namespace spoolgrad::detail

namespace spoolgrad::optim {

/// The base of the built-in optimizers, which update a group in one pass of one kernel. A parameter
/// that is listed twice is updated once, and a step that throws has updated none.
class FusedOptimizer : public Optimizer {
 public:
  FusedOptimizer(FusedOptimizer&& other) noexcept;
  FusedOptimizer& operator=(FusedOptimizer&& other) noexcept;
  ~FusedOptimizer() override;

  Tensor step(LossClosure closure = nullptr) override;

  /// A parameter's optimizer state, under PyTorch's names: "step", "exp_avg" and so on, and
  /// "master_weight", the float32 value of a 16-bit parameter. These share the state's memory.
  /// There are none before the parameter's first update.
  OrderedDict<std::string, Tensor> state_of(const Tensor& parameter) const;

  /// A copy of all state and options, under keys like "state.0.exp_avg" and "param_groups.0.lr".
  OrderedDict<std::string, Tensor> state_dict() const;
  /// Returns to a state_dict() of an optimizer with the same groups, writing into the state that
  /// exists. If anything does not fit, it throws and changes nothing.
  void load_state_dict(const OrderedDict<std::string, Tensor>& saved);

  /// The same through an archive.
  void save(serialize::OutputArchive& archive) const override;
  void load(serialize::InputArchive& archive) override;

  /// From the first call on, each step also looks up its parameters in this map.
  const StateMap& state() const override;
  using Optimizer::state;

 protected:
  FusedOptimizer(const std::vector<OptimizerParamGroup>& groups, const OptimizerOptions& defaults);

 private:
  /// The kernel, the numbers and the state that a group with these options needs.
  virtual detail::UpdateRule rule_for(const OptimizerOptions& options) const = 0;
  virtual detail::StateKind state_kind() const = 0;

  /// The Updater, which has taken in what the program changed in state().
  detail::Updater& updater(const char* operation) const;

  /// What a replayed step calls before each replay of step().
  std::function<bool()> replay_preparation();
  /// Returns a function that is true the first time that each option differs from its value now.
  std::function<bool()> watch_options() const;

  std::unique_ptr<detail::Updater> updater_;
  /// A replayed step watches this weakly, to learn that the optimizer has moved or is gone.
  std::shared_ptr<void> lifeline_;
};

}  // namespace spoolgrad::optim
