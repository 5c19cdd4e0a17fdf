#pragma once

#include <spoolgrad/core/tensor.h>

#include <cstdint>
#include <optional>
#include <string_view>
#include <tuple>

// Convolution and pooling of volumes, [N, C, D, H, W] or [C, D, H, W]. The arguments are those of
// the functions for images, with one more dimension.

namespace spoolgrad {

namespace detail {
Tensor conv3d_padded_by_name(const Tensor& input, const Tensor& weight,
                             const std::optional<Tensor>& bias, IntArrayRef stride,
                             std::string_view padding, IntArrayRef dilation, int64_t groups);
}  // namespace detail

/// Slides a weight of shape [out_channels, in_channels / groups, kD, kH, kW] over a volume.
Tensor conv3d(const Tensor& input, const Tensor& weight, const std::optional<Tensor>& bias = {},
              IntArrayRef stride = 1, IntArrayRef padding = 0, IntArrayRef dilation = 1,
              int64_t groups = 1);
/// The same with the padding "valid" or "same".
template <class = void>
Tensor conv3d(const Tensor& input, const Tensor& weight, const std::optional<Tensor>& bias,
              IntArrayRef stride, std::string_view padding, IntArrayRef dilation = 1,
              int64_t groups = 1) {
  return detail::conv3d_padded_by_name(input, weight, bias, stride, padding, dilation, groups);
}

/// Its transpose, for a weight of shape [in_channels, out_channels / groups, kD, kH, kW].
Tensor conv_transpose3d(const Tensor& input, const Tensor& weight,
                        const std::optional<Tensor>& bias = {}, IntArrayRef stride = 1,
                        IntArrayRef padding = 0, IntArrayRef output_padding = 0, int64_t groups = 1,
                        IntArrayRef dilation = 1);

/// Any of the six convolutions. The weight's rank says over how many dimensions.
Tensor convolution(const Tensor& input, const Tensor& weight, const std::optional<Tensor>& bias,
                   IntArrayRef stride, IntArrayRef padding, IntArrayRef dilation, bool transposed,
                   IntArrayRef output_padding, int64_t groups);

/// The max of each window; and also its index in its flattened channel.
Tensor max_pool3d(const Tensor& self, IntArrayRef kernel_size, IntArrayRef stride = {},
                  IntArrayRef padding = 0, IntArrayRef dilation = 1, bool ceil_mode = false);
std::tuple<Tensor, Tensor> max_pool3d_with_indices(const Tensor& self, IntArrayRef kernel_size,
                                                   IntArrayRef stride = {}, IntArrayRef padding = 0,
                                                   IntArrayRef dilation = 1,
                                                   bool ceil_mode = false);

/// The mean of each window.
Tensor avg_pool3d(const Tensor& self, IntArrayRef kernel_size, IntArrayRef stride = {},
                  IntArrayRef padding = 0, bool ceil_mode = false, bool count_include_pad = true,
                  std::optional<int64_t> divisor_override = std::nullopt);

}  // namespace spoolgrad
