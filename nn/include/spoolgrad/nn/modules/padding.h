#pragma once

#include <spoolgrad/core/expanding_array.h>
#include <spoolgrad/nn/functional/resize.h>
#include <spoolgrad/nn/modules/stateless.h>

#include <cstddef>

namespace spoolgrad::nn {

/// The widths of a border around D dimensions: left, right, top and bottom, or one for all.
template <size_t D>
struct PadOptions {
  PadOptions(ExpandingArray<2 * D> widths) : padding_(widths) {}

  SPOOLGRAD_ARG(ExpandingArray<2 * D>, padding);
};
/// The same under the name of each layer.
template <size_t D>
using ZeroPadOptions = PadOptions<D>;
template <size_t D>
using ReflectionPadOptions = PadOptions<D>;
template <size_t D>
using ReplicationPadOptions = PadOptions<D>;
using ZeroPad1dOptions = PadOptions<1>;
using ZeroPad2dOptions = PadOptions<2>;
using ReflectionPad1dOptions = PadOptions<1>;
using ReflectionPad2dOptions = PadOptions<2>;
using ReplicationPad1dOptions = PadOptions<1>;
using ReplicationPad2dOptions = PadOptions<2>;

}  // namespace spoolgrad::nn

namespace spoolgrad::detail {

/// A module that pads the last D dimensions. `Mode` says what fills the border.
template <class Derived, size_t D, class Mode>
struct PadModule : StatelessModule<Derived, nn::PadOptions<D>> {
  using PadModule::StatelessModule::StatelessModule;
  PadModule(ExpandingArray<2 * D> padding) : PadModule(nn::PadOptions<D>(padding)) {}

  Tensor forward_body(const Tensor& x) const {
    const IntArrayRef widths = this->options.padding();
    return nn::functional::pad(x, nn::functional::PadFuncOptions(widths.vec()).mode(Mode()));
  }
  void extra_repr(OptionPrinter& out) const { out.add("padding", this->options.padding()); }
};

}  // namespace spoolgrad::detail

namespace spoolgrad::nn {

/// Pads a signal with zeros.
struct ZeroPad1dImpl : detail::PadModule<ZeroPad1dImpl, 1, enumtype::kConstant> {
  using PadModule::PadModule;
};
SPOOLGRAD_MODULE(ZeroPad1d);

/// Pads an image with zeros.
struct ZeroPad2dImpl : detail::PadModule<ZeroPad2dImpl, 2, enumtype::kConstant> {
  using PadModule::PadModule;
};
SPOOLGRAD_MODULE(ZeroPad2d);

/// Pads a signal with its mirror image.
struct ReflectionPad1dImpl : detail::PadModule<ReflectionPad1dImpl, 1, enumtype::kReflect> {
  using PadModule::PadModule;
};
SPOOLGRAD_MODULE(ReflectionPad1d);

/// Pads an image with its mirror image.
struct ReflectionPad2dImpl : detail::PadModule<ReflectionPad2dImpl, 2, enumtype::kReflect> {
  using PadModule::PadModule;
};
SPOOLGRAD_MODULE(ReflectionPad2d);

/// Pads a signal by repeating its outermost elements.
struct ReplicationPad1dImpl : detail::PadModule<ReplicationPad1dImpl, 1, enumtype::kReplicate> {
  using PadModule::PadModule;
};
SPOOLGRAD_MODULE(ReplicationPad1d);

/// Pads an image by repeating its outermost elements.
struct ReplicationPad2dImpl : detail::PadModule<ReplicationPad2dImpl, 2, enumtype::kReplicate> {
  using PadModule::PadModule;
};
SPOOLGRAD_MODULE(ReplicationPad2d);

}  // namespace spoolgrad::nn
