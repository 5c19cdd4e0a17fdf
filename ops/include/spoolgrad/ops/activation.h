#pragma once

#include <spoolgrad/core/tensor.h>

#include <string_view>

// Activations, element by element. relu, sigmoid and tanh are in unary.h.

namespace spoolgrad {

/// x times the standard normal distribution function of x. `approximate` is "none" or "tanh".
Tensor gelu(const Tensor& self, std::string_view approximate = "none");
Tensor& gelu_(Tensor& self, std::string_view approximate = "none");
Tensor& gelu_out(Tensor& out, const Tensor& self, std::string_view approximate = "none");

/// x * sigmoid(x).
Tensor silu(const Tensor& self);
Tensor& silu_(Tensor& self);
Tensor& silu_out(Tensor& out, const Tensor& self);

/// `scale` times: x where it is positive, and alpha * (exp(input_scale * x) - 1) elsewhere.
Tensor elu(const Tensor& self, const Scalar& alpha = 1, const Scalar& scale = 1,
           const Scalar& input_scale = 1);
Tensor& elu_(Tensor& self, const Scalar& alpha = 1, const Scalar& scale = 1,
             const Scalar& input_scale = 1);
Tensor& elu_out(Tensor& out, const Tensor& self, const Scalar& alpha = 1, const Scalar& scale = 1,
                const Scalar& input_scale = 1);

/// x where it is positive, and negative_slope * x elsewhere.
Tensor leaky_relu(const Tensor& self, const Scalar& negative_slope = 0.01);
Tensor& leaky_relu_(Tensor& self, const Scalar& negative_slope = 0.01);
Tensor& leaky_relu_out(Tensor& out, const Tensor& self, const Scalar& negative_slope = 0.01);

/// log(1 + exp(beta * x)) / beta, or x itself where beta * x is above the threshold.
Tensor softplus(const Tensor& self, const Scalar& beta = 1, const Scalar& threshold = 20);
Tensor& softplus_out(Tensor& out, const Tensor& self, const Scalar& beta = 1,
                     const Scalar& threshold = 20);

/// clamp(x, min_val, max_val), with a gradient of 0 at a bound.
Tensor hardtanh(const Tensor& self, const Scalar& min_val = -1, const Scalar& max_val = 1);

/// clamp(x, 0, 6).
Tensor relu6(const Tensor& self);

/// relu6(x + 3) / 6, and x times that.
Tensor hardsigmoid(const Tensor& self);
Tensor hardswish(const Tensor& self);

/// The elu whose constants keep a mean of 0 and a variance of 1.
Tensor selu(const Tensor& self);

/// x * tanh(softplus(x)).
Tensor mish(const Tensor& self);

/// log(sigmoid(x)), without overflow.
Tensor log_sigmoid(const Tensor& self);

/// leaky_relu with a tensor of slopes: one, or one for each position of dimension 1.
Tensor prelu(const Tensor& self, const Tensor& weight);

/// The first half of `dim` times the sigmoid of the second.
Tensor glu(const Tensor& self, int64_t dim = -1);

}  // namespace spoolgrad
