#pragma once

#include <spoolgrad/core/expanding_array.h>
#include <spoolgrad/nn/functional/resize.h>
#include <spoolgrad/nn/modules/stateless.h>

#include <cstddef>
#include <cstdint>
#include <optional>

// Images warped, padded, cut into patches and rearranged.

namespace spoolgrad::nn {

/// The windows that Unfold cuts out.
struct UnfoldOptions {
  UnfoldOptions(ExpandingArray<2> size) : kernel_size_(size) {}

  SPOOLGRAD_ARG(ExpandingArray<2>, kernel_size);
  SPOOLGRAD_ARG(ExpandingArray<2>, dilation) = 1;
  SPOOLGRAD_ARG(ExpandingArray<2>, padding) = 0;
  SPOOLGRAD_ARG(ExpandingArray<2>, stride) = 1;
};

/// The size of the image that Fold makes, and its windows.
struct FoldOptions {
  FoldOptions(ExpandingArray<2> image, ExpandingArray<2> window)
      : output_size_(image), kernel_size_(window) {}

  SPOOLGRAD_ARG(ExpandingArray<2>, output_size);
  SPOOLGRAD_ARG(ExpandingArray<2>, kernel_size);
  SPOOLGRAD_ARG(ExpandingArray<2>, dilation) = 1;
  SPOOLGRAD_ARG(ExpandingArray<2>, padding) = 0;
  SPOOLGRAD_ARG(ExpandingArray<2>, stride) = 1;
};

/// By how much pixel_unshuffle shrinks an image.
struct PixelUnshuffleOptions {
  PixelUnshuffleOptions(int64_t factor) : downscale_factor_(factor) {}

  SPOOLGRAD_ARG(int64_t, downscale_factor);
};

/// The constants of `x / (k + alpha * m)^beta`, where m is the mean of x² over `size` channels.
struct LocalResponseNormOptions {
  LocalResponseNormOptions(int64_t channels) : size_(channels) {}

  SPOOLGRAD_ARG(int64_t, size);
  SPOOLGRAD_ARG(double, alpha) = 1e-4;
  SPOOLGRAD_ARG(double, beta) = 0.75;
  SPOOLGRAD_ARG(double, k) = 1;
};

/// The widths of a border around D dimensions, as in PadOptions, and the number that fills it.
template <size_t D>
struct ConstantPadOptions {
  ConstantPadOptions(ExpandingArray<2 * D> widths, double filling)
      : padding_(widths), value_(filling) {}

  SPOOLGRAD_ARG(ExpandingArray<2 * D>, padding);
  SPOOLGRAD_ARG(double, value);
};
/// The same under the name of each layer.
using ConstantPad1dOptions = ConstantPadOptions<1>;
using ConstantPad2dOptions = ConstantPadOptions<2>;
using ConstantPad3dOptions = ConstantPadOptions<3>;

namespace functional {

/// A function has the options of its module.
using UnfoldFuncOptions = UnfoldOptions;
using FoldFuncOptions = FoldOptions;
using PixelUnshuffleFuncOptions = PixelUnshuffleOptions;
using LocalResponseNormFuncOptions = LocalResponseNormOptions;

/// How grid_sample interpolates, and what it finds outside the input. With `align_corners`, -1 and
/// 1 are the centers of the outermost pixels; by default they are their outer edges.
struct GridSampleFuncOptions {
  using mode_t = OneOf<enumtype::kBilinear, enumtype::kNearest, enumtype::kBicubic>;
  using padding_mode_t = OneOf<enumtype::kZeros, enumtype::kBorder, enumtype::kReflection>;

