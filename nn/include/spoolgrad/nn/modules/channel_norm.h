#pragma once

#include <spoolgrad/nn/cloneable.h>
#include <spoolgrad/nn/options.h>

#include <cstdint>
#include <optional>

// The norms that can keep running statistics of each channel, and use those in evaluation.

namespace spoolgrad::nn {

/// The number of channels. With no `momentum`, the running statistics weigh all batches alike.
struct BatchNormOptions {
  BatchNormOptions(int64_t channels) : num_features_(channels) {}

  SPOOLGRAD_ARG(int64_t, num_features);
  SPOOLGRAD_ARG(double, eps) = 1e-5;
  SPOOLGRAD_ARG(std::optional<double>, momentum) = 0.1;
  SPOOLGRAD_ARG(bool, affine) = true;
  SPOOLGRAD_ARG(bool, track_running_stats) = true;
};
/// The same under the name of each layer.
using BatchNorm1dOptions = BatchNormOptions;
using BatchNorm2dOptions = BatchNormOptions;
using BatchNorm3dOptions = BatchNormOptions;

/// The number of channels. By default there are no parameters and no running statistics.
struct InstanceNormOptions {
  InstanceNormOptions(int64_t channels) : num_features_(channels) {}

  SPOOLGRAD_ARG(int64_t, num_features);
  SPOOLGRAD_ARG(double, eps) = 1e-5;
  SPOOLGRAD_ARG(double, momentum) = 0.1;
  SPOOLGRAD_ARG(bool, affine) = false;
  SPOOLGRAD_ARG(bool, track_running_stats) = false;
};
/// The same under the name of each layer.
using InstanceNorm1dOptions = InstanceNormOptions;
using InstanceNorm2dOptions = InstanceNormOptions;
using InstanceNorm3dOptions = InstanceNormOptions;

/// The base of the batch and instance norms below. The type of the options says which it is.
template <int kSpatialDims, class Derived, class Options>
class NormImplBase : public Cloneable<Derived> {
 public:
  explicit NormImplBase(const Options& chosen);

  Tensor forward(const Tensor& input);

  /// Sets the running mean to 0, the running variance to 1 and the count to 0.
  void reset_running_stats();
  /// The same, and sets the weight to 1 and the bias to 0.
  void reset_parameters();
  void reset() override;
  void pretty_print(std::ostream& out) const override;

  Options options;
  /// [num_features] if `affine`, else undefined.
  Tensor weight;
  Tensor bias;
  /// [num_features] if `track_running_stats`, else undefined. A 16-bit module keeps them in
  /// float32.
  Tensor running_mean;
  Tensor running_var;
  /// How many batches a batch norm has trained on. As in PyTorch, an instance norm leaves it at 0.
  Tensor num_batches_tracked;

 private:
  ScalarType buffer_dtype(ScalarType dtype) const override;
};

/// Normalises each channel of [batch, channels] or [batch, channels, length] over the batch.
struct BatchNorm1dImpl : NormImplBase<1, BatchNorm1dImpl, BatchNormOptions> {
  using NormImplBase::NormImplBase;
};
SPOOLGRAD_MODULE(BatchNorm1d);

/// Normalises each channel of [batch, channels, height, width] over the batch.
struct BatchNorm2dImpl : NormImplBase<2, BatchNorm2dImpl, BatchNormOptions> {
  using NormImplBase::NormImplBase;
};
SPOOLGRAD_MODULE(BatchNorm2d);

/// Normalises each channel of [batch, channels, depth, height, width] over the batch.
struct BatchNorm3dImpl : NormImplBase<3, BatchNorm3dImpl, BatchNormOptions> {
  using NormImplBase::NormImplBase;
};
SPOOLGRAD_MODULE(BatchNorm3d);

/// Normalises each channel of each sample [channels, length], alone or in a batch.
struct InstanceNorm1dImpl : NormImplBase<1, InstanceNorm1dImpl, InstanceNormOptions> {
  using NormImplBase::NormImplBase;
};
SPOOLGRAD_MODULE(InstanceNorm1d);

/// Normalises each channel of each sample [channels, height, width], alone or in a batch.
struct InstanceNorm2dImpl : NormImplBase<2, InstanceNorm2dImpl, InstanceNormOptions> {
  using NormImplBase::NormImplBase;
};
SPOOLGRAD_MODULE(InstanceNorm2d);

/// Normalises each channel of each sample [channels, depth, height, width], alone or in a batch.
struct InstanceNorm3dImpl : NormImplBase<3, InstanceNorm3dImpl, InstanceNormOptions> {
  using NormImplBase::NormImplBase;
};
SPOOLGRAD_MODULE(InstanceNorm3d);

}  // namespace spoolgrad::nn
