#pragma once

#include <spoolgrad/nn/optim/schedulers.h>
#include <spoolgrad/nn/options.h>

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

// More of Python's schedulers.

namespace spoolgrad::optim {

/// Scales the rates by a factor that goes from `start_factor` to `end_factor` in `total_iters`
/// calls, and then stays. The first factor holds from the start, which makes this a warm-up.
class LinearLR : public LRScheduler {
 public:
  LinearLR(Optimizer& optimizer, double start_factor = 1.0 / 3, double end_factor = 1,
           int64_t total_iters = 5);
  OrderedDict<std::string, double> schedule_arguments() const override;

 private:
  std::vector<double> get_lrs() override;
  void start() override;

  double start_factor_;
  double end_factor_;
  int64_t total_iters_;
};

/// Multiplies the rates by `gamma` at each call.
class ExponentialLR : public LRScheduler {
 public:
  ExponentialLR(Optimizer& optimizer, double gamma);
  OrderedDict<std::string, double> schedule_arguments() const override;

 private:
  std::vector<double> get_lrs() override;

  double gamma_;
};

/// The options of OneCycleLR.
struct OneCycleLROptions {
  /// The share of the calls in which the rate rises.
  SPOOLGRAD_ARG(double, pct_start) = 0.3;
  /// "cos" or "linear".
  SPOOLGRAD_ARG(std::string, anneal_strategy) = "cos";
  /// Whether the momentum, or Adam's first beta, falls from the second of these to the first while
  /// the rate rises, and then returns.
  SPOOLGRAD_ARG(bool, cycle_momentum) = true;
  SPOOLGRAD_ARG(double, base_momentum) = 0.85;
  SPOOLGRAD_ARG(double, max_momentum) = 0.95;
  /// The first rate is max_lr / div_factor, and the last is that / final_div_factor.
  SPOOLGRAD_ARG(double, div_factor) = 25;
  SPOOLGRAD_ARG(double, final_div_factor) = 1e4;
  /// Whether the rate falls back to the first as fast as it rose, before it goes on to the last.
  SPOOLGRAD_ARG(bool, three_phase) = false;
};

/// Raises the rates to `max_lr` and lowers them to almost nothing, whatever they were. Call step()
/// after each of the optimizer's, `total_steps` times at most.
class OneCycleLR : public LRScheduler {
 public:
  /// With one peak for all groups, or one for each.
  OneCycleLR(Optimizer& optimizer, double max_lr, int64_t total_steps,
             const OneCycleLROptions& options = {});
  OneCycleLR(Optimizer& optimizer, std::vector<double> max_lr, int64_t total_steps,
             const OneCycleLROptions& options = {});

  /// The state also has the momentum, if that cycles.
  OrderedDict<std::string, Tensor> state_dict() const override;
  void load_state_dict(const OrderedDict<std::string, Tensor>& saved) override;

 private:
  std::vector<double> get_lrs() override;
  void start() override;
  /// Sets the momentum too.
  std::vector<double> rates_after(int64_t calls);
  double value_after(int64_t calls, double first, double peak, double last) const;
  /// Each group's, or none if it does not cycle.
  std::vector<double*> momenta() const;

  std::vector<double> max_lr_;
  int64_t total_steps_;
  OneCycleLROptions options_;
};

/// Runs schedulers of one optimizer in turn. After `milestones[i]` calls in all, the next one
/// starts from its beginning. They must outlive this, which steps and saves them.
///
///     LinearLR warm_up(optimizer, 0.01, 1, 100);
///     CosineAnnealingLR decay(optimizer, 900);
///     SequentialLR schedule(optimizer, {warm_up, decay}, {100});
class SequentialLR : public LRScheduler {
 public:
  SequentialLR(Optimizer& optimizer,
               const std::vector<std::reference_wrapper<LRScheduler>>& schedulers,
               std::vector<int64_t> milestones);

  /// The state also has that of each scheduler, under keys like "schedulers.0.last_epoch".
  OrderedDict<std::string, Tensor> state_dict() const override;
  void load_state_dict(const OrderedDict<std::string, Tensor>& saved) override;

 private:
  std::vector<double> get_lrs() override;
  void start() override;
  size_t active_after(int64_t calls) const;

  std::vector<std::reference_wrapper<LRScheduler>> schedulers_;
  std::vector<int64_t> milestones_;
};

}  // namespace spoolgrad::optim
