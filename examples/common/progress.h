#pragma once

#include <chrono>
#include <cstdint>

namespace examples {

/// Reports on one epoch: a bar while it runs, if the output is a terminal, and a line at its end.
class Progress {
 public:
  /// `measure` names what step() is given.
  Progress(int epoch, int epochs, int64_t steps, const char* measure = "loss");
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  /// Wipes the bar of an epoch that did not finish, so that an error starts on a clean line.
  ~Progress();

  /// Counts one step and its loss. The last one prints the epoch's line.
  void step(double loss);

 private:
  using Clock = std::chrono::steady_clock;

  void print_line();

  int epoch_;
  int epochs_;
  int64_t steps_;
  const char* measure_;
  int64_t done_ = 0;
  double loss_sum_ = 0;
  bool on_terminal_;
  Clock::time_point started_ = Clock::now();
  Clock::time_point drawn_ = started_;
};

}  // namespace examples
