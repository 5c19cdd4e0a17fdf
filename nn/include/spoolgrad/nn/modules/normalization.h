#pragma once

#include <spoolgrad/nn/cloneable.h>
#include <spoolgrad/nn/options.h>

#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

// The norms that do the same in training and in evaluation. Weights start at 1 and biases at 0; one
// that the options leave out is undefined.

namespace spoolgrad::nn {

/// The sizes of the last dimensions; whether to learn a weight, and with it a bias.
struct LayerNormOptions {
  LayerNormOptions(std::vector<int64_t> sizes) : normalized_shape_(std::move(sizes)) {}

  SPOOLGRAD_ARG(std::vector<int64_t>, normalized_shape);
  SPOOLGRAD_ARG(double, eps) = 1e-5;
  SPOOLGRAD_ARG(bool, elementwise_affine) = true;
  SPOOLGRAD_ARG(bool, bias) = true;
};

/// Gives the last dimensions a mean of 0 and a variance of 1, then scales and shifts each element.
class LayerNormImpl : public Cloneable<LayerNormImpl> {
 public:
  explicit LayerNormImpl(std::vector<int64_t> normalized_shape);
  explicit LayerNormImpl(LayerNormOptions chosen);

  Tensor forward(const Tensor& input);

  /// Sets the weight to 1 and the bias to 0.
  void reset_parameters();
  void reset() override;
  void pretty_print(std::ostream& out) const override;

  LayerNormOptions options;
  /// These have the sizes normalized_shape, or are undefined if the options leave them out.
  Tensor weight;
  Tensor bias;
};
SPOOLGRAD_MODULE(LayerNorm);

/// The sizes of the last dimensions. With no `eps`, it is the dtype's machine epsilon.
struct RMSNormOptions {
  RMSNormOptions(std::vector<int64_t> sizes) : normalized_shape_(std::move(sizes)) {}

  SPOOLGRAD_ARG(std::vector<int64_t>, normalized_shape);
  SPOOLGRAD_ARG(std::optional<double>, eps);
  SPOOLGRAD_ARG(bool, elementwise_affine) = true;
};

/// Gives the last dimensions a mean square of 1, then scales each element.
class RMSNormImpl : public Cloneable<RMSNormImpl> {
 public:
  explicit RMSNormImpl(std::vector<int64_t> normalized_shape);
  explicit RMSNormImpl(RMSNormOptions chosen);

  Tensor forward(const Tensor& input);

  /// Sets the weight to 1.
  void reset_parameters();
  void reset() override;
  void pretty_print(std::ostream& out) const override;

  RMSNormOptions options;
  /// It has the sizes normalized_shape, or is undefined if the options leave it out.
  Tensor weight;
};
SPOOLGRAD_MODULE(RMSNorm);

/// The numbers of groups and of channels, and whether to learn a weight and a bias.
struct GroupNormOptions {
  GroupNormOptions(int64_t groups, int64_t channels)
      : num_groups_(groups), num_channels_(channels) {}

  SPOOLGRAD_ARG(int64_t, num_groups);
  SPOOLGRAD_ARG(int64_t, num_channels);
  SPOOLGRAD_ARG(double, eps) = 1e-5;
  SPOOLGRAD_ARG(bool, affine) = true;
};

/// Normalises each group of channels of each sample, then scales and shifts each channel.
class GroupNormImpl : public Cloneable<GroupNormImpl> {
 public:
  GroupNormImpl(int64_t num_groups, int64_t num_channels);
  explicit GroupNormImpl(const GroupNormOptions& chosen);

  Tensor forward(const Tensor& input);

  /// Sets the weight to 1 and the bias to 0.
  void reset_parameters();
  void reset() override;
  void pretty_print(std::ostream& out) const override;

  GroupNormOptions options;
  /// These are [num_channels], or undefined if the options leave them out.
  Tensor weight;
  Tensor bias;
};
SPOOLGRAD_MODULE(GroupNorm);

}  // namespace spoolgrad::nn
