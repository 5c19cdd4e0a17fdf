#include <spoolgrad/ops/creation.h>
#include <spoolgrad/ops/operators.h>
#include <spoolgrad/ops/resize.h>

#include <algorithm>

#include "ops/src/autocast.h"
#include "ops/src/layers/spatial.h"

namespace spoolgrad {
namespace detail {
namespace {

using kernels::Slide;
using kernels::Sources;
using Scales = std::array<std::optional<double>, 2>;

Tensor upsample_nearest(const Spatial& in, const Tensor& self, IntArrayRef output_size,
                        Scales scales) {
  if (const Autocast cast{kWidenOnGpu})
    return upsample_nearest(in, cast(self), output_size, scales);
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

Tensor upsample_nearest_by(const Spatial& in, const Tensor& self, IntArrayRef output_size,
                           std::optional<ArrayRef<double>> factors) {
  SPOOLGRAD_REQUIRE(output_size.empty() == factors.has_value(), in.operation,
                    "give either the output's size or the scale factors");
  if (!factors) return upsample_nearest(in, self, output_size, {});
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
  return upsample_nearest(in, self, sizes, scales);
}

/// `x` with `length` positions along `dim`, each between the two old ones that are nearest.
Tensor interpolate_along(const Tensor& x, int64_t dim, int64_t length, bool align_corners,
                         std::optional<double> scale) {
  const int64_t last = x.size(dim) - 1;
  if (length == last + 1) return x.clone();
  Tensor place = arange(length, x.options().dtype(kFloat64));
  if (align_corners) {
    place = place.mul(last).div(std::max<int64_t>(length - 1, 1));
  } else {
    const double step = scale ? 1 / *scale : static_cast<double>(last + 1) / length;
    place = place.add(0.5).mul(step).sub(0.5).clamp_min(0);
  }
  const Tensor before = place.to(kInt64).clamp_max(last), after = before.add(1).clamp_max(last);
  Tensor share = place.sub(before).clamp_max(1).to(x.dtype());
  for (int64_t d = dim + 1; d < x.dim(); ++d) share = share.unsqueeze(1);
  // Not lerp, which subtracts the two, and so makes NaN of a stretch of infinities.
  return x.index_select(dim, before).mul(1 - share).addcmul(x.index_select(dim, after), share);
}

Tensor upsample_linear(const Spatial& in, const Tensor& self, IntArrayRef output_size,
                       bool align_corners, Scales scales) {
  if (const Autocast cast{kWidenOnGpu}) {
    return upsample_linear(in, cast(self), output_size, align_corners, scales);
  }
  in.resized_extent(output_size);  // for its checks
  SPOOLGRAD_REQUIRE(self.is_floating_point(), in.operation, "the input must be floating, not ",
                    self.dtype(), "; convert it with to()");
  Tensor result = self.to(compute_dtype(self.dtype()));
  for (int64_t d = 0; d < in.dims; ++d) {
    if (scales[d]) in.check_scale(*scales[d]);
    result = interpolate_along(result, d + 2, output_size[d], align_corners, scales[d]);
  }
  return result.to(self.dtype());
}

Tensor& upsample_nearest_to(Tensor& out, const Spatial& in, const Tensor& self,
                            IntArrayRef output_size, Scales scales) {
  const AutocastScope off;
  const Tensor result = upsample_nearest(in, self, output_size, scales);
  check_same_dtype(in.operation, result, result, Destination::out(out));
  return deliver(in.operation, out, result);
}

}  // namespace
}  // namespace detail

Tensor upsample_nearest1d(const Tensor& self, IntArrayRef output_size,
                          std::optional<double> scales) {
  return detail::upsample_nearest({"upsample_nearest1d", self, 1}, self, output_size,
                                  {nullopt, scales});
}
Tensor upsample_nearest2d(const Tensor& self, IntArrayRef output_size,
                          std::optional<double> scales_h, std::optional<double> scales_w) {
  return detail::upsample_nearest({"upsample_nearest2d", self, 2}, self, output_size,
                                  {scales_h, scales_w});
}

Tensor upsample_nearest1d(const Tensor& input, OptionalIntArrayRef output_size,
                          std::optional<ArrayRef<double>> scale_factors) {
  return detail::upsample_nearest_by({"upsample_nearest1d", input, 1}, input, output_size,
                                     scale_factors);
}
Tensor upsample_nearest2d(const Tensor& input, OptionalIntArrayRef output_size,
                          std::optional<ArrayRef<double>> scale_factors) {
  return detail::upsample_nearest_by({"upsample_nearest2d", input, 2}, input, output_size,
                                     scale_factors);
}

Tensor upsample_linear1d(const Tensor& self, IntArrayRef output_size, bool align_corners,
                         std::optional<double> scales) {
  return detail::upsample_linear({"upsample_linear1d", self, 1}, self, output_size, align_corners,
                                 {scales, nullopt});
}

Tensor upsample_bilinear2d(const Tensor& self, IntArrayRef output_size, bool align_corners,
                           std::optional<double> scales_h, std::optional<double> scales_w) {
  return detail::upsample_linear({"upsample_bilinear2d", self, 2}, self, output_size, align_corners,
                                 {scales_h, scales_w});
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
                                     {nullopt, scales});
}
Tensor& upsample_nearest2d_out(Tensor& out, const Tensor& self, IntArrayRef output_size,
                               std::optional<double> scales_h, std::optional<double> scales_w) {
  return detail::upsample_nearest_to(out, {"upsample_nearest2d", self, 2}, self, output_size,
                                     {scales_h, scales_w});
}

}  // namespace spoolgrad
