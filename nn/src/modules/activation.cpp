#include <spoolgrad/nn/modules/activation.h>
#include <spoolgrad/ops/creation.h>

#include <ostream>

#include "nn/src/modules/fixed_options.h"

namespace spoolgrad::nn {
namespace {

auto fixed_options(const PReLUOptions& options) {
  return std::to_array<FixedOption>(
      {{"num_parameters", options.num_parameters()}, {"init", options.init()}});
}

}  // namespace

ReLUImpl::ReLUImpl(const ReLUOptions& chosen) : options(chosen) {}
Tensor ReLUImpl::forward(const Tensor& input) {
  return run_forward(input, [&] { return functional::relu(input, options); });
}
void ReLUImpl::pretty_print(std::ostream& out) const {
  out << (options.inplace() ? "ReLU(inplace=true)" : "ReLU()");
}

LeakyReLUImpl::LeakyReLUImpl(const LeakyReLUOptions& chosen) : options(chosen) {}
Tensor LeakyReLUImpl::forward(const Tensor& input) {
  return run_forward(input, [&] { return functional::leaky_relu(input, options); });
}
void LeakyReLUImpl::pretty_print(std::ostream& out) const {
  out << str("LeakyReLU(negative_slope=", options.negative_slope(),
             options.inplace() ? ", inplace=true)" : ")");
}

ELUImpl::ELUImpl(const ELUOptions& chosen) : options(chosen) {}
Tensor ELUImpl::forward(const Tensor& input) {
  return run_forward(input, [&] { return functional::elu(input, options); });
}
void ELUImpl::pretty_print(std::ostream& out) const {
  out << str("ELU(alpha=", options.alpha(), options.inplace() ? ", inplace=true)" : ")");
}

GELUImpl::GELUImpl(const GELUOptions& chosen) : options(chosen) {}
Tensor GELUImpl::forward(const Tensor& input) {
  return run_forward(input, [&] { return functional::gelu(input, options); });
}
void GELUImpl::pretty_print(std::ostream& out) const {
  out << (options.approximate() == "none" ? "GELU()"
                                          : str("GELU(approximate=", options.approximate(), ")"));
}

SiLUImpl::SiLUImpl() = default;
Tensor SiLUImpl::forward(const Tensor& input) {
  return run_forward(input, [&] { return silu(input); });
}
void SiLUImpl::pretty_print(std::ostream& out) const { out << "SiLU()"; }

SoftplusImpl::SoftplusImpl(const SoftplusOptions& chosen) : options(chosen) {}
Tensor SoftplusImpl::forward(const Tensor& input) {
  return run_forward(input, [&] { return functional::softplus(input, options); });
}
void SoftplusImpl::pretty_print(std::ostream& out) const {
  out << str("Softplus(beta=", options.beta(), ", threshold=", options.threshold(), ")");
}

SigmoidImpl::SigmoidImpl() = default;
Tensor SigmoidImpl::forward(const Tensor& input) {
  return run_forward(input, [&] { return input.sigmoid(); });
}
void SigmoidImpl::pretty_print(std::ostream& out) const { out << "Sigmoid()"; }

TanhImpl::TanhImpl() = default;
Tensor TanhImpl::forward(const Tensor& input) {
  return run_forward(input, [&] { return input.tanh(); });
}
void TanhImpl::pretty_print(std::ostream& out) const { out << "Tanh()"; }

SoftmaxImpl::SoftmaxImpl(const SoftmaxOptions& chosen) : options(chosen) {}
Tensor SoftmaxImpl::forward(const Tensor& input) {
  return run_forward(input, [&] { return input.softmax(options.dim()); });
}
void SoftmaxImpl::pretty_print(std::ostream& out) const {
  out << str("Softmax(dim=", options.dim(), ")");
}

LogSoftmaxImpl::LogSoftmaxImpl(const LogSoftmaxOptions& chosen) : options(chosen) {}
Tensor LogSoftmaxImpl::forward(const Tensor& input) {
  return run_forward(input, [&] { return input.log_softmax(options.dim()); });
}
void LogSoftmaxImpl::pretty_print(std::ostream& out) const {
  out << str("LogSoftmax(dim=", options.dim(), ")");
}

ReLU6Impl::ReLU6Impl(const ReLU6Options& chosen) : options(chosen) {}
Tensor ReLU6Impl::forward(const Tensor& input) {
  return run_forward(input, [&] { return functional::relu6(input, options); });
}
void ReLU6Impl::pretty_print(std::ostream& out) const {
  out << (options.inplace() ? "ReLU6(inplace=true)" : "ReLU6()");
}

SELUImpl::SELUImpl(const SELUOptions& chosen) : options(chosen) {}
Tensor SELUImpl::forward(const Tensor& input) {
  return run_forward(input, [&] { return functional::selu(input, options); });
}
void SELUImpl::pretty_print(std::ostream& out) const {
  out << (options.inplace() ? "SELU(inplace=true)" : "SELU()");
}

MishImpl::MishImpl() = default;
Tensor MishImpl::forward(const Tensor& input) {
  return run_forward(input, [&] { return mish(input); });
}
void MishImpl::pretty_print(std::ostream& out) const { out << "Mish()"; }

PReLUImpl::PReLUImpl(const PReLUOptions& chosen) : options(chosen) { PReLUImpl::reset(); }
void PReLUImpl::reset() {
  SPOOLGRAD_REQUIRE(options.num_parameters() > 0, "PReLU",
                    "num_parameters must be positive, but it is ", options.num_parameters());
  weight = register_parameter("weight", full({options.num_parameters()}, options.init()));
  built_options_ = values_of(fixed_options(options));
}
Tensor PReLUImpl::forward(const Tensor& input) {
  return run_forward(input, [&] {
    check_fixed(*this, built_options_, fixed_options(options));
    return prelu(input, weight);
  });
}
void PReLUImpl::pretty_print(std::ostream& out) const {
  out << str("PReLU(num_parameters=", options.num_parameters(), ")");
}

}  // namespace spoolgrad::nn
