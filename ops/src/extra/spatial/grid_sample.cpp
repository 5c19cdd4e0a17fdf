#include <spoolgrad/ops/creation.h>
#include <spoolgrad/ops/extra/vision.h>
#include <spoolgrad/ops/operators.h>
#include <spoolgrad/ops/ternary.h>

#include <algorithm>
#include <utility>
#include <vector>

#include "ops/src/autocast.h"
#include "ops/src/layers/spatial.h"

// Each sample is a weighted sum of the pixels around its point. The taps of an image are the
// products of those along each axis.

namespace spoolgrad {
namespace detail {
namespace {

enum class GridInterpolation : uint8_t { kBilinear, kNearest, kBicubic };
enum class GridPadding : uint8_t { kZeros, kBorder, kReflection };

/// One neighbour of each point. One that lies `outside` the input counts as 0.
struct GridTap {
  Tensor index, weight, outside;
};

/// One axis of the sampled input. Positions count pixels, from the center of the first.
struct GridAxis {
  int64_t size;
  GridPadding padding;
  bool align_corners;

  Tensor position_of(const Tensor& coordinate) const {
    // Neither step changes a sample, and after them nothing can overflow: mirror images repeat
    // every 4, and beyond 8 no tap reaches even an axis of one pixel.
    const Tensor near =
        padding == GridPadding::kReflection ? coordinate.fmod(4) : coordinate.clamp(-8, 8);
    return align_corners ? (near + 1) / 2 * (size - 1) : ((near + 1) * size - 1) / 2;
  }

  /// The position within the input that the padding shows at this one.
  Tensor moved_inside(Tensor position) const {
    if (padding == GridPadding::kZeros) return position;
    const double edge = align_corners ? 0 : -0.5;
    const int64_t span = align_corners ? size - 1 : size;
    if (padding == GridPadding::kReflection && span > 0) {
      const Tensor phase = (position - edge).abs().fmod(2 * span);
      position = where(phase > span, 2 * span - phase, phase) + edge;
    }
    // As in PyTorch, a point on the border gets no gradient.
    return where((position > 0) & (position < size - 1), position,
                 position.detach().clamp(0, size - 1));
  }

  /// A NaN reads any pixel; its weight is NaN too.
  GridTap tap(const Tensor& pixel, Tensor weight) const {
    const Tensor index = pixel.detach().nan_to_num().to(kInt64);
    const Tensor inside = index.clamp(0, size - 1);
    return {inside, std::move(weight), inside != index};
  }

