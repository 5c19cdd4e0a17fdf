#pragma once

#include <spoolgrad/nn/cloneable.h>
#include <spoolgrad/nn/functional/resize.h>
#include <spoolgrad/nn/options.h>

#include <cstdint>
#include <optional>
#include <vector>

namespace spoolgrad::nn {

/// Either the new spatial sizes or the factors that give them. `align_corners` is for the linear
/// modes.
struct UpsampleOptions {
  using mode_t = OneOf<enumtype::kNearest, enumtype::kLinear, enumtype::kBilinear>;

  SPOOLGRAD_ARG(std::optional<std::vector<int64_t>>, size);
  SPOOLGRAD_ARG(std::optional<std::vector<double>>, scale_factor);
  SPOOLGRAD_ARG(mode_t, mode) = kNearest;
  SPOOLGRAD_ARG(std::optional<bool>, align_corners);
};

/// Resizes [N, C, L] or [N, C, H, W] by repeating elements, or by blending neighbours.
class UpsampleImpl : public Cloneable<UpsampleImpl> {
 public:
  explicit UpsampleImpl(UpsampleOptions chosen = {});

  Tensor forward(const Tensor& input);

  void reset() override;
  void pretty_print(std::ostream& out) const override;

  UpsampleOptions options;
};
SPOOLGRAD_MODULE(Upsample);

/// The options of PixelShuffle.
using PixelShuffleOptions = functional::PixelShuffleFuncOptions;

/// Spreads channels over space: [..., C * r * r, H, W] gives [..., C, H * r, W * r].
class PixelShuffleImpl : public Cloneable<PixelShuffleImpl> {
 public:
  explicit PixelShuffleImpl(const PixelShuffleOptions& chosen);

  Tensor forward(const Tensor& input);

  void reset() override {}
  void pretty_print(std::ostream& out) const override;

  PixelShuffleOptions options;
};
SPOOLGRAD_MODULE(PixelShuffle);

}  // namespace spoolgrad::nn