  SPOOLGRAD_ARG(mode_t, mode) = kBilinear;
  SPOOLGRAD_ARG(padding_mode_t, padding_mode) = kZeros;
  SPOOLGRAD_ARG(std::optional<bool>, align_corners);
};

/// Reads [N, C, H, W] at the points (x, y) of a grid [N, H', W', 2], which gives [N, C, H', W'].
/// The input spans -1 to 1. A volume has a grid [N, D', H', W', 3] of points (x, y, z).
Tensor grid_sample(const Tensor& input, const Tensor& grid,
                   const GridSampleFuncOptions& options = {});

/// The grid with which grid_sample gives a result of `size`, whose point p is read from
/// `theta @ [p, 1]`. `theta` is [N, 2, 3], or for volumes [N, 3, 4].
Tensor affine_grid(const Tensor& theta, IntArrayRef size, bool align_corners = false);

/// Each window of [N, C, H, W] as a column of [N, C * kH * kW, windows]. N may be left out.
Tensor unfold(const Tensor& input, const UnfoldFuncOptions& options);
/// Its transpose: adds each column back into an image.
Tensor fold(const Tensor& input, const FoldFuncOptions& options);

/// Undoes pixel_shuffle: [..., C, H * r, W * r] gives [..., C * r * r, H, W].
Tensor pixel_unshuffle(const Tensor& input, const PixelUnshuffleFuncOptions& options);

/// Scales each element of [N, C, ...] down by its neighbouring channels, as in AlexNet.
Tensor local_response_norm(const Tensor& input, const LocalResponseNormFuncOptions& options);

}  // namespace functional
}  // namespace spoolgrad::nn

namespace spoolgrad::detail {

/// A module that pads the last D dimensions with a number.
template <class Derived, size_t D>
struct ConstantPadModule : StatelessModule<Derived, nn::ConstantPadOptions<D>> {
  using ConstantPadModule::StatelessModule::StatelessModule;
  ConstantPadModule(ExpandingArray<2 * D> padding, double value)
      : ConstantPadModule(nn::ConstantPadOptions<D>(padding, value)) {}

  Tensor forward_body(const Tensor& x) const {
    const IntArrayRef widths = this->options.padding();
    return nn::functional::pad(
        x, nn::functional::PadFuncOptions(widths.vec()).value(this->options.value()));
  }
  void extra_repr(OptionPrinter& out) const {
    out.add("padding", this->options.padding()).add("value", this->options.value());
  }
};

}  // namespace spoolgrad::detail

namespace spoolgrad::nn {

/// Pads a signal with a number.
struct ConstantPad1dImpl : detail::ConstantPadModule<ConstantPad1dImpl, 1> {
  using ConstantPadModule::ConstantPadModule;
};
using ConstantPad1d = ModuleHolder<ConstantPad1dImpl>;

/// Pads an image with a number.
struct ConstantPad2dImpl : detail::ConstantPadModule<ConstantPad2dImpl, 2> {
  using ConstantPadModule::ConstantPadModule;
};
using ConstantPad2d = ModuleHolder<ConstantPad2dImpl>;

/// Pads a volume with a number.
struct ConstantPad3dImpl : detail::ConstantPadModule<ConstantPad3dImpl, 3> {
  using ConstantPadModule::ConstantPadModule;
};
using ConstantPad3d = ModuleHolder<ConstantPad3dImpl>;

/// Cuts the windows of an image out as columns.
struct UnfoldImpl : detail::StatelessModule<UnfoldImpl, UnfoldOptions> {
  using StatelessModule::StatelessModule;
  UnfoldImpl(ExpandingArray<2> kernel_size);
  Tensor forward_body(const Tensor& x) const;
  void extra_repr(OptionPrinter& out) const;
};
using Unfold = ModuleHolder<UnfoldImpl>;

/// Adds such columns back into an image.
struct FoldImpl : detail::StatelessModule<FoldImpl, FoldOptions> {
  using StatelessModule::StatelessModule;
  FoldImpl(ExpandingArray<2> output_size, ExpandingArray<2> kernel_size);
  Tensor forward_body(const Tensor& x) const;
  void extra_repr(OptionPrinter& out) const;
};
using Fold = ModuleHolder<FoldImpl>;

/// Undoes PixelShuffle.
struct PixelUnshuffleImpl : detail::StatelessModule<PixelUnshuffleImpl, PixelUnshuffleOptions> {
  using StatelessModule::StatelessModule;
  Tensor forward_body(const Tensor& x) const;
  void extra_repr(OptionPrinter& out) const;
};
using PixelUnshuffle = ModuleHolder<PixelUnshuffleImpl>;

/// Scales each element down by its neighbouring channels.
struct LocalResponseNormImpl
    : detail::StatelessModule<LocalResponseNormImpl, LocalResponseNormOptions> {
  using StatelessModule::StatelessModule;
  LocalResponseNormImpl(int64_t size);
  Tensor forward_body(const Tensor& x) const;
  void extra_repr(OptionPrinter& out) const;
};
using LocalResponseNorm = ModuleHolder<LocalResponseNormImpl>;

}  // namespace spoolgrad::nn
