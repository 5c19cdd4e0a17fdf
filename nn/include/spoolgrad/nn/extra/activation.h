#pragma once

#include <spoolgrad/nn/modules/activation.h>

#include <cstdint>

// The rarer activations, as functions and as modules.

namespace spoolgrad::nn {

/// The scale of the negative part, and whether to overwrite the input.
using CELUOptions = ELUOptions;
/// The dimension to normalise along.
using SoftminOptions = SoftmaxOptions;

/// The dimension to halve.
struct GLUOptions {
  GLUOptions(int64_t along = -1) : dim_(along) {}

  SPOOLGRAD_ARG(int64_t, dim);
};

/// The magnitude up to which the result is 0.
struct HardshrinkOptions {
  HardshrinkOptions(double limit = 0.5) : lambda_(limit) {}

  SPOOLGRAD_ARG(double, lambda);
};
/// The same for softshrink.
using SoftshrinkOptions = HardshrinkOptions;

/// The bounds, and whether to overwrite the input.
struct HardtanhOptions {
  SPOOLGRAD_ARG(double, min_val) = -1;
  SPOOLGRAD_ARG(double, max_val) = 1;
  SPOOLGRAD_ARG(bool, inplace) = false;
};

/// The range of the slopes below zero, and whether to overwrite the input.
struct RReLUOptions {
  SPOOLGRAD_ARG(double, lower) = 1.0 / 8;
  SPOOLGRAD_ARG(double, upper) = 1.0 / 3;
  SPOOLGRAD_ARG(bool, inplace) = false;
};

/// The largest number that is replaced, what replaces it, and whether to overwrite the input.
struct ThresholdOptions {
  ThresholdOptions(double limit, double replacement) : threshold_(limit), value_(replacement) {}

