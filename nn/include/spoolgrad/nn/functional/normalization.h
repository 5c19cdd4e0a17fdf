#pragma once

#include <spoolgrad/core/tensor.h>
#include <spoolgrad/nn/options.h>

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
Tensor layer_norm(const Tensor& input, const LayerNormFuncOptions& options);

/// The sizes of the last dimensions, and the parameters of rms_norm.
struct RMSNormFuncOptions {
  RMSNormFuncOptions(std::vector<int64_t> sizes) : normalized_shape_(std::move(sizes)) {}

  SPOOLGRAD_ARG(std::vector<int64_t>, normalized_shape);
  SPOOLGRAD_ARG(Tensor, weight);
  SPOOLGRAD_ARG(std::optional<double>, eps);
};

/// Divides by the root of the mean square of the last dimensions.
Tensor rms_norm(const Tensor& input, const RMSNormFuncOptions& options);

/// The number of groups, and the parameters of group_norm.
struct GroupNormFuncOptions {
  GroupNormFuncOptions(int64_t groups) : num_groups_(groups) {}

  SPOOLGRAD_ARG(int64_t, num_groups);
  SPOOLGRAD_ARG(Tensor, weight);
  SPOOLGRAD_ARG(Tensor, bias);
  SPOOLGRAD_ARG(double, eps) = 1e-5;
};

/// Normalises each group of channels of each sample.
Tensor group_norm(const Tensor& input, const GroupNormFuncOptions& options);

/// The parameters of batch_norm, and whether it updates the running statistics or uses them.
struct BatchNormFuncOptions {
  SPOOLGRAD_ARG(Tensor, weight);
  SPOOLGRAD_ARG(Tensor, bias);
  SPOOLGRAD_ARG(bool, training) = false;
  SPOOLGRAD_ARG(double, momentum) = 0.1;
  SPOOLGRAD_ARG(double, eps) = 1e-5;
};

/// Normalises each channel over the whole batch.
Tensor batch_norm(const Tensor& input, const Tensor& running_mean, const Tensor& running_var,
                  const BatchNormFuncOptions& options = {});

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
Tensor instance_norm(const Tensor& input, const InstanceNormFuncOptions& options = {});

/// Which norm, along which dimension; the least length to divide by; and where the result goes.
struct NormalizeFuncOptions {
  SPOOLGRAD_ARG(double, p) = 2;
  SPOOLGRAD_ARG(int64_t, dim) = 1;
  SPOOLGRAD_ARG(double, eps) = 1e-12;
  SPOOLGRAD_ARG(std::optional<Tensor>, out);
};

/// Scales the vectors along a dimension to a length of 1.
Tensor normalize(const Tensor& input, const NormalizeFuncOptions& options = {});

/// The dimension of the vectors, and the least length to divide by.
struct CosineSimilarityFuncOptions {
  SPOOLGRAD_ARG(int64_t, dim) = 1;
  SPOOLGRAD_ARG(double, eps) = 1e-8;
};

/// The cosine of the angle between vectors.
Tensor cosine_similarity(const Tensor& x1, const Tensor& x2,
                         const CosineSimilarityFuncOptions& options = {});

}  // namespace spoolgrad::nn::functional
