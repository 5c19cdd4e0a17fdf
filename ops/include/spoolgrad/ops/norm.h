#pragma once

#include <spoolgrad/core/tensor.h>

#include <cstdint>
#include <optional>

// The normalisation layers. Each gives (x - mean) / sqrt(variance + eps) * weight + bias; they
// differ in which elements share a mean and a variance. The flags for cuDNN, which spoolgrad does
// not use, are there for libtorch's signatures.

namespace spoolgrad {

/// Normalises over the last dimensions, whose sizes are given. The weight and bias have those too.
Tensor layer_norm(const Tensor& input, IntArrayRef normalized_shape,
                  const std::optional<Tensor>& weight = {}, const std::optional<Tensor>& bias = {},
                  double eps = 1e-5, bool cudnn_enable = true);

/// layer_norm that takes the mean to be 0. The default `eps` is the spacing of numbers near 1.
Tensor rms_norm(const Tensor& input, IntArrayRef normalized_shape,
                const std::optional<Tensor>& weight = {}, std::optional<double> eps = std::nullopt);

/// Normalises each group of channels of each sample of [batch, channels, ...].
Tensor group_norm(const Tensor& input, int64_t num_groups, const std::optional<Tensor>& weight = {},
                  const std::optional<Tensor>& bias = {}, double eps = 1e-5,
                  bool cudnn_enabled = true);

/// Normalises each channel of [batch, channels, ...] over the whole batch. In `training` it moves
/// the running statistics, if given, `momentum` of the way to the batch's; otherwise it uses them.
Tensor batch_norm(const Tensor& input, const std::optional<Tensor>& weight,
                  const std::optional<Tensor>& bias, const std::optional<Tensor>& running_mean,
                  const std::optional<Tensor>& running_var, bool training, double momentum,
                  double eps, bool cudnn_enabled);

/// The same for each channel of each sample. The running statistics follow the samples' average.
Tensor instance_norm(const Tensor& input, const std::optional<Tensor>& weight,
                     const std::optional<Tensor>& bias, const std::optional<Tensor>& running_mean,
                     const std::optional<Tensor>& running_var, bool use_input_stats,
                     double momentum, double eps, bool cudnn_enabled);

}  // namespace spoolgrad
