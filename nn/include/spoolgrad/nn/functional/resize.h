#pragma once

#include <spoolgrad/core/tensor.h>
#include <spoolgrad/nn/options.h>

#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

namespace spoolgrad::nn::functional {

/// Either the new spatial sizes or the factors that give them. `recompute_scale_factor` uses the
/// factors for the sizes alone. `align_corners` is for the linear modes and kBicubic, and
/// `antialias` for kBilinear and kBicubic.
struct InterpolateFuncOptions {
  using mode_t =
      OneOf<enumtype::kNearest, enumtype::kLinear, enumtype::kBilinear, enumtype::kBicubic,
            enumtype::kTrilinear, enumtype::kArea, enumtype::kNearestExact>;

  SPOOLGRAD_ARG(std::optional<std::vector<int64_t>>, size);
  SPOOLGRAD_ARG(std::optional<std::vector<double>>, scale_factor);
  SPOOLGRAD_ARG(mode_t, mode) = kNearest;
  SPOOLGRAD_ARG(std::optional<bool>, recompute_scale_factor);
  SPOOLGRAD_ARG(std::optional<bool>, align_corners);
  SPOOLGRAD_ARG(bool, antialias) = false;
};

/// Resizes [N, C, L], [N, C, H, W] or [N, C, D, H, W]. Each element is the nearest input, an
/// interpolation of its neighbours, or with kArea the mean of the inputs that it covers. kNearest
/// measures from an element's corner, and kNearestExact from its center.
Tensor interpolate(const Tensor& input, const InterpolateFuncOptions& options = {});

/// By how much pixel_shuffle enlarges an image.
struct PixelShuffleFuncOptions {
  PixelShuffleFuncOptions(int64_t factor) : upscale_factor_(factor) {}

  SPOOLGRAD_ARG(int64_t, upscale_factor);
};

/// Spreads channels over space: [..., C * r * r, H, W] gives [..., C, H * r, W * r].
Tensor pixel_shuffle(const Tensor& input, const PixelShuffleFuncOptions& options);

/// Widths before and after the last dimension, then the one before it, and so on; and what fills
/// them.
struct PadFuncOptions {
  using mode_t =
      OneOf<enumtype::kConstant, enumtype::kReflect, enumtype::kReplicate, enumtype::kCircular>;

  PadFuncOptions(std::vector<int64_t> widths) : pad_(std::move(widths)) {}

  SPOOLGRAD_ARG(std::vector<int64_t>, pad);
  SPOOLGRAD_ARG(mode_t, mode) = kConstant;
  SPOOLGRAD_ARG(double, value) = 0;
};

/// Adds a border, or with negative widths cuts one off.
Tensor pad(const Tensor& input, const PadFuncOptions& options);

}  // namespace spoolgrad::nn::functional
