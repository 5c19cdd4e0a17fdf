#pragma once

#include <spoolgrad/spoolgrad.h>

#include <memory>
#include <string>
#include <vector>

namespace playground {

using spoolgrad::Tensor;

struct NetworkSettings {
  std::string data;
  std::vector<int64_t> hidden_widths;
  std::string activation;
  std::string optimizer;
  double rate;
  int64_t seed;
};

/// A classifier of points in the plane. Between steps, it holds the loss and the gradients of its
/// present weights. The same settings always give the same run.
class Trainer {
 public:
  static constexpr int64_t kMaxSteps = 5000;
  /// The data lies within this distance of the axes.
  static constexpr double kReach = 1.75;

  /// Throws a spoolgrad::Error if a setting is unknown or too large.
  explicit Trainer(const NetworkSettings& settings);

  void step();
  int64_t steps() const { return steps_; }
  float loss() const { return loss_; }
  /// That of each layer's weight.
  std::vector<Tensor> gradients() const;

  const spoolgrad::data::Example<>& training_data() const { return training_; }
  /// The share that it gets right of points that it is not trained on.
  float test_accuracy();
  /// The probability of class 1 on a square grid, from the top left.
  Tensor probabilities(int64_t side);
  /// The page of the tape whose loss and gradients it holds.
  std::string tape_page();

 private:
  Tensor forward();
  void differentiate();

  spoolgrad::data::Example<> training_, test_;
  spoolgrad::nn::Sequential model_;
  std::vector<spoolgrad::nn::Linear> layers_;
  std::unique_ptr<spoolgrad::optim::Optimizer> optimizer_;
  int64_t steps_ = 0;
  float loss_ = 0;
};

}  // namespace playground
