#pragma once

#include <spoolgrad/core/tensor.h>

#include <cstdint>
#include <optional>
#include <string_view>

// Convolutions of signals [N, C, L] and images [N, C, H, W]. N may be left out. A stride, padding
// or dilation has a value for each spatial dimension, or one for all. With `groups`, the channels
// form that many convolutions side by side.

namespace spoolgrad {

namespace detail {
Tensor convolve_padded_by_name(int64_t dims, const Tensor& input, const Tensor& weight,
                               const std::optional<Tensor>& bias, IntArrayRef stride,
                               std::string_view padding, IntArrayRef dilation, int64_t groups);
}  // namespace detail

/// Slides a weight of shape [out_channels, in_channels / groups, kL] over a signal.
Tensor conv1d(const Tensor& input, const Tensor& weight, const std::optional<Tensor>& bias = {},
              IntArrayRef stride = 1, IntArrayRef padding = 0, IntArrayRef dilation = 1,
              int64_t groups = 1);
/// Slides a weight of shape [out_channels, in_channels / groups, kH, kW] over an image.
Tensor conv2d(const Tensor& input, const Tensor& weight, const std::optional<Tensor>& bias = {},
              IntArrayRef stride = 1, IntArrayRef padding = 0, IntArrayRef dilation = 1,
              int64_t groups = 1);

/// The same with the padding "valid", which is none, or "same", which keeps the size. These are
/// templates only so that a padding of 0 is not taken for a null pointer to text.
template <class = void>
Tensor conv1d(const Tensor& input, const Tensor& weight, const std::optional<Tensor>& bias,
              IntArrayRef stride, std::string_view padding, IntArrayRef dilation = 1,
              int64_t groups = 1) {
  return detail::convolve_padded_by_name(1, input, weight, bias, stride, padding, dilation, groups);
}
template <class = void>
Tensor conv2d(const Tensor& input, const Tensor& weight, const std::optional<Tensor>& bias,
              IntArrayRef stride, std::string_view padding, IntArrayRef dilation = 1,
              int64_t groups = 1) {
  return detail::convolve_padded_by_name(2, input, weight, bias, stride, padding, dilation, groups);
}

/// What takes the gradient of a convolution back to its input, as a layer that enlarges. The weight
/// is [in_channels, out_channels / groups, ...]. `output_padding` lengthens the far end.
Tensor conv_transpose1d(const Tensor& input, const Tensor& weight,
                        const std::optional<Tensor>& bias = {}, IntArrayRef stride = 1,
                        IntArrayRef padding = 0, IntArrayRef output_padding = 0, int64_t groups = 1,
                        IntArrayRef dilation = 1);
Tensor conv_transpose2d(const Tensor& input, const Tensor& weight,
                        const std::optional<Tensor>& bias = {}, IntArrayRef stride = 1,
                        IntArrayRef padding = 0, IntArrayRef output_padding = 0, int64_t groups = 1,
                        IntArrayRef dilation = 1);

}  // namespace spoolgrad
