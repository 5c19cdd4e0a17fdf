#pragma once

#include <spoolgrad/core/tensor.h>
#include <spoolgrad/nn/options.h>
#include <spoolgrad/ops/activation.h>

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

/// How far below zero the result levels off, and whether to overwrite the input.
struct ELUOptions {
  SPOOLGRAD_ARG(double, alpha) = 1;
  SPOOLGRAD_ARG(bool, inplace) = false;
};

/// "none" for the exact function, or "tanh".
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

/// Zero where the input is negative, and the input elsewhere.
Tensor relu(const Tensor& input, const ReLUFuncOptions& options = {});

/// x where it is positive, and negative_slope * x elsewhere.
Tensor leaky_relu(Tensor input, const LeakyReLUFuncOptions& options = {});

/// x where it is positive, and alpha * (exp(x) - 1) elsewhere.
Tensor elu(Tensor input, const ELUFuncOptions& options = {});

/// x times the chance that a standard normal number is below x.
Tensor gelu(const Tensor& input, const GELUFuncOptions& options = {});

/// x * sigmoid(x).
using spoolgrad::silu;

/// log(1 + exp(beta * x)) / beta: a smooth relu.
Tensor softplus(const Tensor& input, const SoftplusFuncOptions& options = {});

/// The input, brought between 0 and 6.
Tensor relu6(const Tensor& input, const ReLU6FuncOptions& options = {});

/// The elu whose constants keep a mean of 0 and a variance of 1.
Tensor selu(const Tensor& input, const SELUFuncOptions& options = {});

/// x * tanh(softplus(x)).
using spoolgrad::mish;

/// leaky_relu with a tensor of slopes.
using spoolgrad::prelu;

/// log(sigmoid(x)), without overflow.
inline Tensor logsigmoid(const Tensor& input) { return log_sigmoid(input); }

/// Turns scores into probabilities.
Tensor softmax(const Tensor& input, const SoftmaxFuncOptions& options);

/// The logarithm of softmax, computed without overflow.
Tensor log_softmax(const Tensor& input, const LogSoftmaxFuncOptions& options);

}  // namespace functional
}  // namespace spoolgrad::nn
