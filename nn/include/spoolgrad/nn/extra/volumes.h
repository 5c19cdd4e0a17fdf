#pragma once

#include <spoolgrad/nn/modules/convolution.h>
#include <spoolgrad/nn/modules/padding.h>
#include <spoolgrad/nn/modules/pooling.h>

#include <optional>
#include <tuple>

// The layers for volumes, [N, C, D, H, W] or [C, D, H, W]. Each is like its namesake for images.

namespace spoolgrad::nn {

/// The options, under the name of each layer.
using Conv3dOptions = ConvOptions<3>;
using ConvTranspose3dOptions = ConvTransposeOptions<3>;
using MaxPool3dOptions = MaxPoolOptions<3>;
using AvgPool3dOptions = AvgPoolOptions<3>;
using AdaptiveAvgPool3dOptions = AdaptiveAvgPoolOptions<3>;
using ZeroPad3dOptions = PadOptions<3>;
using ReflectionPad3dOptions = PadOptions<3>;
using ReplicationPad3dOptions = PadOptions<3>;

namespace functional {

/// The options, under the name of each function.
using Conv3dFuncOptions = ConvFuncOptions<3>;
using ConvTranspose3dFuncOptions = ConvTransposeFuncOptions<3>;
using MaxPool3dFuncOptions = MaxPool3dOptions;
using AvgPool3dFuncOptions = AvgPool3dOptions;
using AdaptiveAvgPool3dFuncOptions = AdaptiveAvgPool3dOptions;

/// Slides a weight of shape [out_channels, in_channels / groups, kD, kH, kW] over the input.
Tensor conv3d(const Tensor& input, const Tensor& weight, const Conv3dFuncOptions& options = {});

/// The transpose of that, for a weight of shape [in_channels, out_channels / groups, kD, kH, kW].
Tensor conv_transpose3d(const Tensor& input, const Tensor& weight,
                        const ConvTranspose3dFuncOptions& options = {});

/// The max of each window; and also its index in its flattened channel.
Tensor max_pool3d(const Tensor& input, const MaxPool3dFuncOptions& options);
std::tuple<Tensor, Tensor> max_pool3d_with_indices(const Tensor& input,
                                                   const MaxPool3dFuncOptions& options);

/// The mean of each window.
Tensor avg_pool3d(const Tensor& input, const AvgPool3dFuncOptions& options);

/// Average pooling whose windows are chosen to give a result of `output_size`.
Tensor adaptive_avg_pool3d(const Tensor& input, const AdaptiveAvgPool3dFuncOptions& options);

}  // namespace functional

/// A convolution of volumes.
struct Conv3dImpl : ConvNdImpl<3, ConvOptions, Conv3dImpl> {
  using ConvNdImpl::ConvNdImpl;
  Tensor forward(const Tensor& input);

 protected:
  /// forward with another weight, for a derived layer that computes its own.
  Tensor _conv_forward(const Tensor& input, const Tensor& other_weight);
};
using Conv3d = ModuleHolder<Conv3dImpl>;

/// A transposed convolution of volumes. `output_size` takes the place of the output_padding.
struct ConvTranspose3dImpl : ConvNdImpl<3, ConvTransposeOptions, ConvTranspose3dImpl> {
  using ConvNdImpl::ConvNdImpl;
  Tensor forward(const Tensor& input, const std::optional<IntArrayRef>& output_size = std::nullopt);
};
using ConvTranspose3d = ModuleHolder<ConvTranspose3dImpl>;

/// The max of each window of a volume.
struct MaxPool3dImpl : detail::MaxPoolModule<MaxPool3dImpl, 3, functional::max_pool3d,
                                             functional::max_pool3d_with_indices> {
  using MaxPoolModule::MaxPoolModule;
};
using MaxPool3d = ModuleHolder<MaxPool3dImpl>;

/// The mean of each window of a volume.
struct AvgPool3dImpl : detail::AvgPoolModule<AvgPool3dImpl, 3, functional::avg_pool3d> {
  using AvgPoolModule::AvgPoolModule;
};
using AvgPool3d = ModuleHolder<AvgPool3dImpl>;

/// Averages a volume of any size down to `output_size`.
struct AdaptiveAvgPool3dImpl
    : detail::AdaptiveAvgPoolModule<AdaptiveAvgPool3dImpl, 3, functional::adaptive_avg_pool3d> {
  using AdaptiveAvgPoolModule::AdaptiveAvgPoolModule;
};
using AdaptiveAvgPool3d = ModuleHolder<AdaptiveAvgPool3dImpl>;

/// Pads a volume with zeros.
struct ZeroPad3dImpl : detail::PadModule<ZeroPad3dImpl, 3, enumtype::kConstant> {
  using PadModule::PadModule;
};
using ZeroPad3d = ModuleHolder<ZeroPad3dImpl>;

/// Pads a volume with its mirror image.
struct ReflectionPad3dImpl : detail::PadModule<ReflectionPad3dImpl, 3, enumtype::kReflect> {
  using PadModule::PadModule;
};
using ReflectionPad3d = ModuleHolder<ReflectionPad3dImpl>;

/// Pads a volume by repeating its outermost elements.
struct ReplicationPad3dImpl : detail::PadModule<ReplicationPad3dImpl, 3, enumtype::kReplicate> {
  using PadModule::PadModule;
};
using ReplicationPad3d = ModuleHolder<ReplicationPad3dImpl>;

}  // namespace spoolgrad::nn
