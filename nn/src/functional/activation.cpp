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

Tensor relu6(const Tensor& input, const ReLU6FuncOptions& options) {
  return options.inplace() ? input.copy_(spoolgrad::relu6(input)) : spoolgrad::relu6(input);
}

Tensor selu(const Tensor& input, const SELUFuncOptions& options) {
  if (!options.inplace()) return spoolgrad::selu(input);
  SPOOLGRAD_REQUIRE(isFloatingType(input.impl("selu").dtype), "selu", "a tensor of ", input.dtype(),
                    " cannot hold the result; turn inplace off");
  return input.copy_(spoolgrad::selu(input.clone()));  // the derivative reads the copy
}

Tensor softmax(const Tensor& input, const SoftmaxFuncOptions& options) {
  return spoolgrad::softmax(input, options.dim(), options.dtype());
}

Tensor log_softmax(const Tensor& input, const LogSoftmaxFuncOptions& options) {
  return spoolgrad::log_softmax(input, options.dim(), options.dtype());
}

}  // namespace spoolgrad::nn::functional
