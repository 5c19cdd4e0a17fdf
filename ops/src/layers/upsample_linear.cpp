#include <spoolgrad/ops/creation.h>
#include <spoolgrad/ops/operators.h>
#include <spoolgrad/ops/resize.h>

#include <algorithm>
#include <array>

#include "core/src/dtypes.h"
#include "ops/src/layers/spatial.h"

// Resizing by linear interpolation, one dimension after the other.

namespace spoolgrad {
namespace {

/// `x` with `length` positions along `dim`, each between the two old ones that are nearest.
Tensor blend_along(const Tensor& x, int64_t dim, int64_t length, bool align_corners,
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

Tensor blend(const detail::Spatial& in, const Tensor& self, IntArrayRef output_size,
             bool align_corners, std::array<std::optional<double>, 2> scales) {
  in.resized_extent(output_size);  // for its checks
  SPOOLGRAD_REQUIRE(self.is_floating_point(), in.operation, "the input must be floating, not ",
                    self.dtype(), "; convert it with to()");
  Tensor result = self.to(detail::compute_dtype(self.dtype()));
  for (int64_t d = 0; d < in.dims; ++d) {
    if (scales[d]) in.check_scale(*scales[d]);
    result = blend_along(result, d + 2, output_size[d], align_corners, scales[d]);
  }
  return result.to(self.dtype());
}

}  // namespace

Tensor upsample_linear1d(const Tensor& self, IntArrayRef output_size, bool align_corners,
                         std::optional<double> scales) {
  return blend({"upsample_linear1d", self, 1}, self, output_size, align_corners, {scales, nullopt});
}

Tensor upsample_bilinear2d(const Tensor& self, IntArrayRef output_size, bool align_corners,
                           std::optional<double> scales_h, std::optional<double> scales_w) {
  return blend({"upsample_bilinear2d", self, 2}, self, output_size, align_corners,
               {scales_h, scales_w});
}

}  // namespace spoolgrad
