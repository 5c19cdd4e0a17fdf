#pragma once

#include <spoolgrad/nn/functional/pooling.h>
#include <spoolgrad/nn/modules/stateless.h>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <tuple>
#include <vector>

// The rarer poolings of signals, images and volumes. The batch dimension may be left out.

namespace spoolgrad::nn {

/// An adaptive max pooling has the options of an adaptive average pooling.
using AdaptiveMaxPool1dOptions = AdaptiveAvgPoolOptions<1>;
using AdaptiveMaxPool2dOptions = AdaptiveAvgPoolOptions<2>;
using AdaptiveMaxPool3dOptions = AdaptiveAvgPoolOptions<3>;

/// The power p and the windows of an LP pooling. By default they tile the input.
template <size_t D>
struct LPPoolOptions {
  LPPoolOptions(double p, ExpandingArray<D> size)
      : norm_type_(p), kernel_size_(size), stride_(size) {}

  SPOOLGRAD_ARG(double, norm_type);
  SPOOLGRAD_ARG(ExpandingArray<D>, kernel_size);
  SPOOLGRAD_ARG(ExpandingArray<D>, stride);
  SPOOLGRAD_ARG(bool, ceil_mode) = false;
};
/// The same under the name of each layer.
using LPPool1dOptions = LPPoolOptions<1>;
using LPPool2dOptions = LPPoolOptions<2>;
using LPPool3dOptions = LPPoolOptions<3>;

/// The windows of the max pooling that is undone, which give the size of the result.
template <size_t D>
struct MaxUnpoolOptions {
  MaxUnpoolOptions(ExpandingArray<D> size) : kernel_size_(size), stride_(size) {}

  SPOOLGRAD_ARG(ExpandingArray<D>, kernel_size);
  SPOOLGRAD_ARG(ExpandingArray<D>, stride);
  SPOOLGRAD_ARG(ExpandingArray<D>, padding) = 0;
};
/// The same under the name of each layer.
using MaxUnpool1dOptions = MaxUnpoolOptions<1>;
using MaxUnpool2dOptions = MaxUnpoolOptions<2>;
using MaxUnpool3dOptions = MaxUnpoolOptions<3>;

namespace functional {

/// MaxUnpoolOptions, and which of the sizes that pool alike the result has: its spatial sizes, or
/// all of them.
template <size_t D>
struct MaxUnpoolFuncOptions {
  MaxUnpoolFuncOptions(ExpandingArray<D> size) : kernel_size_(size), stride_(size) {}

  SPOOLGRAD_ARG(ExpandingArray<D>, kernel_size);
  SPOOLGRAD_ARG(ExpandingArray<D>, stride);
  SPOOLGRAD_ARG(ExpandingArray<D>, padding) = 0;
  SPOOLGRAD_ARG(std::optional<std::vector<int64_t>>, output_size);
};
/// The options, under the name of each function.
using MaxUnpool1dFuncOptions = MaxUnpoolFuncOptions<1>;
using MaxUnpool2dFuncOptions = MaxUnpoolFuncOptions<2>;
using MaxUnpool3dFuncOptions = MaxUnpoolFuncOptions<3>;
using AdaptiveMaxPool1dFuncOptions = AdaptiveMaxPool1dOptions;
using AdaptiveMaxPool2dFuncOptions = AdaptiveMaxPool2dOptions;
using AdaptiveMaxPool3dFuncOptions = AdaptiveMaxPool3dOptions;
using LPPool1dFuncOptions = LPPool1dOptions;
using LPPool2dFuncOptions = LPPool2dOptions;
using LPPool3dFuncOptions = LPPool3dOptions;

/// Max pooling whose windows are chosen to give a result of `output_size`.
Tensor adaptive_max_pool1d(const Tensor& input, const AdaptiveMaxPool1dFuncOptions& options);
Tensor adaptive_max_pool2d(const Tensor& input, const AdaptiveMaxPool2dFuncOptions& options);
Tensor adaptive_max_pool3d(const Tensor& input, const AdaptiveMaxPool3dFuncOptions& options);

/// The same, and the index of each max in its flattened channel.
std::tuple<Tensor, Tensor> adaptive_max_pool1d_with_indices(
    const Tensor& input, const AdaptiveMaxPool1dFuncOptions& options);
std::tuple<Tensor, Tensor> adaptive_max_pool2d_with_indices(
    const Tensor& input, const AdaptiveMaxPool2dFuncOptions& options);
std::tuple<Tensor, Tensor> adaptive_max_pool3d_with_indices(
    const Tensor& input, const AdaptiveMaxPool3dFuncOptions& options);

/// `(Σ xᵖ)^(1/p)` over each window. An infinite p gives the largest magnitude.
Tensor lp_pool1d(const Tensor& input, const LPPool1dFuncOptions& options);
Tensor lp_pool2d(const Tensor& input, const LPPool2dFuncOptions& options);
Tensor lp_pool3d(const Tensor& input, const LPPool3dFuncOptions& options);

/// Puts the maxima of a pooling back at their `indices`, among zeros.
Tensor max_unpool1d(const Tensor& input, const Tensor& indices,
                    const MaxUnpool1dFuncOptions& options);
Tensor max_unpool2d(const Tensor& input, const Tensor& indices,
                    const MaxUnpool2dFuncOptions& options);
Tensor max_unpool3d(const Tensor& input, const Tensor& indices,
                    const MaxUnpool3dFuncOptions& options);

}  // namespace functional
}  // namespace spoolgrad::nn

