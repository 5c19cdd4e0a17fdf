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
