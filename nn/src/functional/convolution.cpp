#include <spoolgrad/nn/functional/convolution.h>
#include <spoolgrad/ops/convolution.h>

namespace spoolgrad::nn::functional {
namespace {

/// Calls `convolve` with the padding as the plain functions take it: as widths, or by name.
template <size_t D, class Convolve>
Tensor with_padding(const ConvPadding<D>& padding, const Convolve& convolve) {
  if (const auto* widths = std::get_if<ExpandingArray<D>>(&padding)) {
    return convolve(IntArrayRef(**widths));
  }
  const bool same = std::holds_alternative<enumtype::kSame>(padding);
  return convolve(std::string_view(same ? "same" : "valid"));
}

}  // namespace

Tensor conv1d(const Tensor& input, const Tensor& weight, const Conv1dFuncOptions& options) {
  return with_padding(options.padding(), [&](auto padding) {
    return spoolgrad::conv1d(input, weight, options.bias(), options.stride(), padding,
                             options.dilation(), options.groups());
  });
}

Tensor conv2d(const Tensor& input, const Tensor& weight, const Conv2dFuncOptions& options) {
  return with_padding(options.padding(), [&](auto padding) {
    return spoolgrad::conv2d(input, weight, options.bias(), options.stride(), padding,
                             options.dilation(), options.groups());
  });
}

Tensor conv_transpose1d(const Tensor& input, const Tensor& weight,
                        const ConvTranspose1dFuncOptions& options) {
  return spoolgrad::conv_transpose1d(input, weight, options.bias(), options.stride(),
                                     options.padding(), options.output_padding(), options.groups(),
                                     options.dilation());
}

Tensor conv_transpose2d(const Tensor& input, const Tensor& weight,
                        const ConvTranspose2dFuncOptions& options) {
  return spoolgrad::conv_transpose2d(input, weight, options.bias(), options.stride(),
                                     options.padding(), options.output_padding(), options.groups(),
                                     options.dilation());
}

}  // namespace spoolgrad::nn::functional