namespace spoolgrad::detail {

/// What the adaptive max poolings over D dimensions share.
template <class Derived, size_t D, auto kPoolWithIndices>
struct AdaptiveMaxPoolModule : StatelessModule<Derived, nn::AdaptiveAvgPoolOptions<D>> {
  using AdaptiveMaxPoolModule::StatelessModule::StatelessModule;
  AdaptiveMaxPoolModule(nn::ExpandingArrayWithOptionalElem<D> output_size)
      : AdaptiveMaxPoolModule(nn::AdaptiveAvgPoolOptions<D>(output_size)) {}

  Tensor forward_body(const Tensor& x) const {
    return std::get<0>(kPoolWithIndices(x, this->options));
  }
  /// Also returns the index of each max in its flattened channel.
  std::tuple<Tensor, Tensor> forward_with_indices(const Tensor& input) {
    return this->run_forward(input, [&] { return kPoolWithIndices(input, this->options); });
  }
  void extra_repr(OptionPrinter& out) const { out.add("output_size", this->options.output_size()); }
};

/// The same for the LP poolings.
template <class Derived, size_t D, auto kPool>
struct LPPoolModule : StatelessModule<Derived, nn::LPPoolOptions<D>> {
  using LPPoolModule::StatelessModule::StatelessModule;
  LPPoolModule(double norm_type, ExpandingArray<D> kernel_size)
      : LPPoolModule(nn::LPPoolOptions<D>(norm_type, kernel_size)) {}

  Tensor forward_body(const Tensor& x) const { return kPool(x, this->options); }
  void extra_repr(OptionPrinter& out) const {
    out.add("norm_type", this->options.norm_type()).add("kernel_size", this->options.kernel_size());
    out.add("stride", this->options.stride()).add("ceil_mode", this->options.ceil_mode());
  }
};

/// The same for the unpoolings.
template <class Derived, size_t D>
struct MaxUnpoolModule : nn::Cloneable<Derived> {
  MaxUnpoolModule(ExpandingArray<D> kernel_size) : options(kernel_size) {}
  explicit MaxUnpoolModule(const nn::MaxUnpoolOptions<D>& chosen) : options(chosen) {}

  /// `output_size` is that of MaxUnpoolFuncOptions.
  Tensor forward(const Tensor& input, const Tensor& indices,
                 const std::optional<std::vector<int64_t>>& output_size = std::nullopt);
  void reset() override {}
  void pretty_print(std::ostream& out) const override;

  nn::MaxUnpoolOptions<D> options;
};

}  // namespace spoolgrad::detail

namespace spoolgrad::nn {

/// Reduces a signal of any size to `output_size` maxima.
struct AdaptiveMaxPool1dImpl
    : detail::AdaptiveMaxPoolModule<AdaptiveMaxPool1dImpl, 1,
                                    functional::adaptive_max_pool1d_with_indices> {
  using AdaptiveMaxPoolModule::AdaptiveMaxPoolModule;
};
using AdaptiveMaxPool1d = ModuleHolder<AdaptiveMaxPool1dImpl>;

/// Reduces an image of any size to `output_size` maxima.
struct AdaptiveMaxPool2dImpl
    : detail::AdaptiveMaxPoolModule<AdaptiveMaxPool2dImpl, 2,
                                    functional::adaptive_max_pool2d_with_indices> {
  using AdaptiveMaxPoolModule::AdaptiveMaxPoolModule;
};
using AdaptiveMaxPool2d = ModuleHolder<AdaptiveMaxPool2dImpl>;

/// Reduces a volume of any size to `output_size` maxima.
struct AdaptiveMaxPool3dImpl
    : detail::AdaptiveMaxPoolModule<AdaptiveMaxPool3dImpl, 3,
                                    functional::adaptive_max_pool3d_with_indices> {
  using AdaptiveMaxPoolModule::AdaptiveMaxPoolModule;
};
using AdaptiveMaxPool3d = ModuleHolder<AdaptiveMaxPool3dImpl>;

/// `(Σ xᵖ)^(1/p)` over each window of a signal.
struct LPPool1dImpl : detail::LPPoolModule<LPPool1dImpl, 1, functional::lp_pool1d> {
  using LPPoolModule::LPPoolModule;
};
using LPPool1d = ModuleHolder<LPPool1dImpl>;

/// `(Σ xᵖ)^(1/p)` over each window of an image.
struct LPPool2dImpl : detail::LPPoolModule<LPPool2dImpl, 2, functional::lp_pool2d> {
  using LPPoolModule::LPPoolModule;
};
using LPPool2d = ModuleHolder<LPPool2dImpl>;

/// `(Σ xᵖ)^(1/p)` over each window of a volume.
struct LPPool3dImpl : detail::LPPoolModule<LPPool3dImpl, 3, functional::lp_pool3d> {
  using LPPoolModule::LPPoolModule;
};
using LPPool3d = ModuleHolder<LPPool3dImpl>;

/// Puts the maxima that MaxPool1d found back in their places, among zeros.
struct MaxUnpool1dImpl : detail::MaxUnpoolModule<MaxUnpool1dImpl, 1> {
  using MaxUnpoolModule::MaxUnpoolModule;
};
using MaxUnpool1d = ModuleHolder<MaxUnpool1dImpl>;

/// Puts the maxima that MaxPool2d found back in their places, among zeros.
struct MaxUnpool2dImpl : detail::MaxUnpoolModule<MaxUnpool2dImpl, 2> {
  using MaxUnpoolModule::MaxUnpoolModule;
};
using MaxUnpool2d = ModuleHolder<MaxUnpool2dImpl>;

/// Puts the maxima that MaxPool3d found back in their places, among zeros.
struct MaxUnpool3dImpl : detail::MaxUnpoolModule<MaxUnpool3dImpl, 3> {
  using MaxUnpoolModule::MaxUnpoolModule;
};
using MaxUnpool3d = ModuleHolder<MaxUnpool3dImpl>;

}  // namespace spoolgrad::nn
