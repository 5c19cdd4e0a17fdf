#pragma once

#include <spoolgrad/nn/functional/resize.h>
#include <spoolgrad/nn/modules/stateless.h>

#include <cstdint>
#include <optional>
#include <vector>

namespace spoolgrad::nn {

/// Either the new spatial sizes or the factors that give them. `align_corners` is for the linear
/// modes and kBicubic.
struct UpsampleOptions {
  using mode_t = OneOf<enumtype::kNearest, enumtype::kLinear, enumtype::kBilinear,
                       enumtype::kBicubic, enumtype::kTrilinear, enumtype::kNearestExact>;

  SPOOLGRAD_ARG(std::optional<std::vector<int64_t>>, size);
  SPOOLGRAD_ARG(std::optional<std::vector<double>>, scale_factor);
  SPOOLGRAD_ARG(mode_t, mode) = kNearest;
  SPOOLGRAD_ARG(std::optional<bool>, align_corners);
};

/// Resizes [N, C, L], [N, C, H, W] or [N, C, D, H, W] with functional::interpolate.
struct UpsampleImpl : detail::StatelessModule<UpsampleImpl, UpsampleOptions> {
  using StatelessModule::StatelessModule;
  Tensor forward_body(const Tensor& x) const;
  void extra_repr(OptionPrinter& out) const;
};
SPOOLGRAD_MODULE(Upsample);

/// The options of PixelShuffle.
using PixelShuffleOptions = functional::PixelShuffleFuncOptions;

/// Spreads channels over space: [..., C * r * r, H, W] gives [..., C, H * r, W * r].
struct PixelShuffleImpl : detail::StatelessModule<PixelShuffleImpl, PixelShuffleOptions> {
  using StatelessModule::StatelessModule;
  Tensor forward_body(const Tensor& x) const { return functional::pixel_shuffle(x, options); }
  void extra_repr(OptionPrinter& out) const { out.add("upscale_factor", options.upscale_factor()); }
};
SPOOLGRAD_MODULE(PixelShuffle);

}  // namespace spoolgrad::nn
