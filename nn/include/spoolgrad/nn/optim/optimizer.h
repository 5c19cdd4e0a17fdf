#pragma once

#include <spoolgrad/core/tensor.h>
#include <spoolgrad/nn/detail/archives.h>
#include <spoolgrad/nn/optim/options.h>
#include <spoolgrad/nn/optim/param_state.h>

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <unordered_map>
#include <vector>

namespace spoolgrad::optim {

/// Parameters that share their options. Both can be changed between steps.
class OptimizerParamGroup {
 public:
  /// Without options, the group gets a copy of its optimizer's.
  OptimizerParamGroup(std::vector<Tensor> params);
  OptimizerParamGroup(std::vector<Tensor> params, std::unique_ptr<OptimizerOptions> options);
  OptimizerParamGroup(const OptimizerParamGroup& other);
  OptimizerParamGroup(OptimizerParamGroup&& other) noexcept;
  OptimizerParamGroup& operator=(OptimizerParamGroup other) noexcept;
  ~OptimizerParamGroup();

  /// The parameters.
  std::vector<Tensor>& params() { return params_; }
  const std::vector<Tensor>& params() const { return params_; }

  /// The options, which throw if there are none.
  bool has_options() const { return options_ != nullptr; }
  OptimizerOptions& options();
  const OptimizerOptions& options() const;
  void set_options(std::unique_ptr<OptimizerOptions> options);

  /// The rate before schedulers changed it, which each further scheduler takes as its base. There
  /// is none before the first scheduler, nor after the rate was set by hand.
  std::optional<double> initial_lr() const;
  /// Says that a scheduler has derived the present rate from `rate`: in a step, or as its start.
  void set_initial_lr(std::optional<double> rate, bool is_start = false);
  /// For a new scheduler: goes back to initial_lr() if an earlier one has ended at a rate of 0.
  void restart_if_annealed();

 private:
  std::vector<Tensor> params_;
  std::unique_ptr<OptimizerOptions> options_;
  std::optional<double> initial_lr_;
  /// The rate that a scheduler last set. initial_lr_ counts only while the group still has it.
  double scheduled_lr_ = 0;
  bool is_at_start_ = false;
};

/// Moves parameters along their gradients. To write one, derive from this and override step().
class Optimizer {
 public:
  /// Computes the loss and its gradients anew, and returns the loss.
  using LossClosure = std::function<Tensor()>;
  /// The state of each parameter, under the key `parameter.unsafeGetTensorImpl()`.
  using StateMap = std::unordered_map<void*, std::unique_ptr<OptimizerParamState>>;

  /// Takes groups of parameters, or one group. A group gets from `defaults` what it does not set.
  Optimizer(const std::vector<OptimizerParamGroup>& groups,
            std::unique_ptr<OptimizerOptions> defaults);
  Optimizer(std::vector<Tensor> params, std::unique_ptr<OptimizerOptions> defaults);
  Optimizer(Optimizer&& other) noexcept;
  Optimizer& operator=(Optimizer&& other) noexcept;
  virtual ~Optimizer();

  /// Updates each parameter that has a gradient. First it calls `closure`, whose loss it returns.
  virtual Tensor step(LossClosure closure = nullptr) = 0;

  /// Drops the gradients of all parameters, or fills them with zeros.
  void zero_grad(bool set_to_none = true);

  /// Adds leaf tensors that no other group has. Options that it does not set are the defaults.
  void add_param_group(const OptimizerParamGroup& group);
  /// Adds such tensors to the first group.
  void add_parameters(const std::vector<Tensor>& params);

  /// The groups, whose options can be changed between steps.
  std::vector<OptimizerParamGroup>& param_groups() { return param_groups_; }
  const std::vector<OptimizerParamGroup>& param_groups() const { return param_groups_; }

  /// The options that new groups start from.
  OptimizerOptions& defaults() { return *defaults_; }
  const OptimizerOptions& defaults() const { return *defaults_; }

  /// The parameters of all groups, and how many they are. The list is a copy; to change it, change
  /// those of param_groups().
  std::vector<Tensor> parameters() const;
  size_t size() const { return parameters().size(); }

  /// The state, such as an AdamParamState, of each parameter that has one. The next step uses
  /// whatever is written, replaced or erased here.
  virtual const StateMap& state() const { return state_; }
  StateMap& state();

  /// What save() and load() call. These throw unless a custom optimizer overrides them.
  virtual void save(serialize::OutputArchive& archive) const;
  virtual void load(serialize::InputArchive& archive);

 protected:
  std::vector<OptimizerParamGroup> param_groups_;
  mutable StateMap state_;
  std::unique_ptr<OptimizerOptions> defaults_;
};

/// The optimizer's save() and load().
serialize::OutputArchive& operator<<(serialize::OutputArchive& archive, const Optimizer& optimizer);
serialize::InputArchive& operator>>(serialize::InputArchive& archive, Optimizer& optimizer);

}  // namespace spoolgrad::optim
