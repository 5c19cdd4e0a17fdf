#pragma once

#include <spoolgrad/core/expanding_array.h>
#include <spoolgrad/nn/cloneable.h>
#include <spoolgrad/nn/options.h>

#include <cstddef>

namespace spoolgrad::nn {

/// The widths of a border around D dimensions: left, right, top and bottom, or one for all.
template <size_t D>
struct PadOptions {
  PadOptions(ExpandingArray<2 * D> widths) : padding_(widths) {}

  SPOOLGRAD_ARG(ExpandingArray<2 * D>, padding);
};

/// Adds a border to the last D dimensions. `Mode` says what fills it.
template <size_t D, class Mode>
class PadImpl : public Cloneable<PadImpl<D, Mode>> {
 public:
  PadImpl(ExpandingArray<2 * D> padding);
  explicit PadImpl(const PadOptions<D>& chosen);

  Tensor forward(const Tensor& input);

  void reset() override {}
  void pretty_print(std::ostream& out) const override;

  PadOptions<D> options;
};

/// A border of zeros.
using ZeroPad1dOptions = PadOptions<1>;
using ZeroPad1dImpl = PadImpl<1, enumtype::kConstant>;
SPOOLGRAD_MODULE(ZeroPad1d);
using ZeroPad2dOptions = PadOptions<2>;
using ZeroPad2dImpl = PadImpl<2, enumtype::kConstant>;
SPOOLGRAD_MODULE(ZeroPad2d);

/// A border that mirrors the input.
using ReflectionPad1dOptions = PadOptions<1>;
using ReflectionPad1dImpl = PadImpl<1, enumtype::kReflect>;
SPOOLGRAD_MODULE(ReflectionPad1d);
using ReflectionPad2dOptions = PadOptions<2>;
using ReflectionPad2dImpl = PadImpl<2, enumtype::kReflect>;
SPOOLGRAD_MODULE(ReflectionPad2d);

/// A border that repeats the outermost elements.
using ReplicationPad1dOptions = PadOptions<1>;
using ReplicationPad1dImpl = PadImpl<1, enumtype::kReplicate>;
SPOOLGRAD_MODULE(ReplicationPad1d);
using ReplicationPad2dOptions = PadOptions<2>;
using ReplicationPad2dImpl = PadImpl<2, enumtype::kReplicate>;
SPOOLGRAD_MODULE(ReplicationPad2d);

}  // namespace spoolgrad::nn
