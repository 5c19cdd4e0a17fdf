#pragma once

#include <chrono>
#include <cstdint>

#include "common/curve.h"

namespace examples {

/// Reports on one epoch: a bar while it runs, if the output is a terminal, and a line at its end.
class Progress {
 public:
  Progress(int epoch, int epochs, int64_t steps, Curve& curve);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  /// Wipes the bar of an epoch that did not finish, so that an error starts on a clean line.
  ~Progress();

  /// Which epoch this is, counted from 0.
  int epoch() const { return epoch_; }

  /// Counts one step, and adds its loss to the curve. The last one prints the epoch's line.
  void step(double loss);

 private:
  using Clock = std::chrono::steady_clock;

  void print_line();

  int epoch_;
  int epochs_;
  int64_t steps_;
  Curve& curve_;
  int64_t done_ = 0;
  double loss_sum_ = 0;
  bool on_terminal_;
  Clock::time_point started_ = Clock::now();
  Clock::time_point drawn_ = started_;
};

}  // namespace examples
