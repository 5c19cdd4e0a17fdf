#pragma once

#include <spoolgrad/nn/optim/optimizer.h>

#include <cstdint>
#include <vector>

namespace spoolgrad::detail {

/// An optimizer's parameters as one real vector, in the widest of their dtypes. A complex element
/// counts as two, and a parameter that is listed twice counts once. Use it under NoGradGuard.
class FlatParameters {
 public:
  FlatParameters(const char* operation, const std::vector<optim::OptimizerParamGroup>& groups);

  /// The length of each parameter's part, and of all.
  const std::vector<int64_t>& lengths() const { return lengths_; }
  int64_t length() const { return length_; }
  const TensorOptions& options() const { return options_; }

  /// A copy of the gradients, with zeros where there is none.
  Tensor gradient() const;
  /// Adds `distance * direction` to the parameters that are not frozen.
  void move(double distance, const Tensor& direction) const;

  std::vector<Tensor> copy_values() const;
  void restore(const std::vector<Tensor>& values) const;

 private:
  const char* operation_;
  std::vector<Tensor> parameters_;
  std::vector<int64_t> lengths_;
  int64_t length_ = 0;
  TensorOptions options_;
};

}  // namespace spoolgrad::detail
