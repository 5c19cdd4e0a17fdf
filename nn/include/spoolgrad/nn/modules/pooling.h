#pragma once

#include <spoolgrad/nn/cloneable.h>
#include <spoolgrad/nn/functional/pooling.h>

#include <cstddef>
#include <tuple>

namespace spoolgrad::nn {

/// The largest element of each window, over D dimensions.
template <size_t D>
class MaxPoolImpl : public Cloneable<MaxPoolImpl<D>> {
 public:
  MaxPoolImpl(ExpandingArray<D> kernel_size);
  explicit MaxPoolImpl(const MaxPoolOptions<D>& chosen);

  Tensor forward(const Tensor& input);
  /// Also says where each lies in its flattened channel.
  std::tuple<Tensor, Tensor> forward_with_indices(const Tensor& input);

  void reset() override;
  void pretty_print(std::ostream& out) const override;

  MaxPoolOptions<D> options;
};
/// The same under the name of each layer.
using MaxPool1dImpl = MaxPoolImpl<1>;
using MaxPool2dImpl = MaxPoolImpl<2>;
SPOOLGRAD_MODULE(MaxPool1d);
SPOOLGRAD_MODULE(MaxPool2d);

/// The mean of each window.
template <size_t D>
class AvgPoolImpl : public Cloneable<AvgPoolImpl<D>> {
 public:
  AvgPoolImpl(ExpandingArray<D> kernel_size);
  explicit AvgPoolImpl(const AvgPoolOptions<D>& chosen);

  Tensor forward(const Tensor& input);

  void reset() override;
  void pretty_print(std::ostream& out) const override;

  AvgPoolOptions<D> options;
};
/// The same under the name of each layer.
using AvgPool1dImpl = AvgPoolImpl<1>;
using AvgPool2dImpl = AvgPoolImpl<2>;
SPOOLGRAD_MODULE(AvgPool1d);
SPOOLGRAD_MODULE(AvgPool2d);

/// Averages an input of any size down to a fixed one.
template <size_t D>
class AdaptiveAvgPoolImpl : public Cloneable<AdaptiveAvgPoolImpl<D>> {
 public:
  AdaptiveAvgPoolImpl(ExpandingArrayWithOptionalElem<D> output_size);
  explicit AdaptiveAvgPoolImpl(const AdaptiveAvgPoolOptions<D>& chosen);

  Tensor forward(const Tensor& input);

  void reset() override;
  void pretty_print(std::ostream& out) const override;

  AdaptiveAvgPoolOptions<D> options;
};
/// The same under the name of each layer.
using AdaptiveAvgPool1dImpl = AdaptiveAvgPoolImpl<1>;
using AdaptiveAvgPool2dImpl = AdaptiveAvgPoolImpl<2>;
SPOOLGRAD_MODULE(AdaptiveAvgPool1d);
SPOOLGRAD_MODULE(AdaptiveAvgPool2d);

}  // namespace spoolgrad::nn
