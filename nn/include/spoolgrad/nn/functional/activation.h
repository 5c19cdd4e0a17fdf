#pragma once

#include <spoolgrad/core/tensor.h>
#include <spoolgrad/nn/options.h>
#include <spoolgrad/ops/activation.h>
#include <spoolgrad/ops/softmax.h>

#include <cstdint>
#include <optional>
#include <string>

namespace spoolgrad::nn {

/// With `inplace`, relu overwrites its input.
struct ReLUOptions {
  ReLUOptions(bool overwrite = false) : inplace_(overwrite) {}

  SPOOLGRAD_ARG(bool, inplace);
};
/// The same for relu6 and selu.
using ReLU6Options = ReLUOptions;
using SELUOptions = ReLUOptions;

/// The slope below zero, and whether to overwrite the input.
struct LeakyReLUOptions {
  SPOOLGRAD_ARG(double, negative_slope) = 0.01;
  SPOOLGRAD_ARG(bool, inplace) = false;
};

/// The scale of the negative part, and whether to overwrite the input.
struct ELUOptions {
  SPOOLGRAD_ARG(double, alpha) = 1;
  SPOOLGRAD_ARG(bool, inplace) = false;
};

/// "none" for the exact function, or "tanh" for the approximation by tanh.
struct GELUOptions {
  SPOOLGRAD_ARG(std::string, approximate) = "none";
};

/// How sharp the bend is, and the value of beta * x above which the result is x itself.
struct SoftplusOptions {
  SPOOLGRAD_ARG(double, beta) = 1;
  SPOOLGRAD_ARG(double, threshold) = 20;
};

namespace functional {

/// A function has the options of its module.
using ReLUFuncOptions = ReLUOptions;
using ReLU6FuncOptions = ReLU6Options;
using SELUFuncOptions = SELUOptions;
using LeakyReLUFuncOptions = LeakyReLUOptions;
using ELUFuncOptions = ELUOptions;
using GELUFuncOptions = GELUOptions;
using SoftplusFuncOptions = SoftplusOptions;

/// The dimension to normalise along, and a dtype to convert the input to first.
struct SoftmaxFuncOptions {
  SoftmaxFuncOptions(int64_t along) : dim_(along) {}

  SPOOLGRAD_ARG(int64_t, dim);
  SPOOLGRAD_ARG(std::optional<ScalarType>, dtype);
};
/// The same for log_softmax.
using LogSoftmaxFuncOptions = SoftmaxFuncOptions;

/// `max(x, 0)`.
inline Tensor relu(const Tensor& input, const ReLUFuncOptions& options = {}) {
  if (options.inplace()) return input.relu_();
  return input.relu();
}

/// `x > 0 ? x : negative_slope * x`.
inline Tensor leaky_relu(Tensor input, const LeakyReLUFuncOptions& options = {}) {
  if (options.inplace()) return leaky_relu_(input, options.negative_slope());
  return spoolgrad::leaky_relu(input, options.negative_slope());
}

/// `x > 0 ? x : alpha * (exp(x) - 1)`.
inline Tensor elu(Tensor input, const ELUFuncOptions& options = {}) {
  if (options.inplace()) return elu_(input, options.alpha());
  return spoolgrad::elu(input, options.alpha());
}

/// `x * cdf(x)`, for the cumulative distribution function of the standard normal.
inline Tensor gelu(const Tensor& input, const GELUFuncOptions& options = {}) {
  return spoolgrad::gelu(input, options.approximate());
}

/// `x * sigmoid(x)`.
using spoolgrad::silu;

/// `log(1 + exp(beta * x)) / beta`: a smooth relu.
inline Tensor softplus(const Tensor& input, const SoftplusFuncOptions& options = {}) {
  return spoolgrad::softplus(input, options.beta(), options.threshold());
}

/// `clamp(x, 0, 6)`.
inline Tensor relu6(const Tensor& input, const ReLU6FuncOptions& options = {}) {
  return options.inplace() ? input.copy_(spoolgrad::relu6(input)) : spoolgrad::relu6(input);
}

/// A scaled elu, whose constants keep activations at a mean of 0 and a variance of 1.
Tensor selu(const Tensor& input, const SELUFuncOptions& options = {});

/// `x * tanh(softplus(x))`.
using spoolgrad::mish;

/// leaky_relu with a tensor of slopes.
using spoolgrad::prelu;

/// `log(sigmoid(x))`, without overflow.
inline Tensor logsigmoid(const Tensor& input) { return log_sigmoid(input); }

/// `exp(x) / sum(exp(x))` along `dim`: turns scores into probabilities.
inline Tensor softmax(const Tensor& input, const SoftmaxFuncOptions& options) {
  return spoolgrad::softmax(input, options.dim(), options.dtype());
}

/// The logarithm of softmax, computed without overflow.
inline Tensor log_softmax(const Tensor& input, const LogSoftmaxFuncOptions& options) {
  return spoolgrad::log_softmax(input, options.dim(), options.dtype());
}

}  // namespace functional
}  // namespace spoolgrad::nn
