#include <spoolgrad/ops/join.h>
#include <spoolgrad/ops/resize.h>

#include <algorithm>
#include <cmath>
#include <vector>

#include "core/src/autocast_state.h"
#include "nn/src/extra/image_data/common.h"

namespace spoolgrad::detail::images {
namespace {

/// Pillow's filters: a triangle, or Keys's cubic with a slope of -0.5 at 1.
double filter_at(double distance, bool is_cubic) {
  const double t = std::abs(distance);
  if (!is_cubic) return std::max(1 - t, 0.0);
  if (t < 1) return (1.5 * t - 2.5) * t * t + 1;
  return t < 2 ? -0.5 * (t - 1) * (t - 2) * (t - 2) : 0;
}

/// Resizes the height (-2) or the width (-1) of uint8 pixels. That is a product with a banded
/// matrix. Taking a few outputs at a time skips most of its zeros, and converts only a strip of the
/// image to floats; interpolate() would hold a photo as floats several times over.
Tensor resize_bytes(const Tensor& image, int64_t dim, int64_t length, bool is_cubic) {
  const int64_t size = image.size(dim);
  if (size == length) return image;
  const double step = static_cast<double>(size) / static_cast<double>(length);
  // To shrink, the filter is stretched over all the inputs that an output covers.
  const double stretch = std::max(step, 1.0), radius = (is_cubic ? 2 : 1) * stretch;
  const auto center_of = [&](int64_t output) { return (static_cast<double>(output) + 0.5) * step; };
  const int64_t per_strip = step < 256 ? 16 : 1;

  std::vector<Tensor> strips;
  for (int64_t first = 0; first < length; first += per_strip) {
    const int64_t outputs = std::min(per_strip, length - first);
    const auto begin = static_cast<int64_t>(std::max(center_of(first) - radius, 0.0));
    const auto end = static_cast<int64_t>(center_of(first + outputs - 1) + radius) + 1;
    const int64_t inputs = std::min(end, size) - begin;
    std::vector<double> band;
    for (int64_t output = first; output < first + outputs; ++output) {
      for (int64_t input = begin; input < begin + inputs; ++input) {
        const double distance = static_cast<double>(input) + 0.5 - center_of(output);
        band.push_back(filter_at(distance / stretch, is_cubic));
      }
    }
    Tensor weights = tensor(band, kFloat32).view({outputs, inputs});
    weights = weights.div(weights.sum(1, true)).to(image.device());
    const Tensor strip = image.narrow(dim, begin, inputs).to(kFloat32);
    const Tensor sums = dim == -1 ? strip.matmul(weights.t()) : weights.matmul(strip);
    strips.push_back(sums.add(0.5).clamp(0, kMaxByte).to(kUInt8));
  }
  return cat(strips, dim);
}

}  // namespace

Tensor resize(const Tensor& image, Size size, data::transforms::InterpolationMode mode) {
  check_image("Resize", image);
  check_size("Resize", size);
  const auto [height, width] = *size;
  const bool is_cubic = mode == kBicubic, blends = is_cubic || mode == kBilinear;
  if (blends) check_pixel_type("Resize", image);
  std::vector<int64_t> sizes = image.sizes().vec();
  std::copy(size->begin(), size->end(), sizes.end() - 2);
  const AutocastScope off;

  if (blends && image.dtype() == kUInt8) {
    // Allocated first, so that a size beyond the memory fails at once.
    Tensor result = empty(sizes, image.options());
    // Pillow too rounds to bytes between the two steps.
    return result.copy_(
        resize_bytes(resize_bytes(image, -1, width, is_cubic), -2, height, is_cubic));
  }
  const Filter filter = is_cubic           ? Filter::kCubicAA
                        : blends           ? Filter::kLinearAA
                        : mode == kNearest ? Filter::kNearest
                                           : Filter::kNearestExact;
  const Tensor planes = image.reshape({1, -1, image.size(-2), image.size(-1)});
  return resize_spatial("Resize", 2, filter, planes, size, false, std::nullopt).reshape(sizes);
}

Size size_with_shorter_side(const Tensor& image, int64_t side) {
  check_image("Resize", image);
  check_size("Resize", side);
  const int64_t height = image.size(-2), width = image.size(-1);
  const double exact = static_cast<double>(side) * static_cast<double>(std::max(height, width)) /
                       static_cast<double>(std::min(height, width));
  const auto longer = static_cast<int64_t>(std::min(exact, 0x1p62));
  return height < width ? Size{side, longer} : Size{longer, side};
}

}  // namespace spoolgrad::detail::images
