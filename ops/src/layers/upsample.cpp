#include <spoolgrad/ops/creation.h>
#include <spoolgrad/ops/operators.h>
#include <spoolgrad/ops/resize.h>
#include <spoolgrad/ops/ternary.h>

#include <algorithm>
#include <cmath>

#include "ops/src/autocast.h"
#include "ops/src/layers/spatial.h"

namespace spoolgrad {
namespace detail {
namespace {

using kernels::Slide;
using kernels::Sources;

/// Outputs for each input, if the user has said so, for each spatial dimension in order.
using Scales = std::array<std::optional<double>, 3>;

Tensor copy_nearest(const Spatial& in, const Tensor& self, const PerAxis& output, Scales scales) {
  Tensor result = in.resampled(self, [&](int axis) {
    const Slide slide{.input = in.extent[axis], .output = output[axis]};
    const auto input = static_cast<double>(slide.input);
    const int64_t d = axis == kDepthAxis ? 0 : in.dims - 2 + axis;
    const bool has_scale = d >= 0 && scales[d].has_value();
    // As in PyTorch, an image that keeps its size or doubles it does so evenly.
    const bool even =
        in.dims == 2 && (slide.output == slide.input || slide.output == 2 * slide.input);
    return Sources{Sources::kNearest, slide,
                   has_scale && !even ? std::min(1 / *scales[d], input) : input / slide.output};
  });
  report_function("resize_nearest", {self}, result, "scale0, scale1, scale2", scales[0].value_or(0),
                  scales[1].value_or(0), scales[2].value_or(0));
  return result;
}

/// Keys's cubic convolution kernel, at these distances. `a` is its slope at 1.
Tensor cubic_kernel(const Tensor& distance, double a) {
  const Tensor t = distance.abs().clamp_max(2);
  return where(t < 1, ((a + 2) * t - (a + 3)) * t * t + 1, a * (t - 1) * (t - 2) * (t - 2));
}

/// The resizing of one dimension of `x` to `length`. Each output is a weighted sum of a few inputs,
/// its taps.
struct ResizedAxis {
  const Tensor& x;
  int64_t dim, length;
  bool align_corners;
  std::optional<double> scale;
  int64_t size = x.size(dim);

  Tensor nearest_exact() const {
    // PyTorch rounds in float32, which cannot count the positions of a very long axis.
    const ScalarType dtype = std::max(size, length) < (1 << 23) ? kFloat32 : kFloat64;
    const Tensor centers = count_to(length).add(0.5).to(dtype).mul(step());
    return x.index_select(dim, clamped(centers));
  }

  Tensor linear() const {
    if (length == size) return x.clone();
    const Tensor place = places().clamp_min(0);
    const Tensor before = clamped(place), after = before.add(1).clamp_max(size - 1);
    const Tensor share = along_dim(place.sub(before).clamp_max(1).to(x.dtype()));
    // Not lerp, which subtracts the two, and so makes NaN of a stretch of infinities.
    return x.index_select(dim, before).mul(1 - share).addcmul(x.index_select(dim, after), share);
  }

  Tensor cubic() const {
    if (length == size && step() == 1) return x.clone();
    const Tensor place = places();
    const Tensor taps = place.floor() + (count_to(4) - 1).unsqueeze(1);
    return weighted_sum(inputs_at(taps), cubic_kernel(taps - place, -0.75));
  }

  /// Pillow's method: to shrink, the filter is stretched over all the inputs that an output covers.
  Tensor antialiased(bool is_cubic) const {
    if (length == size) return x.clone();
    const double stretch = std::max(step(), 1.0), radius = (is_cubic ? 2 : 1) * stretch;
    const Tensor centers = count_to(length).add(0.5).mul(step());
    const Tensor begin = (centers + (0.5 - radius)).floor().clamp_min(0);
    const Tensor end = (centers + (0.5 + radius)).floor().clamp_max(size);
    const int64_t widest = std::min(static_cast<int64_t>(2 * radius) + 1, size);
    const Tensor taps = begin + count_to(widest).unsqueeze(1);
    const Tensor distance = (taps + 0.5 - centers) / stretch, unused = taps >= end;
    const Tensor weights =
        (is_cubic ? cubic_kernel(distance, -0.5) : 1 - distance.abs()).masked_fill(unused, 0);
    // A weight of 0 would not keep out an infinity or a NaN.
    return weighted_sum(inputs_at(taps).masked_fill(along_dim(unused), 0),
                        weights / weights.sum(0));
  }

