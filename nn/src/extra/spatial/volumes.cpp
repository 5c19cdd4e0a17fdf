#include <spoolgrad/nn/extra/volumes.h>
#include <spoolgrad/ops/extra/volumes.h>
#include <spoolgrad/ops/pooling.h>

#include "nn/src/modules/conv_layer.h"

namespace spoolgrad::nn {
namespace functional {

Tensor conv3d(const Tensor& input, const Tensor& weight, const Conv3dFuncOptions& options) {
  const auto convolve = [&](auto padding) {
    return spoolgrad::conv3d(input, weight, options.bias(), options.stride(), padding,
                             options.dilation(), options.groups());
  };
  if (const auto* widths = std::get_if<ExpandingArray<3>>(&options.padding())) {
    return convolve(IntArrayRef(**widths));
  }
  const bool same = std::holds_alternative<enumtype::kSame>(options.padding());
  return convolve(std::string_view(same ? "same" : "valid"));
}

Tensor conv_transpose3d(const Tensor& input, const Tensor& weight,
                        const ConvTranspose3dFuncOptions& options) {
  return spoolgrad::conv_transpose3d(input, weight, options.bias(), options.stride(),
                                     options.padding(), options.output_padding(), options.groups(),
                                     options.dilation());
}

Tensor max_pool3d(const Tensor& input, const MaxPool3dFuncOptions& options) {
  return spoolgrad::max_pool3d(input, options.kernel_size(), options.stride(), options.padding(),
                               options.dilation(), options.ceil_mode());
}

std::tuple<Tensor, Tensor> max_pool3d_with_indices(const Tensor& input,
                                                   const MaxPool3dFuncOptions& options) {
  return spoolgrad::max_pool3d_with_indices(input, options.kernel_size(), options.stride(),
                                            options.padding(), options.dilation(),
                                            options.ceil_mode());
}

Tensor avg_pool3d(const Tensor& input, const AvgPool3dFuncOptions& options) {
  return spoolgrad::avg_pool3d(input, options.kernel_size(), options.stride(), options.padding(),
                               options.ceil_mode(), options.count_include_pad(),
                               options.divisor_override());
}

Tensor adaptive_avg_pool3d(const Tensor& input, const AdaptiveAvgPool3dFuncOptions& options) {
  return spoolgrad::adaptive_avg_pool3d(input, options.output_size().resolved_for(input));
}

}  // namespace functional

template class ConvNdImpl<3, ConvOptions, Conv3dImpl>;
template class ConvNdImpl<3, ConvTransposeOptions, ConvTranspose3dImpl>;

Tensor Conv3dImpl::forward(const Tensor& input) {
  return run_forward(input, [&] { return _conv_forward(input, weight); });
}
Tensor Conv3dImpl::_conv_forward(const Tensor& input, const Tensor& other_weight) {
  conv_layer::check_as_built(*this, built_options_);
  return conv_layer::convolve(functional::conv3d, *this, input, other_weight);
}

Tensor ConvTranspose3dImpl::forward(const Tensor& input,
                                    const std::optional<IntArrayRef>& output_size) {
  return conv_layer::convolve_transposed(conv_transpose3d, *this, built_options_, input,
                                         output_size);
}

}  // namespace spoolgrad::nn
