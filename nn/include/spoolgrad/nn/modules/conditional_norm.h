#pragma once

#include <spoolgrad/nn/cloneable.h>
#include <spoolgrad/nn/modules/convolution.h>
#include <spoolgrad/nn/options.h>

#include <cstdint>

namespace spoolgrad::nn {

/// The channels of the input, and those of the condition.
struct ConditionalInstanceNorm2dOptions {
  ConditionalInstanceNorm2dOptions(int64_t channels, int64_t condition_channels)
      : num_features_(channels), condition_features_(condition_channels) {}

  SPOOLGRAD_ARG(int64_t, num_features);
  SPOOLGRAD_ARG(int64_t, condition_features);
  SPOOLGRAD_ARG(double, eps) = 1e-5;
};

/// An instance norm that is conditioned on a second input, such as a class or a style:
/// `instance_norm(input) * scale(condition) + shift(condition)`.
class ConditionalInstanceNorm2dImpl : public Cloneable<ConditionalInstanceNorm2dImpl> {
 public:
  ConditionalInstanceNorm2dImpl(int64_t num_features, int64_t condition_features);
  explicit ConditionalInstanceNorm2dImpl(const ConditionalInstanceNorm2dOptions& chosen);

  /// For an input [N, C, H, W], the condition is [N, K], or [N, K, H, W] to vary over the image.
  /// Its N, H and W may be 1. Both may leave out N.
  Tensor forward(const Tensor& input, const Tensor& condition);

  /// Draws the weights anew. The biases are such that a condition of zeros gives the plain norm.
  void reset_parameters();
  void reset() override;
  void pretty_print(std::ostream& out) const override;

  ConditionalInstanceNorm2dOptions options;
  /// 1x1 convolutions from the condition's channels to the input's.
  Conv2d scale{nullptr};
  Conv2d shift{nullptr};
};
SPOOLGRAD_MODULE(ConditionalInstanceNorm2d);

}  // namespace spoolgrad::nn
