#pragma once

#include <spoolgrad/core/ordered_dict.h>
#include <spoolgrad/nn/optim/optimizer.h>

#include <cstdint>
#include <string>
#include <vector>

namespace spoolgrad::optim {

/// Multiplies the learning rates by `factor` when a metric has not improved for more than
/// `patience` calls, and then waits for `cooldown` calls. The optimizer must outlive it.
class ReduceLROnPlateauScheduler {
 public:
  /// Whether a lower or a higher metric is better.
  enum SchedulerMode : uint8_t { min, max };
  /// Whether an improvement must exceed `threshold` times the best metric, or `threshold` itself.
  enum ThresholdMode : uint8_t { rel, abs };

  /// `min_lr` has the lowest rate of each group, or one for all. A change below `eps` is not made.
  /// `verbose` reports each change on standard output.
  ReduceLROnPlateauScheduler(Optimizer& optimizer, SchedulerMode mode = min, double factor = 0.1,
                             int patience = 10, double threshold = 1e-4,
                             ThresholdMode threshold_mode = rel, int cooldown = 0,
                             std::vector<float> min_lr = {}, double eps = 1e-8,
                             bool verbose = false);
  virtual ~ReduceLROnPlateauScheduler() = default;

  /// Takes note of the newest metric, such as the loss on held-out data. NaN is no improvement.
  void step(double metric);

  /// These three are as in LRScheduler.
  std::vector<double> get_last_lr() const;
  OrderedDict<std::string, Tensor> state_dict() const;
  void load_state_dict(const OrderedDict<std::string, Tensor>& saved);

 private:
  struct Progress {
    double best;
    int64_t calls = 0;
    int64_t bad_calls = 0;
    int64_t cooldown_left = 0;
  };

  bool improves(double metric) const;
  void check_groups() const;
  void reduce();

  Optimizer& optimizer_;
  SchedulerMode mode_;
  double factor_;
  int patience_;
  double threshold_;
  ThresholdMode threshold_mode_;
  int cooldown_;
  std::vector<float> min_lr_;
  double eps_;
  bool verbose_;
  Progress progress_;
};

/// The same under Python's name.
using ReduceLROnPlateau = ReduceLROnPlateauScheduler;

}  // namespace spoolgrad::optim
