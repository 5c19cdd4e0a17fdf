#pragma once

#include <spoolgrad/core/tensor.h>
#include <spoolgrad/nn/options.h>

#include <concepts>
#include <cstdint>
#include <optional>

namespace spoolgrad::nn {

/// How a loss combines its samples.
using ReductionType = OneOf<enumtype::kNone, enumtype::kMean, enumtype::kSum>;

/// The reduction alone. Like the three below, it converts from one: `MSELoss(kSum)`.
struct MSELossOptions {
  using reduction_t = ReductionType;
  MSELossOptions() = default;
  MSELossOptions(std::convertible_to<reduction_t> auto how) : reduction_(how) {}

  SPOOLGRAD_ARG(reduction_t, reduction) = kMean;
};
using L1LossOptions = MSELossOptions;

/// `beta` is the error up to which the loss is quadratic; 1 if it is not given.
struct SmoothL1LossOptions {
  using reduction_t = ReductionType;
  SmoothL1LossOptions() = default;
  SmoothL1LossOptions(std::convertible_to<reduction_t> auto how) : reduction_(how) {}

  SPOOLGRAD_ARG(reduction_t, reduction) = kMean;
  SPOOLGRAD_ARG(std::optional<double>, beta);
};

/// `delta` is the error up to which the loss is quadratic.
struct HuberLossOptions {
  using reduction_t = ReductionType;
  HuberLossOptions() = default;
  HuberLossOptions(std::convertible_to<reduction_t> auto how) : reduction_(how) {}

  SPOOLGRAD_ARG(reduction_t, reduction) = kMean;
  SPOOLGRAD_ARG(double, delta) = 1;
};

/// kBatchMean gives the mean divergence of the samples; kMean also divides by the classes.
struct KLDivLossOptions {
  using reduction_t = OneOf<enumtype::kNone, enumtype::kBatchMean, enumtype::kSum, enumtype::kMean>;
  KLDivLossOptions() = default;
  KLDivLossOptions(std::convertible_to<reduction_t> auto how) : reduction_(how) {}

  SPOOLGRAD_ARG(reduction_t, reduction) = kMean;
  SPOOLGRAD_ARG(bool, log_target) = false;
};

/// A weight for each class, a label to skip, and how to combine the samples.
struct NLLLossOptions {
  using reduction_t = ReductionType;

  SPOOLGRAD_ARG(Tensor, weight);
  SPOOLGRAD_ARG(int64_t, ignore_index) = -100;
  SPOOLGRAD_ARG(reduction_t, reduction) = kMean;
};

/// The same, and how much of each label to spread over all classes.
struct CrossEntropyLossOptions {
  using reduction_t = ReductionType;

  SPOOLGRAD_ARG(Tensor, weight);
  SPOOLGRAD_ARG(int64_t, ignore_index) = -100;
  SPOOLGRAD_ARG(reduction_t, reduction) = kMean;
  SPOOLGRAD_ARG(double, label_smoothing) = 0;
};

/// A weight that broadcasts to the input, and how to combine the elements.
struct BCELossOptions {
  using reduction_t = ReductionType;

  SPOOLGRAD_ARG(Tensor, weight);
  SPOOLGRAD_ARG(reduction_t, reduction) = kMean;
};

/// The same, and a further weight for the positive examples.
struct BCEWithLogitsLossOptions {
  using reduction_t = ReductionType;

  SPOOLGRAD_ARG(Tensor, weight);
  SPOOLGRAD_ARG(reduction_t, reduction) = kMean;
  SPOOLGRAD_ARG(Tensor, pos_weight);
};

namespace functional {

/// A function has the options of its module.
using MSELossFuncOptions = MSELossOptions;
using L1LossFuncOptions = L1LossOptions;
using SmoothL1LossFuncOptions = SmoothL1LossOptions;
using HuberLossFuncOptions = HuberLossOptions;
using KLDivFuncOptions = KLDivLossOptions;
using NLLLossFuncOptions = NLLLossOptions;
using CrossEntropyFuncOptions = CrossEntropyLossOptions;
using BinaryCrossEntropyFuncOptions = BCELossOptions;
using BinaryCrossEntropyWithLogitsFuncOptions = BCEWithLogitsLossOptions;

/// The squared error.
Tensor mse_loss(const Tensor& input, const Tensor& target, const MSELossFuncOptions& options = {});

/// The absolute error.
Tensor l1_loss(const Tensor& input, const Tensor& target, const L1LossFuncOptions& options = {});

/// The absolute error, but quadratic where it is below `beta`.
Tensor smooth_l1_loss(const Tensor& input, const Tensor& target,
                      const SmoothL1LossFuncOptions& options = {});
Tensor smooth_l1_loss(const Tensor& input, const Tensor& target,
                      const SmoothL1LossFuncOptions& options, double beta);

/// Half the squared error, but linear where the error is above `delta`.
Tensor huber_loss(const Tensor& input, const Tensor& target,
                  const HuberLossFuncOptions& options = {});

/// The Kullback-Leibler divergence of the target from an input of log-probabilities.
Tensor kl_div(const Tensor& input, const Tensor& target, const KLDivFuncOptions& options = {});

/// Negative log-likelihood of log-probabilities [N, C, ...] against labels [N, ...].
Tensor nll_loss(const Tensor& input, const Tensor& target, const NLLLossFuncOptions& options = {});

/// Cross-entropy of logits [N, C, ...] against labels [N, ...] or probabilities [N, C, ...].
Tensor cross_entropy(const Tensor& input, const Tensor& target,
                     const CrossEntropyFuncOptions& options = {});

/// `-(target * log(input) + (1 - target) * log(1 - input))`, for two tensors of one shape.
Tensor binary_cross_entropy(const Tensor& input, const Tensor& target,
                            const BinaryCrossEntropyFuncOptions& options = {});

/// The same of `sigmoid(input)`, exact for logits of any size.
Tensor binary_cross_entropy_with_logits(
    const Tensor& input, const Tensor& target,
    const BinaryCrossEntropyWithLogitsFuncOptions& options = {});

}  // namespace functional
}  // namespace spoolgrad::nn
