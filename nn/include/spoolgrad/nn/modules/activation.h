#pragma once

#include <spoolgrad/nn/cloneable.h>
#include <spoolgrad/nn/functional.h>

namespace spoolgrad::nn {

/// Zero where the input is negative, and the input elsewhere.
class ReLUImpl : public Cloneable<ReLUImpl> {
 public:
  explicit ReLUImpl(const ReLUOptions& chosen = {});

  Tensor forward(const Tensor& input);

  void reset() override {}
  void pretty_print(std::ostream& out) const override;

  ReLUOptions options;
};
SPOOLGRAD_MODULE(ReLU);

/// x where it is positive, and negative_slope * x elsewhere.
class LeakyReLUImpl : public Cloneable<LeakyReLUImpl> {
 public:
  explicit LeakyReLUImpl(const LeakyReLUOptions& chosen = {});

  Tensor forward(const Tensor& input);

  void reset() override {}
  void pretty_print(std::ostream& out) const override;

  LeakyReLUOptions options;
};
SPOOLGRAD_MODULE(LeakyReLU);

/// x where it is positive, and alpha * (exp(x) - 1) elsewhere.
class ELUImpl : public Cloneable<ELUImpl> {
 public:
  explicit ELUImpl(const ELUOptions& chosen = {});

  Tensor forward(const Tensor& input);

  void reset() override {}
  void pretty_print(std::ostream& out) const override;

  ELUOptions options;
};
SPOOLGRAD_MODULE(ELU);

/// x times the chance that a standard normal number is below x.
class GELUImpl : public Cloneable<GELUImpl> {
 public:
  explicit GELUImpl(const GELUOptions& chosen = {});

  Tensor forward(const Tensor& input);

  void reset() override {}
  void pretty_print(std::ostream& out) const override;

  GELUOptions options;
};
SPOOLGRAD_MODULE(GELU);

/// x * sigmoid(x).
class SiLUImpl : public Cloneable<SiLUImpl> {
 public:
  SiLUImpl();

  Tensor forward(const Tensor& input);

  void reset() override {}
  void pretty_print(std::ostream& out) const override;
};
SPOOLGRAD_MODULE(SiLU);

/// log(1 + exp(beta * x)) / beta: a smooth ReLU.
class SoftplusImpl : public Cloneable<SoftplusImpl> {
 public:
  explicit SoftplusImpl(const SoftplusOptions& chosen = {});

  Tensor forward(const Tensor& input);

  void reset() override {}
  void pretty_print(std::ostream& out) const override;

  SoftplusOptions options;
};
SPOOLGRAD_MODULE(Softplus);

/// The input, brought between 0 and 6.
class ReLU6Impl : public Cloneable<ReLU6Impl> {
 public:
  explicit ReLU6Impl(const ReLU6Options& chosen = {});

  Tensor forward(const Tensor& input);

  void reset() override {}
  void pretty_print(std::ostream& out) const override;

  ReLU6Options options;
};
SPOOLGRAD_MODULE(ReLU6);

/// The ELU whose constants keep a mean of 0 and a variance of 1.
class SELUImpl : public Cloneable<SELUImpl> {
 public:
  explicit SELUImpl(const SELUOptions& chosen = {});

  Tensor forward(const Tensor& input);

  void reset() override {}
  void pretty_print(std::ostream& out) const override;

  SELUOptions options;
};
SPOOLGRAD_MODULE(SELU);

/// x * tanh(softplus(x)).
class MishImpl : public Cloneable<MishImpl> {
 public:
  MishImpl();

  Tensor forward(const Tensor& input);

  void reset() override {}
  void pretty_print(std::ostream& out) const override;
};
SPOOLGRAD_MODULE(Mish);

/// How many slopes a PReLU has, which is 1 or the number of channels, and their first value.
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

/// 1 / (1 + exp(-x)).
class SigmoidImpl : public Cloneable<SigmoidImpl> {
 public:
  SigmoidImpl();

  Tensor forward(const Tensor& input);

  void reset() override {}
  void pretty_print(std::ostream& out) const override;
};
SPOOLGRAD_MODULE(Sigmoid);

/// The hyperbolic tangent of each element.
class TanhImpl : public Cloneable<TanhImpl> {
 public:
  TanhImpl();

  Tensor forward(const Tensor& input);

  void reset() override {}
  void pretty_print(std::ostream& out) const override;
};
SPOOLGRAD_MODULE(Tanh);

/// The dimension to normalise along.
struct SoftmaxOptions {
  SoftmaxOptions(int64_t along) : dim_(along) {}

  SPOOLGRAD_ARG(int64_t, dim);
};
/// The same for LogSoftmax.
using LogSoftmaxOptions = SoftmaxOptions;

/// Turns scores into probabilities.
class SoftmaxImpl : public Cloneable<SoftmaxImpl> {
 public:
  explicit SoftmaxImpl(const SoftmaxOptions& chosen);

  Tensor forward(const Tensor& input);

  void reset() override {}
  void pretty_print(std::ostream& out) const override;

  SoftmaxOptions options;
};
SPOOLGRAD_MODULE(Softmax);

/// The logarithm of Softmax, computed without overflow.
class LogSoftmaxImpl : public Cloneable<LogSoftmaxImpl> {
 public:
  explicit LogSoftmaxImpl(const LogSoftmaxOptions& chosen);

  Tensor forward(const Tensor& input);

  void reset() override {}
  void pretty_print(std::ostream& out) const override;

  LogSoftmaxOptions options;
};
SPOOLGRAD_MODULE(LogSoftmax);

}  // namespace spoolgrad::nn