  std::vector<GridTap> taps(const Tensor& coordinate, GridInterpolation interpolation) const {
    Tensor position = position_of(coordinate);
    if (interpolation != GridInterpolation::kBicubic) position = moved_inside(position);
    if (interpolation == GridInterpolation::kNearest) {
      // A weight of 1 that passes on a NaN, and gives the grid its gradient of 0.
      const Tensor nearest = position.round();
      return {tap(nearest, nearest * 0 + 1)};
    }
    const Tensor before = position.detach().floor();
    const Tensor t = position - before, u = 1 - t;
    if (interpolation == GridInterpolation::kBilinear) return {tap(before, u), tap(before + 1, t)};

    // Keys's cubic convolution kernel, with a slope of -0.75 at 1.
    const auto inner = [](const Tensor& d) { return (1.25 * d - 2.25) * d * d + 1; };
    return {tap(moved_inside(before - 1), -0.75 * t * u * u), tap(moved_inside(before), inner(t)),
            tap(moved_inside(before + 1), inner(u)),
            tap(moved_inside(before + 2), -0.75 * u * t * t)};
  }
};

/// Adds to `sum` the pixels under `tap`, which is the product of one tap of each earlier axis, for
/// each choice along the axes from `axis` on.
void add_samples(Tensor& sum, const Tensor& input, const Tensor& pixels,
                 const std::vector<std::vector<GridTap>>& axes, size_t axis, const GridTap& tap) {
  if (axis == axes.size()) {
    const Tensor values =
        pixels.gather(2, tap.index.expand({-1, pixels.size(1), -1})).masked_fill(tap.outside, 0);
    sum = sum.defined() ? sum.addcmul(values, tap.weight) : values * tap.weight;
    return;
  }
  for (const GridTap& next : axes[axis]) {
    const GridTap product{next.index.add(tap.index, input.size(static_cast<int64_t>(axis) + 2)),
                          tap.weight * next.weight, tap.outside | next.outside};
    add_samples(sum, input, pixels, axes, axis + 1, product);
  }
}

Tensor sample_grid_of(const char* operation, int64_t dims, const Tensor& input, const Tensor& grid,
                      int64_t interpolation_mode, int64_t padding_mode, bool align_corners) {
  const Spatial in(operation, input, dims);
  SPOOLGRAD_REQUIRE(input.dim() == dims + 2, operation, "input ", input.sizes(),
                    " has no batch dimension; add one with unsqueeze(0)");
  return sample_grid(operation, input, grid, interpolation_mode, padding_mode, align_corners);
}

}  // namespace

Tensor sample_grid(const char* operation, const Tensor& input, const Tensor& grid,
                   int64_t interpolation_mode, int64_t padding_mode, bool align_corners) {
  common_device(operation, {input, grid});
  if (const Autocast cast{input.dtype() == grid.dtype() ? kWidenOnCpu : kWiden}) {
    return sample_grid(operation, cast(input), cast(grid), interpolation_mode, padding_mode,
                       align_corners);
  }
  const int64_t dims = input.dim() - 2;
  SPOOLGRAD_REQUIRE(dims == 2 || dims == 3, operation, "input ", input.sizes(),
                    " is neither [N, C, H, W] nor [N, C, D, H, W]");
  const Spatial in(operation, input, dims);
  SPOOLGRAD_REQUIRE(grid.dim() == input.dim() && grid.size(0) == in.batch && grid.size(-1) == dims,
                    operation, "for input ", input.sizes(), " the grid must be [", in.batch,
                    dims == 2 ? ", H, W, 2]" : ", D, H, W, 3]", ", not ", grid.sizes());
  check_floating(operation, input.dtype());
  check_same_dtype(operation, input, grid);
  for (const int64_t mode : {interpolation_mode, padding_mode}) {
    SPOOLGRAD_REQUIRE(mode >= 0 && mode <= 2, operation, "a mode must be 0, 1 or 2, not ", mode);
  }

  // [N, 1, points, coordinates], so that a tap broadcasts over the channels.
  const Tensor points = widened(grid).flatten(1, dims).unsqueeze(1);
  std::vector<std::vector<GridTap>> axes;
  for (int64_t d = 0; d < dims; ++d) {
    const GridAxis axis{input.size(d + 2), static_cast<GridPadding>(padding_mode), align_corners};
    // A point's first coordinate is along the last dimension.
    axes.push_back(axis.taps(points.select(3, dims - 1 - d),
                             static_cast<GridInterpolation>(interpolation_mode)));
  }
  const Tensor pixels = widened(input).flatten(2);
  Tensor sum;
  for (const GridTap& tap : axes[0]) add_samples(sum, input, pixels, axes, 1, tap);
  return sum.to(input.dtype()).contiguous().unflatten(2, grid.sizes().slice(1, dims));
}

Tensor affine_points(const char* operation, const Tensor& theta, IntArrayRef size,
                     bool align_corners) {
  const int64_t dims = std::ssize(size) - 2;
  SPOOLGRAD_REQUIRE((dims == 2 || dims == 3) && std::ranges::min(size) > 0, operation, "the size ",
                    size, " must be [N, C, H, W] or [N, C, D, H, W], and all positive");
  const Dims expected{size[0], dims, dims + 1};
  SPOOLGRAD_REQUIRE(IntArrayRef(theta.impl(operation).sizes) == IntArrayRef(expected), operation,
                    "for the size ", size, " theta must be ", IntArrayRef(expected), ", not ",
                    theta.sizes());
  check_floating(operation, theta.dtype());
  check_room(operation, {size[0], checked_numel(operation, size.slice(2)), dims}, theta);

  // Sums that broadcast, and no matrix product, which autocast or TF32 would make too coarse.
  Tensor columns = widened(theta);
  for (int64_t d = 0; d < dims; ++d) columns = columns.unsqueeze(1);
  Tensor grid = columns.select(-1, dims);
  for (int64_t k = 0; k < dims; ++k) {
    const int64_t count = size[dims + 1 - k];
    Dims along(k + 2, 1);
    along[0] = count;
    const Tensor coordinates = (arange(count, columns.options()) * 2 - (count - 1)) /
                               (align_corners && count > 1 ? count - 1 : count);
    grid = grid.addcmul(columns.select(-1, k), coordinates.view(along));
  }
  return grid.to(theta.dtype()).contiguous();
}

}  // namespace detail

Tensor grid_sampler(const Tensor& input, const Tensor& grid, int64_t interpolation_mode,
                    int64_t padding_mode, bool align_corners) {
  return detail::sample_grid("grid_sampler", input, grid, interpolation_mode, padding_mode,
                             align_corners);
}
Tensor grid_sampler_2d(const Tensor& input, const Tensor& grid, int64_t interpolation_mode,
                       int64_t padding_mode, bool align_corners) {
  return detail::sample_grid_of("grid_sampler_2d", 2, input, grid, interpolation_mode, padding_mode,
                                align_corners);
}
Tensor grid_sampler_3d(const Tensor& input, const Tensor& grid, int64_t interpolation_mode,
                       int64_t padding_mode, bool align_corners) {
  return detail::sample_grid_of("grid_sampler_3d", 3, input, grid, interpolation_mode, padding_mode,
                                align_corners);
}

Tensor affine_grid_generator(const Tensor& theta, IntArrayRef size, bool align_corners) {
  return detail::affine_points("affine_grid_generator", theta, size, align_corners);
}

}  // namespace spoolgrad
