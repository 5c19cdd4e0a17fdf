#pragma once

#include <spoolgrad/nn/modules/convolution.h>
#include <spoolgrad/ops/creation.h>
#include <spoolgrad/ops/resize.h>

#include <algorithm>
#include <ostream>
#include <string>
#include <vector>

#include "nn/src/modules/fixed_options.h"
#include "nn/src/modules/parameters.h"
#include "ops/src/kernels/slide.h"

// The convolution modules over any number of dimensions, for the files that instantiate them.

namespace spoolgrad::nn {
namespace conv_layer {

template <size_t D, template <size_t> class Options>
std::string name_of(const Options<D>& /*options*/) {
  return str(Options<D>::transposed() ? "ConvTranspose" : "Conv", D, "d");
}

inline bool all_are(IntArrayRef values, int64_t expected) {
  return std::ranges::count(values, expected) == std::ssize(values);
}

template <size_t D, template <size_t> class Options>
void check_options(const Options<D>& options) {
  const auto check = [&](const char* option, IntArrayRef values, int64_t least) {
    for (const int64_t value : values) {
      SPOOLGRAD_REQUIRE(value >= least && value <= kernels::Slide::kLargest, name_of(options),
                        option, " has the value ", value, ", but must be between ", least, " and ",
                        kernels::Slide::kLargest);
    }
  };
  check("in_channels", options.in_channels(), 1);
  check("out_channels", options.out_channels(), 1);
  check("groups", options.groups(), 1);
  check("kernel_size", options.kernel_size(), 1);
  check("stride", options.stride(), 1);
  check("dilation", options.dilation(), 1);
  SPOOLGRAD_REQUIRE(options.in_channels() % options.groups() == 0 &&
                        options.out_channels() % options.groups() == 0,
                    name_of(options), options.groups(), " groups do not divide both ",
                    options.in_channels(), " in_channels and ", options.out_channels(),
                    " out_channels");

  const ConvPadding<D> padding = options.padding();
  if (const auto* widths = std::get_if<ExpandingArray<D>>(&padding)) check("padding", *widths, 0);
  SPOOLGRAD_REQUIRE(
      !std::holds_alternative<enumtype::kSame>(padding) || all_are(options.stride(), 1),
      name_of(options), "the padding kSame needs a stride of 1, not ", options.stride());
  SPOOLGRAD_REQUIRE(!Options<D>::transposed() || options.padding_mode() == kZeros, name_of(options),
                    "padding_mode must be kZeros, not ", options.padding_mode());
}

template <size_t D, template <size_t> class Options>
auto fixed_options(const Options<D>& options) {
  static_assert(D <= 3);
  return std::to_array<FixedOption>({{"in_channels", options.in_channels()},
                                     {"out_channels", options.out_channels()},
                                     {"groups", options.groups()},
                                     {"bias", options.bias()},
                                     {"kernel_size", options.kernel_size()->front()},
                                     {"kernel_size", (*options.kernel_size())[D / 2]},
                                     {"kernel_size", options.kernel_size()->back()}});
}

template <size_t D, template <size_t> class Options>
std::vector<int64_t> weight_sizes(const Options<D>& options) {
  check_options(options);
  std::vector<int64_t> sizes = {options.out_channels(), options.in_channels()};
  if (Options<D>::transposed()) std::swap(sizes[0], sizes[1]);
  sizes[1] /= options.groups();
  for (const int64_t size : *options.kernel_size()) sizes.push_back(size);
  return sizes;
}

template <class Layer>
void check_as_built(const Layer& layer, const std::vector<double>& built) {
  check_fixed(layer, built, fixed_options(layer.options), [&] {
    return has_sizes(layer.weight, weight_sizes(layer.options)) &&
           layer.bias.defined() == layer.options.bias();
  });
}

/// Pads the input as a padding_mode other than kZeros says.
template <size_t D>
Tensor padded_with_copies(const Tensor& input, const ConvOptions<D>& options) {
  check_options(options);
  std::vector<int64_t> widths;
  for (size_t d = D; d-- > 0;) {
    int64_t total = 0;
    if (const auto* given = std::get_if<ExpandingArray<D>>(&options.padding())) {
      total = 2 * (**given)[d];
    } else if (std::holds_alternative<enumtype::kSame>(options.padding())) {
      total = ((*options.kernel_size())[d] - 1) * (*options.dilation())[d];
    }
    widths.insert(widths.end(), {total / 2, total - total / 2});
  }
  const ConvPaddingMode mode = options.padding_mode();
  return pad(input, widths,
             mode == kReflect     ? "reflect"
             : mode == kReplicate ? "replicate"
                                  : "circular");
}

template <size_t D, class Layer>
Tensor convolve(Tensor (*function)(const Tensor&, const Tensor&,
                                   const functional::ConvFuncOptions<D>&),
                const Layer& layer, const Tensor& input, const Tensor& weight) {
  const ConvOptions<D>& options = layer.options;
  functional::ConvFuncOptions<D> arguments;
  arguments.bias(layer.bias).stride(options.stride()).dilation(options.dilation());
  arguments.groups(options.groups());
  if (options.padding_mode() != kZeros) {
    return function(padded_with_copies(input, options), weight, arguments);
  }
  return function(input, weight, arguments.padding(options.padding()));
}

/// The output_padding that gives the result this size. Batch and channels may precede the size.
template <size_t D>
ExpandingArray<D> output_padding_for(const ConvTransposeOptions<D>& options, const Tensor& input,
                                     IntArrayRef output_size) {
  check_options(options);
  const IntArrayRef sizes = input.impl("forward").sizes;
  SPOOLGRAD_REQUIRE(
      sizes.size() > D && (output_size.size() == D || output_size.size() == sizes.size()),
      name_of(options), "output_size ", output_size, " must have the spatial sizes, or all ",
      "sizes, of the result for input ", sizes);
  ExpandingArray<D> extra = 0;
  for (size_t d = 0; d < D; ++d) {
    const int64_t size = std::min(sizes[sizes.size() - D + d], kernels::Slide::kLargest);
    const int64_t stride = (*options.stride())[d];
    const int64_t least = (size - 1) * stride - 2 * (*options.padding())[d] +
                          ((*options.kernel_size())[d] - 1) * (*options.dilation())[d] + 1;
    const int64_t wanted = output_size[output_size.size() - D + d];
    SPOOLGRAD_REQUIRE(wanted >= least && wanted < least + stride, name_of(options), "output_size ",
                      output_size, " asks for ", wanted, " where input ", sizes, " gives from ",
                      least, " to ", least + stride - 1);
    (*extra)[d] = wanted - least;
  }
  return extra;
}

template <class Function, class Layer>
Tensor convolve_transposed(Function function, const Layer& layer, const std::vector<double>& built,
                           const Tensor& input, const std::optional<IntArrayRef>& output_size) {
  return layer.run_forward(input, [&] {
    check_as_built(layer, built);
    const auto& options = layer.options;
    if (options.padding_mode() != kZeros) check_options(options);
    return function(
        input, layer.weight, layer.bias, options.stride(), options.padding(),
        output_size ? output_padding_for(options, input, *output_size) : options.output_padding(),
        options.groups(), options.dilation());
  });
}

}  // namespace conv_layer

template <size_t D, template <size_t> class Options, class Derived>
ConvNdImpl<D, Options, Derived>::ConvNdImpl(const Options<D>& chosen) : options(chosen) {
  ConvNdImpl::reset();
}

template <size_t D, template <size_t> class Options, class Derived>
void ConvNdImpl<D, Options, Derived>::reset() {
  weight = this->register_parameter("weight", spoolgrad::empty(conv_layer::weight_sizes(options)));
  bias = register_if(options.bias(), *this, "bias", {options.out_channels()});
  this->built_options_ = values_of(conv_layer::fixed_options(options));
  reset_parameters();
}

template <size_t D, template <size_t> class Options, class Derived>
void ConvNdImpl<D, Options, Derived>::reset_parameters() {
  reset_uniform({weight, bias}, weight[0].numel());
}

template <size_t D, template <size_t> class Options, class Derived>
void ConvNdImpl<D, Options, Derived>::pretty_print(std::ostream& out) const {
  const auto unless = [&](int64_t usual, const char* option, const ExpandingArray<D>& values) {
    if (!conv_layer::all_are(values, usual)) out << str(", ", option, "=", values);
  };
  out << str(conv_layer::name_of(options), "(", options.in_channels(), ", ", options.out_channels(),
             ", kernel_size=", options.kernel_size(), ", stride=", options.stride());
  const ConvPadding<D> padding = options.padding();
  if (const auto* widths = std::get_if<ExpandingArray<D>>(&padding)) {
    unless(0, "padding", *widths);
  } else {
    out << (std::holds_alternative<enumtype::kSame>(padding) ? ", padding='same'"
                                                             : ", padding='valid'");
  }
  unless(1, "dilation", options.dilation());
  unless(0, "output_padding", options.output_padding());
  if (options.groups() != 1) out << str(", groups=", options.groups());
  if (!options.bias()) out << ", bias=false";
  if (options.padding_mode() != kZeros) out << ", padding_mode=" << options.padding_mode();
  out << ")";
}

}  // namespace spoolgrad::nn
