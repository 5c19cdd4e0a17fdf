#pragma once

#include <spoolgrad/nn/cloneable.h>
#include <spoolgrad/nn/functional/convolution.h>

#include <cstddef>
#include <cstdint>
#include <optional>

namespace spoolgrad::nn {

/// What a convolution's padding is filled with.
using ConvPaddingMode =
    OneOf<enumtype::kZeros, enumtype::kReflect, enumtype::kReplicate, enumtype::kCircular>;

/// The shape of a convolution over D dimensions.
template <size_t D>
struct ConvOptions {
  using padding_t = ConvPadding<D>;
  using padding_mode_t = ConvPaddingMode;

  ConvOptions(int64_t inputs, int64_t outputs, ExpandingArray<D> size)
      : in_channels_(inputs), out_channels_(outputs), kernel_size_(size) {}

  auto& padding(std::initializer_list<int64_t> widths) {
    return padding(ExpandingArray<D>(widths));
  }
  /// For code that reads the options of either kind of convolution.
  static constexpr bool transposed() { return false; }
  static ExpandingArray<D> output_padding() { return 0; }

  SPOOLGRAD_ARG(int64_t, in_channels);
  SPOOLGRAD_ARG(int64_t, out_channels);
  SPOOLGRAD_ARG(ExpandingArray<D>, kernel_size);
  SPOOLGRAD_ARG(ExpandingArray<D>, stride) = 1;
  SPOOLGRAD_ARG(padding_t, padding) = 0;
  SPOOLGRAD_ARG(ExpandingArray<D>, dilation) = 1;
  SPOOLGRAD_ARG(int64_t, groups) = 1;
  SPOOLGRAD_ARG(bool, bias) = true;
  SPOOLGRAD_ARG(padding_mode_t, padding_mode) = kZeros;
};
/// The same under the name of each layer.
using Conv1dOptions = ConvOptions<1>;
using Conv2dOptions = ConvOptions<2>;

/// The shape of a transposed convolution. Its padding_mode can only be kZeros.
template <size_t D>
struct ConvTransposeOptions {
  using padding_mode_t = ConvPaddingMode;

  ConvTransposeOptions(int64_t inputs, int64_t outputs, ExpandingArray<D> size)
      : in_channels_(inputs), out_channels_(outputs), kernel_size_(size) {}

  /// Tells these from ConvOptions.
  static constexpr bool transposed() { return true; }

  SPOOLGRAD_ARG(int64_t, in_channels);
  SPOOLGRAD_ARG(int64_t, out_channels);
  SPOOLGRAD_ARG(ExpandingArray<D>, kernel_size);
  SPOOLGRAD_ARG(ExpandingArray<D>, stride) = 1;
  SPOOLGRAD_ARG(ExpandingArray<D>, padding) = 0;
  SPOOLGRAD_ARG(ExpandingArray<D>, output_padding) = 0;
  SPOOLGRAD_ARG(ExpandingArray<D>, dilation) = 1;
  SPOOLGRAD_ARG(int64_t, groups) = 1;
  SPOOLGRAD_ARG(bool, bias) = true;
  SPOOLGRAD_ARG(padding_mode_t, padding_mode) = kZeros;
};
/// The same under the name of each layer.
using ConvTranspose1dOptions = ConvTransposeOptions<1>;
using ConvTranspose2dOptions = ConvTransposeOptions<2>;

/// The parameters of any convolution over D dimensions.
template <size_t D, template <size_t> class Options, class Derived>
class ConvNdImpl : public Cloneable<Derived> {
 public:
  ConvNdImpl(int64_t in_channels, int64_t out_channels, ExpandingArray<D> kernel_size)
      : ConvNdImpl(Options<D>(in_channels, out_channels, kernel_size)) {}
  explicit ConvNdImpl(const Options<D>& chosen);

  /// Draws the weight and the bias anew, uniformly within 1 / sqrt(weight[0].numel()) of zero.
  void reset_parameters();
  void reset() override;
  void pretty_print(std::ostream& out) const override;

  Options<D> options;
  /// [out_channels, in_channels / groups, ...]; if transposed, [in_channels, out_channels / groups,
  /// ...].
  Tensor weight;
  /// [out_channels], or undefined.
  Tensor bias;
};

/// A convolution of signals, [N, C, L] or [C, L].
struct Conv1dImpl : ConvNdImpl<1, ConvOptions, Conv1dImpl> {
  using ConvNdImpl::ConvNdImpl;
  Tensor forward(const Tensor& input);

 protected:
  /// forward with another weight, for a derived layer that computes its own.
  Tensor _conv_forward(const Tensor& input, const Tensor& other_weight);
};
SPOOLGRAD_MODULE(Conv1d);

/// A convolution of images, [N, C, H, W] or [C, H, W].
struct Conv2dImpl : ConvNdImpl<2, ConvOptions, Conv2dImpl> {
  using ConvNdImpl::ConvNdImpl;
  Tensor forward(const Tensor& input);

 protected:
  /// forward with another weight, for a derived layer that computes its own.
  Tensor _conv_forward(const Tensor& input, const Tensor& other_weight);
};
SPOOLGRAD_MODULE(Conv2d);

/// A transposed convolution of signals. With a stride, several sizes of result fit one input;
/// `output_size` picks one, in place of the output_padding.
struct ConvTranspose1dImpl : ConvNdImpl<1, ConvTransposeOptions, ConvTranspose1dImpl> {
  using ConvNdImpl::ConvNdImpl;
  Tensor forward(const Tensor& input, const std::optional<IntArrayRef>& output_size = std::nullopt);
};
SPOOLGRAD_MODULE(ConvTranspose1d);

/// The same for images.
struct ConvTranspose2dImpl : ConvNdImpl<2, ConvTransposeOptions, ConvTranspose2dImpl> {
  using ConvNdImpl::ConvNdImpl;
  Tensor forward(const Tensor& input, const std::optional<IntArrayRef>& output_size = std::nullopt);
};
SPOOLGRAD_MODULE(ConvTranspose2d);

}  // namespace spoolgrad::nn
