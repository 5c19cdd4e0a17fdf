#include <spoolgrad/ops/join.h>
#include <spoolgrad/ops/resize.h>

#include <algorithm>

#include "ops/src/layers/spatial.h"

namespace spoolgrad {
namespace detail {
namespace {

using kernels::Slide;
using kernels::Sources;
using Scales = std::array<std::optional<double>, 2>;

Tensor upsample(const Spatial& in, const Tensor& self, IntArrayRef output_size, Scales scales) {
  const PerAxis output = in.resized_extent(output_size);
  const auto nearest = [&](int axis) {
    const Slide slide{.input = in.extent[axis], .output = output[axis]};
    const auto input = static_cast<double>(slide.input);
    const std::optional<double> scale = scales[axis];
    if (scale) in.check_scale(*scale);
    // As in PyTorch, an image that keeps its size or doubles it does so evenly.
    const bool even =
        in.dims == 2 && (slide.output == slide.input || slide.output == 2 * slide.input);
    return Sources{Sources::kNearest, slide,
                   scale && !even ? std::min(1 / *scale, input) : input / slide.output};
  };
  return resample(in.operation, self, {nearest(0), nearest(1)},
                  in.result_sizes(in.channels, output[0], output[1]));
}

Tensor upsample_by(const Spatial& in, const Tensor& self, IntArrayRef output_size,
                   std::optional<ArrayRef<double>> factors) {
  SPOOLGRAD_REQUIRE(output_size.empty() == factors.has_value(), in.operation,
                    "give either the output's size or the scale factors");
  if (!factors) return upsample(in, self, output_size, {});
  SPOOLGRAD_REQUIRE(std::ssize(*factors) == in.dims, in.operation, "the scale factors ", *factors,
                    " must have a value for each spatial dimension of ", self.sizes());
  Dims sizes;
  Scales scales;
  for (int64_t axis = 2 - in.dims; axis < 2; ++axis) {
    const double factor = (*factors)[sizes.size()];
    in.check_scale(factor);
    scales[axis] = factor;
    sizes.push_back(static_cast<int64_t>(std::min(in.extent[axis] * factor, 0x1p62)));
  }
  return upsample(in, self, sizes, scales);
}

/// One dimension of `input`, padded with copies of its own elements.
Sources padded_axis(Sources::Kind kind, const Tensor& input, int64_t dim, int64_t before,
                    int64_t after) {
  const int64_t size = input.size(dim);
  const auto [narrower, wider] = std::minmax(before, after);
  const int64_t widest = kind == Sources::kReflect    ? size - 1
                         : kind == Sources::kCircular ? size
                                                      : Slide::kLargest;
  SPOOLGRAD_REQUIRE(size > 0 && wider <= widest, "pad", "dimension ", dim, " of ", input.sizes(),
                    " has too few elements to fill the widths ", before, " and ", after);
  const bool fits = size <= Slide::kLargest && narrower >= -Slide::kLargest;
  const int64_t output = fits ? size + before + after : 0;
  SPOOLGRAD_REQUIRE(output > 0 && output <= Slide::kLargest, "pad", "with the widths ", before,
                    " and ", after, ", dimension ", dim, " of ", input.sizes(),
                    " would not have a size between 1 and ", Slide::kLargest);
  return {kind, {.input = size, .output = output, .padding = before}};
}

/// Pads the last two dimensions at once, and any others one by one.
Tensor pad_with_copies(Sources::Kind kind, Tensor input, Dims widths) {
  const int64_t pairs = std::ssize(widths) / 2;
  for (size_t i = 0; kind == Sources::kCircular && i < widths.size(); ++i) {
    // What is cut off does not come round again.
    if (widths[i] >= 0) continue;
    const int64_t dim = -1 - static_cast<int64_t>(i / 2);
    input = i % 2 == 0 ? input.slice(dim, -std::max(widths[i], -input.size(dim)))
                       : input.slice(dim, 0, widths[i]);
    widths[i] = 0;
  }
  Dims sizes = input.sizes();
  const auto axis = [&](int64_t pair) {
    const int64_t dim = input.dim() - 1 - pair;
    const Sources sources = padded_axis(kind, input, dim, widths[2 * pair], widths[2 * pair + 1]);
    sizes[dim] = sources.slide.output;
    return sources;
  };
  const kernels::Resample map{pairs > 1 ? axis(1) : Sources(), axis(0)};
  Tensor result = resample("pad", input, map, sizes);
  for (int64_t pair = 2; pair < pairs; ++pair) {
    const int64_t inner = result.flatten(-pair).size(-1);
    SPOOLGRAD_REQUIRE(inner <= Slide::kLargest, "pad", result.sizes(), " is too large");
    const Sources unchanged{.slide = {.input = inner, .output = inner}};
    const Sources rows = axis(pair);
    result = resample("pad", result, {rows, unchanged}, sizes);
  }
  return result;
}

}  // namespace
}  // namespace detail

Tensor upsample_nearest1d(const Tensor& self, IntArrayRef output_size,
                          std::optional<double> scales) {
  return detail::upsample({"upsample_nearest1d", self, 1}, self, output_size, {nullopt, scales});
}
Tensor upsample_nearest2d(const Tensor& self, IntArrayRef output_size,
                          std::optional<double> scales_h, std::optional<double> scales_w) {
  return detail::upsample({"upsample_nearest2d", self, 2}, self, output_size, {scales_h, scales_w});
}

Tensor upsample_nearest1d(const Tensor& input, OptionalIntArrayRef output_size,
                          std::optional<ArrayRef<double>> scale_factors) {
  return detail::upsample_by({"upsample_nearest1d", input, 1}, input, output_size, scale_factors);
}
Tensor upsample_nearest2d(const Tensor& input, OptionalIntArrayRef output_size,
                          std::optional<ArrayRef<double>> scale_factors) {
  return detail::upsample_by({"upsample_nearest2d", input, 2}, input, output_size, scale_factors);
}

Tensor pad(const Tensor& self, IntArrayRef pad, std::string_view mode,
           std::optional<double> value) {
  using kernels::Sources;
  const IntArrayRef sizes = self.impl("pad").sizes;
  SPOOLGRAD_REQUIRE(pad.size() % 2 == 0 && pad.size() / 2 <= sizes.size(), "pad", "the widths ",
                    pad, " must be pairs, at most one for each dimension of ", sizes);
  if (mode == "constant") return constant_pad_nd(self, pad, value.value_or(0));
  SPOOLGRAD_REQUIRE(mode == "reflect" || mode == "replicate" || mode == "circular", "pad",
                    "the mode \"", mode, "\" is none of constant, reflect, replicate and circular");
  SPOOLGRAD_REQUIRE(value.value_or(0) == 0, "pad", "the mode \"", mode, "\" takes no value");
  if (pad.empty()) return self.clone();
  const Sources::Kind kind = mode == "reflect"     ? Sources::kReflect
                             : mode == "replicate" ? Sources::kReplicate
                                                   : Sources::kCircular;
  return detail::pad_with_copies(kind, self, pad);
}

Tensor pixel_shuffle(const Tensor& self, int64_t upscale_factor) {
  const int64_t r = upscale_factor;
  SPOOLGRAD_REQUIRE(r > 0 && r <= kernels::Slide::kLargest, "pixel_shuffle", "the factor is ", r,
                    " but must be between 1 and ", kernels::Slide::kLargest);
  SPOOLGRAD_REQUIRE(self.impl("pixel_shuffle").sizes.size() >= 3 && self.size(-3) % (r * r) == 0,
                    "pixel_shuffle", "input ", self.sizes(),
                    " must be [..., C, H, W], with C a multiple of ", r * r);
  // [C, r, r, H, W] becomes [C, H, r, W, r].
  const Tensor blocks = self.unflatten(-3, {self.size(-3) / (r * r), r, r});
  return blocks.movedim(-3, -1).transpose(-4, -3).flatten(-2).flatten(-3, -2).clone();
}

Tensor& upsample_nearest1d_out(Tensor& out, const Tensor& self, IntArrayRef output_size,
                               std::optional<double> scales) {
  return detail::deliver_unconverted("upsample_nearest1d", out,
                                     upsample_nearest1d(self, output_size, scales));
}
Tensor& upsample_nearest2d_out(Tensor& out, const Tensor& self, IntArrayRef output_size,
                               std::optional<double> scales_h, std::optional<double> scales_w) {
  return detail::deliver_unconverted("upsample_nearest2d", out,
                                     upsample_nearest2d(self, output_size, scales_h, scales_w));
}

}  // namespace spoolgrad
