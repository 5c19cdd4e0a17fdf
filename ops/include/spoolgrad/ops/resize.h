#pragma once

#include <spoolgrad/core/tensor.h>

#include <cstdint>
#include <optional>
#include <string_view>

// Larger or smaller signals, images and volumes.

namespace spoolgrad {

namespace detail {
/// AA stands for antialiased.
enum class Filter : uint8_t { kNearest, kNearestExact, kLinear, kCubic, kLinearAA, kCubicAA };
/// Any resizing of `dims` dimensions, given either the sizes or the factors.
Tensor resize_spatial(const char* operation, int64_t dims, Filter filter, const Tensor& input,
                      IntArrayRef output_size, bool align_corners,
                      std::optional<ArrayRef<double>> factors);
}  // namespace detail

/// Resizes [N, C, L], [N, C, H, W] or [N, C, D, H, W] by repeating or skipping elements. A scale,
/// if given, says how many outputs there are for each input, in place of the ratio of the sizes.
Tensor upsample_nearest1d(const Tensor& self, IntArrayRef output_size,
                          std::optional<double> scales = std::nullopt);
Tensor upsample_nearest2d(const Tensor& self, IntArrayRef output_size,
                          std::optional<double> scales_h = std::nullopt,
                          std::optional<double> scales_w = std::nullopt);
Tensor upsample_nearest3d(const Tensor& self, IntArrayRef output_size,
                          std::optional<double> scales_d = std::nullopt,
                          std::optional<double> scales_h = std::nullopt,
                          std::optional<double> scales_w = std::nullopt);

/// The same, given either the sizes or the factors.
Tensor upsample_nearest1d(const Tensor& input, OptionalIntArrayRef output_size,
                          std::optional<ArrayRef<double>> scale_factors);
Tensor upsample_nearest2d(const Tensor& input, OptionalIntArrayRef output_size,
                          std::optional<ArrayRef<double>> scale_factors);
Tensor upsample_nearest3d(const Tensor& input, OptionalIntArrayRef output_size,
                          std::optional<ArrayRef<double>> scale_factors);

/// The same by weighing the neighbours. With `align_corners` the outermost elements keep their
/// places, and otherwise the outer edges do.
Tensor upsample_linear1d(const Tensor& self, IntArrayRef output_size, bool align_corners,
                         std::optional<double> scales = std::nullopt);
Tensor upsample_bilinear2d(const Tensor& self, IntArrayRef output_size, bool align_corners,
                           std::optional<double> scales_h = std::nullopt,
                           std::optional<double> scales_w = std::nullopt);
Tensor upsample_trilinear3d(const Tensor& self, IntArrayRef output_size, bool align_corners,
                            std::optional<double> scales_d = std::nullopt,
                            std::optional<double> scales_h = std::nullopt,
                            std::optional<double> scales_w = std::nullopt);
/// This weighs 4 by 4 neighbours, and so may overshoot the input's range.
Tensor upsample_bicubic2d(const Tensor& self, IntArrayRef output_size, bool align_corners,
                          std::optional<double> scales_h = std::nullopt,
                          std::optional<double> scales_w = std::nullopt);

/// The same, given either the sizes or the factors. These are templates only so that the forms
/// above win where both fit.
template <class = void>
Tensor upsample_linear1d(const Tensor& input, OptionalIntArrayRef output_size, bool align_corners,
                         std::optional<ArrayRef<double>> scale_factors) {
  return detail::resize_spatial("upsample_linear1d", 1, detail::Filter::kLinear, input, output_size,
                                align_corners, scale_factors);
}
template <class = void>
Tensor upsample_bilinear2d(const Tensor& input, OptionalIntArrayRef output_size, bool align_corners,
                           std::optional<ArrayRef<double>> scale_factors) {
  return detail::resize_spatial("upsample_bilinear2d", 2, detail::Filter::kLinear, input,
                                output_size, align_corners, scale_factors);
}
template <class = void>
Tensor upsample_trilinear3d(const Tensor& input, OptionalIntArrayRef output_size,
                            bool align_corners, std::optional<ArrayRef<double>> scale_factors) {
  return detail::resize_spatial("upsample_trilinear3d", 3, detail::Filter::kLinear, input,
                                output_size, align_corners, scale_factors);
}
template <class = void>
Tensor upsample_bicubic2d(const Tensor& input, OptionalIntArrayRef output_size, bool align_corners,
                          std::optional<ArrayRef<double>> scale_factors) {
  return detail::resize_spatial("upsample_bicubic2d", 2, detail::Filter::kCubic, input, output_size,
                                align_corners, scale_factors);
}

/// Spreads channels over space: [..., C * r * r, H, W] gives [..., C, H * r, W * r].
Tensor pixel_shuffle(const Tensor& self, int64_t upscale_factor);

/// Adds elements before and after the last dimension, then the one before it, and so on; negative
/// widths cut. The mode is "constant", "reflect", "replicate" or "circular".
Tensor pad(const Tensor& self, IntArrayRef pad, std::string_view mode = "constant",
           std::optional<double> value = std::nullopt);

/// The forms that write to `out`.
Tensor& upsample_nearest1d_out(Tensor& out, const Tensor& self, IntArrayRef output_size,
                               std::optional<double> scales = std::nullopt);
Tensor& upsample_nearest2d_out(Tensor& out, const Tensor& self, IntArrayRef output_size,
                               std::optional<double> scales_h = std::nullopt,
                               std::optional<double> scales_w = std::nullopt);

}  // namespace spoolgrad
