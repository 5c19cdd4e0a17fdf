#include <spoolgrad/nn/modules/convolution.h>
#include <spoolgrad/ops/convolution.h>

#include "nn/src/modules/conv_layer.h"

namespace spoolgrad::nn {

template class ConvNdImpl<1, ConvOptions, Conv1dImpl>;
template class ConvNdImpl<2, ConvOptions, Conv2dImpl>;
template class ConvNdImpl<1, ConvTransposeOptions, ConvTranspose1dImpl>;
template class ConvNdImpl<2, ConvTransposeOptions, ConvTranspose2dImpl>;

Tensor Conv1dImpl::forward(const Tensor& input) {
  return run_forward(input, [&] { return _conv_forward(input, weight); });
}
Tensor Conv1dImpl::_conv_forward(const Tensor& input, const Tensor& other_weight) {
  conv_layer::check_as_built(*this, built_options_);
  return conv_layer::convolve(functional::conv1d, *this, input, other_weight);
}
Tensor Conv2dImpl::forward(const Tensor& input) {
  return run_forward(input, [&] { return _conv_forward(input, weight); });
}
Tensor Conv2dImpl::_conv_forward(const Tensor& input, const Tensor& other_weight) {
  conv_layer::check_as_built(*this, built_options_);
  return conv_layer::convolve(functional::conv2d, *this, input, other_weight);
}

Tensor ConvTranspose1dImpl::forward(const Tensor& input,
                                    const std::optional<IntArrayRef>& output_size) {
  return conv_layer::convolve_transposed(conv_transpose1d, *this, built_options_, input,
                                         output_size);
}
Tensor ConvTranspose2dImpl::forward(const Tensor& input,
                                    const std::optional<IntArrayRef>& output_size) {
  return conv_layer::convolve_transposed(conv_transpose2d, *this, built_options_, input,
                                         output_size);
}

}  // namespace spoolgrad::nn
