#pragma once

#include <spoolgrad/core/expanding_array.h>
#include <spoolgrad/core/tensor.h>
#include <spoolgrad/nn/options.h>

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <variant>

namespace spoolgrad::nn {

/// A convolution's padding: a width for each of D dimensions, kValid for none, or kSame for as much
/// as keeps the size.
template <size_t D>
using ConvPadding = std::variant<ExpandingArray<D>, enumtype::kValid, enumtype::kSame>;

namespace functional {

/// The arguments of conv1d, conv2d and conv3d, apart from the input and the weight.
template <size_t D>
struct ConvFuncOptions {
  using padding_t = ConvPadding<D>;

  auto& padding(std::initializer_list<int64_t> widths) {
    return padding(ExpandingArray<D>(widths));
  }

  SPOOLGRAD_ARG(Tensor, bias);
  SPOOLGRAD_ARG(ExpandingArray<D>, stride) = 1;
  SPOOLGRAD_ARG(padding_t, padding) = 0;
  SPOOLGRAD_ARG(ExpandingArray<D>, dilation) = 1;
  SPOOLGRAD_ARG(int64_t, groups) = 1;
};
/// The same under the name of each function.
using Conv1dFuncOptions = ConvFuncOptions<1>;
using Conv2dFuncOptions = ConvFuncOptions<2>;

/// The same for the transposed convolutions.
template <size_t D>
struct ConvTransposeFuncOptions {
  SPOOLGRAD_ARG(Tensor, bias);
  SPOOLGRAD_ARG(ExpandingArray<D>, stride) = 1;
  SPOOLGRAD_ARG(ExpandingArray<D>, padding) = 0;
  SPOOLGRAD_ARG(ExpandingArray<D>, output_padding) = 0;
  SPOOLGRAD_ARG(int64_t, groups) = 1;
  SPOOLGRAD_ARG(ExpandingArray<D>, dilation) = 1;
};
/// The same under the name of each function.
using ConvTranspose1dFuncOptions = ConvTransposeFuncOptions<1>;
using ConvTranspose2dFuncOptions = ConvTransposeFuncOptions<2>;

/// Slides a weight of shape [out_channels, in_channels / groups, ...] over the input.
Tensor conv1d(const Tensor& input, const Tensor& weight, const Conv1dFuncOptions& options = {});
Tensor conv2d(const Tensor& input, const Tensor& weight, const Conv2dFuncOptions& options = {});

/// The transpose of that, for a weight of shape [in_channels, out_channels / groups, ...].
Tensor conv_transpose1d(const Tensor& input, const Tensor& weight,
                        const ConvTranspose1dFuncOptions& options = {});
Tensor conv_transpose2d(const Tensor& input, const Tensor& weight,
                        const ConvTranspose2dFuncOptions& options = {});

}  // namespace functional
}  // namespace spoolgrad::nn
