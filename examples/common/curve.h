#pragma once

#include <spoolgrad/nn/io/summary_writer.h>
#include <spoolgrad/nn/module.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace examples {

/// The loss at each step of a run, for a chart in the terminal and for TensorBoard.
class Curve {
 public:
  /// With an empty `log_dir`, nothing is written. `measure` names what add() is given.
  explicit Curve(const std::string& log_dir, std::string measure = "loss");

  const std::string& measure() const { return measure_; }

  /// Adds the value of the next step.
  void add(double value);
  /// Prints the chart, and closes the file.
  void finish();

  /// These let a checkpoint hold the curve, so that a resumed run carries it on.
  spoolgrad::nn::StateDict state_dict() const;
  void load_state_dict(const spoolgrad::nn::StateDict& state);

 private:
  std::string measure_;
  std::optional<spoolgrad::SummaryWriter> writer_;
  int64_t steps_ = 0;
  /// The sums over stretches of steps. When the list is full, the stretches double in length.
  std::vector<double> sums_;
};

}  // namespace examples
