#pragma once

#include <spoolgrad/core/tensor.h>
#include <spoolgrad/nn/options.h>

#include <cstdint>
#include <tuple>

// Ways to give a parameter its first values. Each writes in place, records nothing, and returns the
// tensor. A weight is [outputs, inputs, ...].

namespace spoolgrad::nn::init {

/// The activation that follows a layer.
using NonlinearityType =
    OneOf<enumtype::kLinear, enumtype::kConv1D, enumtype::kConv2D, enumtype::kConv3D,
          enumtype::kConvTranspose1D, enumtype::kConvTranspose2D, enumtype::kConvTranspose3D,
          enumtype::kSigmoid, enumtype::kTanh, enumtype::kReLU, enumtype::kLeakyReLU>;
/// Whether to keep the variance of the forward pass, or that of the backward pass.
using FanModeType = OneOf<enumtype::kFanIn, enumtype::kFanOut>;

/// The gain that keeps the variance through a nonlinearity. `param` is the slope of kLeakyReLU.
double calculate_gain(NonlinearityType nonlinearity, double param = 0.01);

/// A weight's fan-in, the inputs of each output, and its fan-out, the outputs of each input.
std::tuple<int64_t, int64_t> _calculate_fan_in_and_fan_out(const Tensor& tensor);

/// One value everywhere.
Tensor constant_(const Tensor& tensor, const Scalar& value);
Tensor zeros_(const Tensor& tensor);
Tensor ones_(const Tensor& tensor);

/// Ones on the diagonal of a matrix, and zeros elsewhere.
Tensor eye_(const Tensor& matrix);

/// The identity for a convolution of 1, 2 or 3 dimensions: a one at the centre of each filter from
/// channel c to channel c, and zeros elsewhere.
Tensor dirac_(const Tensor& tensor);

/// Random values.
Tensor uniform_(const Tensor& tensor, double low = 0, double high = 1);
Tensor normal_(const Tensor& tensor, double mean = 0, double std = 1);

/// Random values whose standard deviation is `gain * sqrt(2 / (fan_in + fan_out))`.
Tensor xavier_uniform_(const Tensor& tensor, double gain = 1);
Tensor xavier_normal_(const Tensor& tensor, double gain = 1);

/// Random values whose standard deviation is `calculate_gain(nonlinearity, a) / sqrt(fan)`.
Tensor kaiming_uniform_(const Tensor& tensor, double a = 0, FanModeType mode = kFanIn,
                        NonlinearityType nonlinearity = kLeakyReLU);
Tensor kaiming_normal_(const Tensor& tensor, double a = 0, FanModeType mode = kFanIn,
                       NonlinearityType nonlinearity = kLeakyReLU);

/// Normal values in a matrix, with a random share `sparsity` of each column set to zero.
Tensor sparse_(const Tensor& tensor, double sparsity, double std = 0.01);

/// Random orthonormal rows, or columns if those are fewer, times `gain`.
Tensor orthogonal_(const Tensor& tensor, double gain = 1);

}  // namespace spoolgrad::nn::init