  /// From one output to the next, in inputs.
  double step() const {
    const auto inputs = static_cast<double>(size);
    if (align_corners) return length > 1 ? (inputs - 1) / (length - 1) : 0;
    return scale ? std::min(1 / *scale, 2 * inputs) : inputs / length;
  }
  /// Where among the inputs each output lies.
  Tensor places() const {
    if (align_corners) return count_to(length).mul(size - 1).div(std::max<int64_t>(length - 1, 1));
    return count_to(length).add(0.5).mul(step()).sub(0.5);
  }
  Tensor count_to(int64_t end) const { return arange(end, x.options().dtype(kFloat64)); }
  Tensor clamped(const Tensor& positions) const { return positions.to(kInt64).clamp(0, size - 1); }
  Tensor along_dim(Tensor values) const {
    for (int64_t d = dim + 1; d < x.dim(); ++d) values = values.unsqueeze(-1);
    return values;
  }
  /// `taps` and `weights` are [taps of an output, length].
  Tensor inputs_at(const Tensor& taps) const {
    return x.index_select(dim, clamped(taps).flatten()).unflatten(dim, taps.sizes());
  }
  Tensor weighted_sum(const Tensor& inputs, const Tensor& weights) const {
    return inputs.mul(along_dim(weights.to(x.dtype()))).sum(dim);
  }
};

Tensor upsample(const Spatial& in, Filter filter, const Tensor& self, IntArrayRef output_size,
                bool align_corners, Scales scales) {
  if (const Autocast cast{kWidenOnGpu}) {
    return upsample(in, filter, cast(self), output_size, align_corners, scales);
  }
  const PerAxis output = in.resized_extent(output_size);
  for (const std::optional<double> scale : scales) {
    if (scale) in.check_scale(*scale);
  }
  if (filter == Filter::kNearest) return copy_nearest(in, self, output, scales);

  const bool copies = filter == Filter::kNearestExact;
  SPOOLGRAD_REQUIRE(copies || self.is_floating_point(), in.operation,
                    "the input must be floating, not ", self.dtype(), "; convert it with to()");
  check_room(in.operation, in.result_sizes(in.channels, output[0], output[1], output[kDepthAxis]),
             self);
  Tensor result = widened(self);
  // The axes that shrink go first, so that no step is larger than both the input and the result.
  for (const bool early : {true, false}) {
    for (int64_t d = 0; d < in.dims; ++d) {
      if ((output_size[d] < self.size(d + 2)) != early) continue;
      const ResizedAxis axis{result, d + 2, output_size[d], align_corners, scales[d]};
      result = copies                      ? axis.nearest_exact()
               : filter == Filter::kLinear ? axis.linear()
               : filter == Filter::kCubic  ? axis.cubic()
                                           : axis.antialiased(filter == Filter::kCubicAA);
    }
  }
  result = result.to(self.dtype());
  // A fractional scale says more than the sizes do.
  const auto is_whole = [](std::optional<double> scale) {
    return !scale || *scale == std::floor(*scale);
  };
  if ((filter == Filter::kLinear || filter == Filter::kCubic) &&
      std::ranges::all_of(scales, is_whole)) {
    report_function("resize", {self}, result, "is_cubic, align_corners", filter == Filter::kCubic,
                    align_corners);
  }
  return result;
}

Tensor& upsample_nearest_to(Tensor& out, const Spatial& in, const Tensor& self,
                            IntArrayRef output_size, Scales scales) {
  const AutocastScope off;
  const Tensor result = upsample(in, Filter::kNearest, self, output_size, false, scales);
  check_same_dtype(in.operation, result, result, Destination::out(out));
  return deliver(in.operation, out, result);
}

}  // namespace

Tensor resize_spatial(const char* operation, int64_t dims, Filter filter, const Tensor& input,
                      IntArrayRef output_size, bool align_corners,
                      std::optional<ArrayRef<double>> factors) {
  const Spatial in(operation, input, dims);
  SPOOLGRAD_REQUIRE(output_size.empty() == factors.has_value(), operation,
                    "give either the output's size or the scale factors");
  if (!factors) return upsample(in, filter, input, output_size, align_corners, {});
  SPOOLGRAD_REQUIRE(std::ssize(*factors) == dims, operation, "the scale factors ", *factors,
                    " must have a value for each spatial dimension of ", input.sizes());
  Dims sizes;
  Scales scales;
  for (int64_t d = 0; d < dims; ++d) {
    const double factor = (*factors)[d];
    in.check_scale(factor);
    scales[d] = factor;
    sizes.push_back(static_cast<int64_t>(std::min(input.size(d - dims) * factor, 0x1p62)));
  }
  return upsample(in, filter, input, sizes, align_corners, scales);
}

}  // namespace detail

using detail::Filter;

Tensor upsample_nearest1d(const Tensor& self, IntArrayRef output_size,
                          std::optional<double> scales) {
  return detail::upsample({"upsample_nearest1d", self, 1}, Filter::kNearest, self, output_size,
                          false, {scales});
}
Tensor upsample_nearest2d(const Tensor& self, IntArrayRef output_size,
                          std::optional<double> scales_h, std::optional<double> scales_w) {
  return detail::upsample({"upsample_nearest2d", self, 2}, Filter::kNearest, self, output_size,
                          false, {scales_h, scales_w});
}
Tensor upsample_nearest3d(const Tensor& self, IntArrayRef output_size,
                          std::optional<double> scales_d, std::optional<double> scales_h,
                          std::optional<double> scales_w) {
  return detail::upsample({"upsample_nearest3d", self, 3}, Filter::kNearest, self, output_size,
                          false, {scales_d, scales_h, scales_w});
}

Tensor upsample_linear1d(const Tensor& self, IntArrayRef output_size, bool align_corners,
                         std::optional<double> scales) {
  return detail::upsample({"upsample_linear1d", self, 1}, Filter::kLinear, self, output_size,
                          align_corners, {scales});
}
Tensor upsample_bilinear2d(const Tensor& self, IntArrayRef output_size, bool align_corners,
                           std::optional<double> scales_h, std::optional<double> scales_w) {
  return detail::upsample({"upsample_bilinear2d", self, 2}, Filter::kLinear, self, output_size,
                          align_corners, {scales_h, scales_w});
}
Tensor upsample_trilinear3d(const Tensor& self, IntArrayRef output_size, bool align_corners,
                            std::optional<double> scales_d, std::optional<double> scales_h,
                            std::optional<double> scales_w) {
  return detail::upsample({"upsample_trilinear3d", self, 3}, Filter::kLinear, self, output_size,
                          align_corners, {scales_d, scales_h, scales_w});
}
Tensor upsample_bicubic2d(const Tensor& self, IntArrayRef output_size, bool align_corners,
                          std::optional<double> scales_h, std::optional<double> scales_w) {
  return detail::upsample({"upsample_bicubic2d", self, 2}, Filter::kCubic, self, output_size,
                          align_corners, {scales_h, scales_w});
}

Tensor upsample_nearest1d(const Tensor& input, OptionalIntArrayRef output_size,
                          std::optional<ArrayRef<double>> scale_factors) {
  return detail::resize_spatial("upsample_nearest1d", 1, Filter::kNearest, input, output_size,
                                false, scale_factors);
}
Tensor upsample_nearest2d(const Tensor& input, OptionalIntArrayRef output_size,
                          std::optional<ArrayRef<double>> scale_factors) {
  return detail::resize_spatial("upsample_nearest2d", 2, Filter::kNearest, input, output_size,
                                false, scale_factors);
}
Tensor upsample_nearest3d(const Tensor& input, OptionalIntArrayRef output_size,
                          std::optional<ArrayRef<double>> scale_factors) {
  return detail::resize_spatial("upsample_nearest3d", 3, Filter::kNearest, input, output_size,
                                false, scale_factors);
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
  return detail::upsample_nearest_to(out, {"upsample_nearest1d", self, 1}, self, output_size,
                                     {scales});
}
Tensor& upsample_nearest2d_out(Tensor& out, const Tensor& self, IntArrayRef output_size,
                               std::optional<double> scales_h, std::optional<double> scales_w) {
  return detail::upsample_nearest_to(out, {"upsample_nearest2d", self, 2}, self, output_size,
                                     {scales_h, scales_w});
}

}  // namespace spoolgrad
