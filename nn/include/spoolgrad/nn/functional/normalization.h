#pragma once

#include <spoolgrad/core/tensor.h>
#include <spoolgrad/nn/options.h>
#include <spoolgrad/ops/distance.h>
#include <spoolgrad/ops/norm.h>

#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

// The norms of <spoolgrad/ops/norm.h>, with their arguments gathered into options. A tensor that is
// left undefined is not used.

namespace spoolgrad::nn::functional {

/// The sizes of the last dimensions, and the parameters of layer_norm.
struct LayerNormFuncOptions {
  LayerNormFuncOptions(std::vector<int64_t> sizes) : normalized_shape_(std::move(sizes)) {}

  SPOOLGRAD_ARG(std::vector<int64_t>, normalized_shape);
  SPOOLGRAD_ARG(Tensor, weight);
  SPOOLGRAD_ARG(Tensor, bias);
  SPOOLGRAD_ARG(double, eps) = 1e-5;
};

/// Normalises over the last dimensions.
inline Tensor layer_norm(const Tensor& input, const LayerNormFuncOptions& options) {
  return spoolgrad::layer_norm(input, options.normalized_shape(), options.weight(), options.bias(),
                               options.eps());
}

/// The sizes of the last dimensions, and the parameters of rms_norm.
struct RMSNormFuncOptions {
  RMSNormFuncOptions(std::vector<int64_t> sizes) : normalized_shape_(std::move(sizes)) {}

  SPOOLGRAD_ARG(std::vector<int64_t>, normalized_shape);
  SPOOLGRAD_ARG(Tensor, weight);
  SPOOLGRAD_ARG(std::optional<double>, eps);
};

/// `x / sqrt(mean(x^2) + eps)` over the last dimensions.
inline Tensor rms_norm(const Tensor& input, const RMSNormFuncOptions& options) {
  return spoolgrad::rms_norm(input, options.normalized_shape(), options.weight(), options.eps());
}

/// The number of groups, and the parameters of group_norm.
struct GroupNormFuncOptions {
  GroupNormFuncOptions(int64_t groups) : num_groups_(groups) {}

  SPOOLGRAD_ARG(int64_t, num_groups);
  SPOOLGRAD_ARG(Tensor, weight);
  SPOOLGRAD_ARG(Tensor, bias);
  SPOOLGRAD_ARG(double, eps) = 1e-5;
};

/// Normalises each group of channels of each sample.
inline Tensor group_norm(const Tensor& input, const GroupNormFuncOptions& options) {
  return spoolgrad::group_norm(input, options.num_groups(), options.weight(), options.bias(),
                               options.eps());
}

/// The parameters of batch_norm, and whether it updates the running statistics or uses them.
struct BatchNormFuncOptions {
  SPOOLGRAD_ARG(Tensor, weight);
  SPOOLGRAD_ARG(Tensor, bias);
  SPOOLGRAD_ARG(bool, training) = false;
  SPOOLGRAD_ARG(double, momentum) = 0.1;
  SPOOLGRAD_ARG(double, eps) = 1e-5;
};

/// Normalises each channel over the whole batch.
inline Tensor batch_norm(const Tensor& input, const Tensor& running_mean, const Tensor& running_var,
                         const BatchNormFuncOptions& options = {}) {
  return spoolgrad::batch_norm(input, options.weight(), options.bias(), running_mean, running_var,
                               options.training(), options.momentum(), options.eps(), false);
}

/// The parameters of instance_norm, and whether it updates the running statistics or uses them.
struct InstanceNormFuncOptions {
  SPOOLGRAD_ARG(Tensor, running_mean);
  SPOOLGRAD_ARG(Tensor, running_var);
  SPOOLGRAD_ARG(Tensor, weight);
  SPOOLGRAD_ARG(Tensor, bias);
  SPOOLGRAD_ARG(bool, use_input_stats) = true;
  SPOOLGRAD_ARG(double, momentum) = 0.1;
  SPOOLGRAD_ARG(double, eps) = 1e-5;
};

/// Normalises each channel of each sample.
inline Tensor instance_norm(const Tensor& input, const InstanceNormFuncOptions& options = {}) {
  return spoolgrad::instance_norm(input, options.weight(), options.bias(), options.running_mean(),
                                  options.running_var(), options.use_input_stats(),
                                  options.momentum(), options.eps(), false);
}

/// Which norm, along which dimension; a lower bound on the norm; and a tensor for the result.
struct NormalizeFuncOptions {
  SPOOLGRAD_ARG(double, p) = 2;
  SPOOLGRAD_ARG(int64_t, dim) = 1;
  SPOOLGRAD_ARG(double, eps) = 1e-12;
  SPOOLGRAD_ARG(std::optional<Tensor>, out);
};

/// Scales the vectors along a dimension to a length of 1.
Tensor normalize(const Tensor& input, const NormalizeFuncOptions& options = {});

/// The dimension of the vectors, and a lower bound on their norms.
struct CosineSimilarityFuncOptions {
  SPOOLGRAD_ARG(int64_t, dim) = 1;
  SPOOLGRAD_ARG(double, eps) = 1e-8;
};

/// The cosine of the angle between vectors.
inline Tensor cosine_similarity(const Tensor& x1, const Tensor& x2,
                                const CosineSimilarityFuncOptions& options = {}) {
  return spoolgrad::cosine_similarity(x1, x2, options.dim(), options.eps());
}

}  // namespace spoolgrad::nn::functional
