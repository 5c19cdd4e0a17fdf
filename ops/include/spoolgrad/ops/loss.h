#pragma once

#include <spoolgrad/core/reduction.h>
#include <spoolgrad/core/tensor.h>

#include <cstdint>
#include <optional>

// Losses for classification. The input is [classes], [batch, classes] or [batch, classes, ...], and
// a target of labels has the input's shape without the classes. `weight` has one number per class.
// A label equal to `ignore_index` counts for nothing, also in the mean.

namespace spoolgrad {

/// Minus the log-probability that the input gives to each label, for one or two dimensions.
Tensor nll_loss(const Tensor& self, const Tensor& target, const std::optional<Tensor>& weight = {},
                int64_t reduction = Reduction::Mean, int64_t ignore_index = -100);
Tensor& nll_loss_out(Tensor& out, const Tensor& self, const Tensor& target,
                     const std::optional<Tensor>& weight = {}, int64_t reduction = Reduction::Mean,
                     int64_t ignore_index = -100);
/// The same for any number of dimensions.
Tensor nll_loss_nd(const Tensor& self, const Tensor& target,
                   const std::optional<Tensor>& weight = {}, int64_t reduction = Reduction::Mean,
                   int64_t ignore_index = -100);

/// nll_loss_nd of the log-softmax of logits. A target with the input's shape holds probabilities.
/// `label_smoothing` moves that share of each target's probability evenly to all classes.
Tensor cross_entropy_loss(const Tensor& self, const Tensor& target,
                          const std::optional<Tensor>& weight = {},
                          int64_t reduction = Reduction::Mean, int64_t ignore_index = -100,
                          double label_smoothing = 0.0);

}  // namespace spoolgrad
