#pragma once

#include <spoolgrad/nn/functional/pooling.h>
#include <spoolgrad/nn/modules/stateless.h>

#include <cstddef>
#include <tuple>

// Pooling of signals [N, C, L] and images [N, C, H, W]. N may be left out.

namespace spoolgrad::detail {

/// What the max poolings over D dimensions share.
template <class Derived, size_t D, auto kPool, auto kPoolWithIndices>
struct MaxPoolModule : StatelessModule<Derived, nn::MaxPoolOptions<D>> {
  using MaxPoolModule::StatelessModule::StatelessModule;
  MaxPoolModule(ExpandingArray<D> kernel_size)
      : MaxPoolModule(nn::MaxPoolOptions<D>(kernel_size)) {}

  Tensor forward_body(const Tensor& x) const { return kPool(x, this->options); }
  /// Also returns the index of each max in its flattened channel.
  std::tuple<Tensor, Tensor> forward_with_indices(const Tensor& input) {
    return this->run_forward(input, [&] { return kPoolWithIndices(input, this->options); });
  }
  void extra_repr(OptionPrinter& out) const {
    out.add("kernel_size", this->options.kernel_size()).add("stride", this->options.stride());
    out.add("padding", this->options.padding()).add("dilation", this->options.dilation());
    out.add("ceil_mode", this->options.ceil_mode());
  }
};

/// The same for the average poolings.
template <class Derived, size_t D, auto kPool>
struct AvgPoolModule : StatelessModule<Derived, nn::AvgPoolOptions<D>> {
  using AvgPoolModule::StatelessModule::StatelessModule;
  AvgPoolModule(ExpandingArray<D> kernel_size)
      : AvgPoolModule(nn::AvgPoolOptions<D>(kernel_size)) {}

  Tensor forward_body(const Tensor& x) const { return kPool(x, this->options); }
  void extra_repr(OptionPrinter& out) const {
    out.add("kernel_size", this->options.kernel_size()).add("stride", this->options.stride());
    out.add("padding", this->options.padding());
  }
};

/// The same for the adaptive poolings.
template <class Derived, size_t D, auto kPool>
struct AdaptiveAvgPoolModule : StatelessModule<Derived, nn::AdaptiveAvgPoolOptions<D>> {
  using AdaptiveAvgPoolModule::StatelessModule::StatelessModule;
  AdaptiveAvgPoolModule(nn::ExpandingArrayWithOptionalElem<D> output_size)
      : AdaptiveAvgPoolModule(nn::AdaptiveAvgPoolOptions<D>(output_size)) {}

  Tensor forward_body(const Tensor& x) const { return kPool(x, this->options); }
  void extra_repr(OptionPrinter& out) const { out.add("output_size", this->options.output_size()); }
};

}  // namespace spoolgrad::detail

namespace spoolgrad::nn {

/// The max of each window of a signal.
struct MaxPool1dImpl : detail::MaxPoolModule<MaxPool1dImpl, 1, functional::max_pool1d,
                                             functional::max_pool1d_with_indices> {
  using MaxPoolModule::MaxPoolModule;
};
SPOOLGRAD_MODULE(MaxPool1d);

/// The max of each window of an image.
struct MaxPool2dImpl : detail::MaxPoolModule<MaxPool2dImpl, 2, functional::max_pool2d,
                                             functional::max_pool2d_with_indices> {
  using MaxPoolModule::MaxPoolModule;
};
SPOOLGRAD_MODULE(MaxPool2d);

/// The mean of each window of a signal.
struct AvgPool1dImpl : detail::AvgPoolModule<AvgPool1dImpl, 1, functional::avg_pool1d> {
  using AvgPoolModule::AvgPoolModule;
};
SPOOLGRAD_MODULE(AvgPool1d);

/// The mean of each window of an image.
struct AvgPool2dImpl : detail::AvgPoolModule<AvgPool2dImpl, 2, functional::avg_pool2d> {
  using AvgPoolModule::AvgPoolModule;
};
SPOOLGRAD_MODULE(AvgPool2d);

/// Averages a signal of any size down to `output_size`.
struct AdaptiveAvgPool1dImpl
    : detail::AdaptiveAvgPoolModule<AdaptiveAvgPool1dImpl, 1, functional::adaptive_avg_pool1d> {
  using AdaptiveAvgPoolModule::AdaptiveAvgPoolModule;
};
SPOOLGRAD_MODULE(AdaptiveAvgPool1d);

/// Averages an image of any size down to `output_size`.
struct AdaptiveAvgPool2dImpl
    : detail::AdaptiveAvgPoolModule<AdaptiveAvgPool2dImpl, 2, functional::adaptive_avg_pool2d> {
  using AdaptiveAvgPoolModule::AdaptiveAvgPoolModule;
};
SPOOLGRAD_MODULE(AdaptiveAvgPool2d);

}  // namespace spoolgrad::nn
