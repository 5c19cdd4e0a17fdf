#pragma once

#include <spoolgrad/nn/functional.h>
#include <spoolgrad/nn/modules/stateless.h>

namespace spoolgrad::nn {

/// `max(x, 0)`.
struct ReLUImpl : detail::StatelessModule<ReLUImpl, ReLUOptions> {
  using StatelessModule::StatelessModule;
  Tensor forward_body(const Tensor& x) const { return functional::relu(x, options); }
  void extra_repr(OptionPrinter& out) const { out.add_if_true("inplace", options.inplace()); }
};
SPOOLGRAD_MODULE(ReLU);

/// `clamp(x, 0, 6)`.
struct ReLU6Impl : detail::StatelessModule<ReLU6Impl, ReLU6Options> {
  using StatelessModule::StatelessModule;
  Tensor forward_body(const Tensor& x) const { return functional::relu6(x, options); }
  void extra_repr(OptionPrinter& out) const { out.add_if_true("inplace", options.inplace()); }
};
SPOOLGRAD_MODULE(ReLU6);

/// `x > 0 ? x : negative_slope * x`.
struct LeakyReLUImpl : detail::StatelessModule<LeakyReLUImpl, LeakyReLUOptions> {
  using StatelessModule::StatelessModule;
  Tensor forward_body(const Tensor& x) const { return functional::leaky_relu(x, options); }
  void extra_repr(OptionPrinter& out) const {
    out.add("negative_slope", options.negative_slope()).add_if_true("inplace", options.inplace());
  }
};
SPOOLGRAD_MODULE(LeakyReLU);

/// `x > 0 ? x : alpha * (exp(x) - 1)`.
struct ELUImpl : detail::StatelessModule<ELUImpl, ELUOptions> {
  using StatelessModule::StatelessModule;
  Tensor forward_body(const Tensor& x) const { return functional::elu(x, options); }
  void extra_repr(OptionPrinter& out) const {
    out.add("alpha", options.alpha()).add_if_true("inplace", options.inplace());
  }
};
SPOOLGRAD_MODULE(ELU);

/// A scaled ELU, whose constants keep activations at a mean of 0 and a variance of 1.
struct SELUImpl : detail::StatelessModule<SELUImpl, SELUOptions> {
  using StatelessModule::StatelessModule;
  Tensor forward_body(const Tensor& x) const { return functional::selu(x, options); }
  void extra_repr(OptionPrinter& out) const { out.add_if_true("inplace", options.inplace()); }
};
SPOOLGRAD_MODULE(SELU);

/// `x * cdf(x)`, for the cumulative distribution function of the standard normal.
struct GELUImpl : detail::StatelessModule<GELUImpl, GELUOptions> {
  using StatelessModule::StatelessModule;
  Tensor forward_body(const Tensor& x) const { return functional::gelu(x, options); }
  void extra_repr(OptionPrinter& out) const {
    if (options.approximate() != "none") out.add("approximate", options.approximate());
  }
};
SPOOLGRAD_MODULE(GELU);

/// `x * sigmoid(x)`.
struct SiLUImpl : detail::StatelessModule<SiLUImpl> {
  static Tensor forward_body(const Tensor& x) { return silu(x); }
};
SPOOLGRAD_MODULE(SiLU);

/// `x * tanh(softplus(x))`.
struct MishImpl : detail::StatelessModule<MishImpl> {
  static Tensor forward_body(const Tensor& x) { return mish(x); }
};
SPOOLGRAD_MODULE(Mish);

/// `log(1 + exp(beta * x)) / beta`: a smooth ReLU.
struct SoftplusImpl : detail::StatelessModule<SoftplusImpl, SoftplusOptions> {
  using StatelessModule::StatelessModule;
  Tensor forward_body(const Tensor& x) const { return functional::softplus(x, options); }
  void extra_repr(OptionPrinter& out) const {
    out.add("beta", options.beta()).add("threshold", options.threshold());
  }
};
SPOOLGRAD_MODULE(Softplus);

/// `1 / (1 + exp(-x))`.
struct SigmoidImpl : detail::StatelessModule<SigmoidImpl> {
  static Tensor forward_body(const Tensor& x) { return x.sigmoid(); }
};
SPOOLGRAD_MODULE(Sigmoid);

/// The hyperbolic tangent of each element.
struct TanhImpl : detail::StatelessModule<TanhImpl> {
  static Tensor forward_body(const Tensor& x) { return x.tanh(); }
};
SPOOLGRAD_MODULE(Tanh);

/// The dimension to normalise along.
struct SoftmaxOptions {
  SoftmaxOptions(int64_t along) : dim_(along) {}

  SPOOLGRAD_ARG(int64_t, dim);
};
/// The same for LogSoftmax.
using LogSoftmaxOptions = SoftmaxOptions;

/// `exp(x) / sum(exp(x))` along `dim`: turns scores into probabilities.
struct SoftmaxImpl : detail::StatelessModule<SoftmaxImpl, SoftmaxOptions> {
  using StatelessModule::StatelessModule;
  Tensor forward_body(const Tensor& x) const { return x.softmax(options.dim()); }
  void extra_repr(OptionPrinter& out) const { out.add("dim", options.dim()); }
};
SPOOLGRAD_MODULE(Softmax);

/// The logarithm of Softmax, computed without overflow.
struct LogSoftmaxImpl : detail::StatelessModule<LogSoftmaxImpl, LogSoftmaxOptions> {
  using StatelessModule::StatelessModule;
  Tensor forward_body(const Tensor& x) const { return x.log_softmax(options.dim()); }
  void extra_repr(OptionPrinter& out) const { out.add("dim", options.dim()); }
};
SPOOLGRAD_MODULE(LogSoftmax);

/// How many slopes a PReLU has, which is 1 or the number of channels, and their initial value.
struct PReLUOptions {
  SPOOLGRAD_ARG(int64_t, num_parameters) = 1;
  SPOOLGRAD_ARG(double, init) = 0.25;
};

/// A LeakyReLU that learns its slope.
class PReLUImpl : public Cloneable<PReLUImpl> {
 public:
  explicit PReLUImpl(const PReLUOptions& chosen = {});

  Tensor forward(const Tensor& input);

  void reset() override;
  void pretty_print(std::ostream& out) const override;

  PReLUOptions options;
  /// [num_parameters].
  Tensor weight;
};
SPOOLGRAD_MODULE(PReLU);

}  // namespace spoolgrad::nn