  SPOOLGRAD_ARG(double, threshold);
  SPOOLGRAD_ARG(double, value);
  SPOOLGRAD_ARG(bool, inplace) = false;
};

namespace functional {

/// A function has the options of its module.
using CELUFuncOptions = CELUOptions;
using GLUFuncOptions = GLUOptions;
using HardshrinkFuncOptions = HardshrinkOptions;
using HardtanhFuncOptions = HardtanhOptions;
using SoftshrinkFuncOptions = SoftshrinkOptions;
using ThresholdFuncOptions = ThresholdOptions;
/// The dimension to normalise along, and a dtype to convert the input to first.
using SoftminFuncOptions = SoftmaxFuncOptions;

/// RReLUOptions, and whether to draw the slopes or use their mean.
struct RReLUFuncOptions {
  SPOOLGRAD_ARG(double, lower) = 1.0 / 8;
  SPOOLGRAD_ARG(double, upper) = 1.0 / 3;
  SPOOLGRAD_ARG(bool, training) = false;
  SPOOLGRAD_ARG(bool, inplace) = false;
};

/// The temperature, whether the result is one-hot, and the dimension of the classes.
struct GumbelSoftmaxFuncOptions {
  SPOOLGRAD_ARG(double, tau) = 1;
  SPOOLGRAD_ARG(bool, hard) = false;
  SPOOLGRAD_ARG(int, dim) = -1;
};

/// The functions of the modules below.
Tensor celu(Tensor input, const CELUFuncOptions& options = {});
Tensor glu(const Tensor& input, const GLUFuncOptions& options = {});
Tensor hardshrink(const Tensor& input, const HardshrinkFuncOptions& options = {});
Tensor hardtanh(Tensor input, const HardtanhFuncOptions& options = {});
Tensor rrelu(Tensor input, const RReLUFuncOptions& options = {});
Tensor softmin(const Tensor& input, const SoftminFuncOptions& options);
Tensor softshrink(const Tensor& input, const SoftshrinkFuncOptions& options = {});
Tensor softsign(const Tensor& input);
Tensor tanhshrink(const Tensor& input);
Tensor threshold(Tensor input, const ThresholdFuncOptions& options);

/// A differentiable draw of a class: `softmax((logits + Gumbel noise) / tau)`. With `hard`, the
/// values are one-hot and the gradient is still that of the softmax.
Tensor gumbel_softmax(const Tensor& logits, const GumbelSoftmaxFuncOptions& options = {});

}  // namespace functional

/// `x > 0 ? x : alpha * (exp(x / alpha) - 1)`.
struct CELUImpl : detail::StatelessModule<CELUImpl, CELUOptions> {
  using StatelessModule::StatelessModule;
  Tensor forward_body(const Tensor& x) const;
  void extra_repr(OptionPrinter& out) const;
};
using CELU = ModuleHolder<CELUImpl>;

/// The first half of a dimension times the sigmoid of the second.
struct GLUImpl : detail::StatelessModule<GLUImpl, GLUOptions> {
  using StatelessModule::StatelessModule;
  Tensor forward_body(const Tensor& x) const;
  void extra_repr(OptionPrinter& out) const;
};
using GLU = ModuleHolder<GLUImpl>;

/// `|x| <= lambda ? 0 : x`.
struct HardshrinkImpl : detail::StatelessModule<HardshrinkImpl, HardshrinkOptions> {
  using StatelessModule::StatelessModule;
  Tensor forward_body(const Tensor& x) const;
  void extra_repr(OptionPrinter& out) const;
};
using Hardshrink = ModuleHolder<HardshrinkImpl>;

/// `clamp(x, min_val, max_val)`.
struct HardtanhImpl : detail::StatelessModule<HardtanhImpl, HardtanhOptions> {
  using StatelessModule::StatelessModule;
  Tensor forward_body(const Tensor& x) const;
  void extra_repr(OptionPrinter& out) const;
};
using Hardtanh = ModuleHolder<HardtanhImpl>;

/// `log(sigmoid(x))`, without overflow.
struct LogSigmoidImpl : detail::StatelessModule<LogSigmoidImpl> {
  static Tensor forward_body(const Tensor& x) { return log_sigmoid(x); }
};
using LogSigmoid = ModuleHolder<LogSigmoidImpl>;

/// A LeakyReLU with a random slope for each element in training, and their mean in evaluation.
struct RReLUImpl : detail::StatelessModule<RReLUImpl, RReLUOptions> {
  using StatelessModule::StatelessModule;
  Tensor forward_body(const Tensor& x) const;
  void extra_repr(OptionPrinter& out) const;
};
using RReLU = ModuleHolder<RReLUImpl>;

/// Softmax over the channels of [channels, height, width], alone or in a batch.
struct Softmax2dImpl : detail::StatelessModule<Softmax2dImpl> {
  static Tensor forward_body(const Tensor& x);
};
using Softmax2d = ModuleHolder<Softmax2dImpl>;

/// `softmax(-x)` along `dim`.
struct SoftminImpl : detail::StatelessModule<SoftminImpl, SoftminOptions> {
  using StatelessModule::StatelessModule;
  Tensor forward_body(const Tensor& x) const;
  void extra_repr(OptionPrinter& out) const;
};
using Softmin = ModuleHolder<SoftminImpl>;

/// `x - clamp(x, -lambda, lambda)`.
struct SoftshrinkImpl : detail::StatelessModule<SoftshrinkImpl, SoftshrinkOptions> {
  using StatelessModule::StatelessModule;
  Tensor forward_body(const Tensor& x) const;
  void extra_repr(OptionPrinter& out) const;
};
using Softshrink = ModuleHolder<SoftshrinkImpl>;

/// `x / (1 + |x|)`.
struct SoftsignImpl : detail::StatelessModule<SoftsignImpl> {
  static Tensor forward_body(const Tensor& x) { return functional::softsign(x); }
};
using Softsign = ModuleHolder<SoftsignImpl>;

/// `x - tanh(x)`.
struct TanhshrinkImpl : detail::StatelessModule<TanhshrinkImpl> {
  static Tensor forward_body(const Tensor& x) { return functional::tanhshrink(x); }
};
using Tanhshrink = ModuleHolder<TanhshrinkImpl>;

/// `x <= threshold ? value : x`.
struct ThresholdImpl : detail::StatelessModule<ThresholdImpl, ThresholdOptions> {
  using StatelessModule::StatelessModule;
  ThresholdImpl(double threshold, double value);
  Tensor forward_body(const Tensor& x) const;
  void extra_repr(OptionPrinter& out) const;
};
using Threshold = ModuleHolder<ThresholdImpl>;

}  // namespace spoolgrad::nn
