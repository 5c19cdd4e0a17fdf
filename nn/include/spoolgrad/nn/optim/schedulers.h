#pragma once

#include <spoolgrad/core/ordered_dict.h>
#include <spoolgrad/nn/optim/optimizer.h>

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

namespace spoolgrad::optim {

/// Changes the learning rates of an optimizer, which must outlive it, as training goes on.
/// To write one, derive from this and override get_lrs().
class LRScheduler {
 public:
  LRScheduler(Optimizer& optimizer);
  virtual ~LRScheduler() = default;

  /// Gives each group its next learning rate. Call it after an epoch, or after each step.
  void step();

  /// The learning rate that each group has now.
  std::vector<double> get_last_lr() const;

  /// How far the schedule has come, with the rates. The constructor's arguments are not in it.
  virtual OrderedDict<std::string, Tensor> state_dict() const;
  /// Returns there, and sets the rates. If anything does not fit, it throws and changes nothing.
  virtual void load_state_dict(const OrderedDict<std::string, Tensor>& saved);
  /// The constructor's numbers under Python's names, which a state from Python must have too.
  virtual OrderedDict<std::string, double> schedule_arguments() const { return {}; }

 protected:
  /// The rates that step() is to set, one for each group.
  virtual std::vector<double> get_lrs() = 0;

  /// libtorch's name for get_last_lr().
  std::vector<double> get_current_lrs() const { return get_last_lr(); }
  /// The rates that the groups had before any scheduler changed them.
  const std::vector<double>& base_lrs() const;

  /// Goes back to the beginning, as when a SequentialLR reaches it. By default, to base_lrs().
  virtual void start();
  /// Sets the rates that hold before the first call of step(), and the count of calls to 0.
  void start_at(const char* operation, const std::vector<double>& rates);

  /// The calls of step() before this one.
  unsigned step_count_ = 0;

 private:
  friend class OneCycleLR;
  friend class SequentialLR;

  Optimizer& optimizer_;
  std::vector<double> base_lrs_;
};

/// Multiplies the rates by `gamma` every `step_size` calls. As in libtorch, the first time is in
/// call `step_size + 1`, one later than in Python.
class StepLR : public LRScheduler {
 public:
  StepLR(Optimizer& optimizer, unsigned step_size, double gamma = 0.1);
  OrderedDict<std::string, double> schedule_arguments() const override;

 private:
  std::vector<double> get_lrs() override;

  unsigned step_size_;
  double gamma_;
};

/// Lowers the rates along half a cosine, to `eta_min` after `T_max` calls. Then they rise again.
class CosineAnnealingLR : public LRScheduler {
 public:
  CosineAnnealingLR(Optimizer& optimizer, int64_t T_max, double eta_min = 0);
  OrderedDict<std::string, double> schedule_arguments() const override;

 private:
  std::vector<double> get_lrs() override;

  int64_t half_period_;
  double lowest_;
};

/// After n calls, a group's rate is its first one times `factor(n)`. This holds for n = 0 too.
class LambdaLR : public LRScheduler {
 public:
  using Factor = std::function<double(int64_t)>;

  /// With one function for all groups.
  LambdaLR(Optimizer& optimizer, const Factor& factor);
  /// With a function for each group.
  LambdaLR(Optimizer& optimizer, std::vector<Factor> factors);

 private:
  std::vector<double> get_lrs() override;
  void start() override;
  std::vector<double> rates_after(int64_t calls) const;

  std::vector<Factor> factors_;
};

}  // namespace spoolgrad::optim
