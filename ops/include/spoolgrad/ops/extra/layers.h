#pragma once

#include <spoolgrad/core/tensor.h>

#include <cstdint>
#include <optional>
#include <tuple>

// The plain forms of the rarer layers.

namespace spoolgrad {

/// Dropout to go with selu. It sets an element to selu's lower limit with probability `p`, then
/// scales and shifts all of them so that a mean of 0 and a variance of 1 are kept.
Tensor alpha_dropout(const Tensor& input, double p, bool train);
Tensor& alpha_dropout_(Tensor& self, double p, bool train);

/// The same for whole channels of an input [batch, channels, ...].
Tensor feature_alpha_dropout(const Tensor& input, double p, bool train);
Tensor& feature_alpha_dropout_(Tensor& self, double p, bool train);

/// `y[o] = input1 @ weight[o] @ input2 + bias[o]`, for the vectors along the last dimension.
Tensor bilinear(const Tensor& input1, const Tensor& input2, const Tensor& weight,
                const std::optional<Tensor>& bias = {});

/// The p-norm distances between the rows of a matrix, in the order (0, 1), (0, 2), ..., (1, 2), ...
Tensor pdist(const Tensor& self, double p = 2);

/// Cuts the vector `indices` into bags that start at `offsets`, and gives the sum (`mode` 0), mean
/// (1) or maximum (2) of each bag's rows of `weight`; zeros for an empty bag. `padding_idx` counts
/// for nothing. With `include_last_offset`, one more offset says where the last bag ends.
///
/// The other results are the bag of each index, the size of each bag, and the row of each maximum
/// (the sizes again, in the other modes).
std::tuple<Tensor, Tensor, Tensor, Tensor> embedding_bag(
    const Tensor& weight, const Tensor& indices, const Tensor& offsets,
    bool scale_grad_by_freq = false, int64_t mode = 0, bool sparse = false,
    const std::optional<Tensor>& per_sample_weights = {}, bool include_last_offset = false,
    std::optional<int64_t> padding_idx = std::nullopt);

}  // namespace spoolgrad
