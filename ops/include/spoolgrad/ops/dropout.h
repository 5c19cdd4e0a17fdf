#pragma once

#include <spoolgrad/core/tensor.h>

namespace spoolgrad {

/// With `train`, zeroes each element with probability `p` and divides the rest by 1 - p. Without,
/// returns the input itself.
Tensor dropout(const Tensor& input, double p, bool train);
Tensor& dropout_(Tensor& self, double p, bool train);

/// The same for whole channels of an input [batch, channels, ...].
Tensor feature_dropout(const Tensor& input, double p, bool train);
Tensor& feature_dropout_(Tensor& self, double p, bool train);

}  // namespace spoolgrad
