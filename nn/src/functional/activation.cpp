#include <spoolgrad/nn/functional/activation.h>
#include <spoolgrad/ops/softmax.h>

namespace spoolgrad::nn::functional {

Tensor relu(const Tensor& input, const ReLUFuncOptions& options) {
  if (options.inplace()) return input.relu_();
  return input.relu();
}

Tensor leaky_relu(Tensor input, const LeakyReLUFuncOptions& options) {
  if (options.inplace()) return leaky_relu_(input, options.negative_slope());
  return spoolgrad::leaky_relu(input, options.negative_slope());
}

Tensor elu(Tensor input, const ELUFuncOptions& options) {
  if (options.inplace()) return elu_(input, options.alpha());
  return spoolgrad::elu(input, options.alpha());
}

Tensor gelu(const Tensor& input, const GELUFuncOptions& options) {
  return spoolgrad::gelu(input, options.approximate());
}

Tensor softplus(const Tensor& input, const SoftplusFuncOptions& options) {
  return spoolgrad::softplus(input, options.beta(), options.threshold());
}

Tensor softmax(const Tensor& input, const SoftmaxFuncOptions& options) {
  return spoolgrad::softmax(input, options.dim(), options.dtype());
}

Tensor log_softmax(const Tensor& input, const LogSoftmaxFuncOptions& options) {
  return spoolgrad::log_softmax(input, options.dim(), options.dtype());
}

}  // namespace spoolgrad::nn::functional
