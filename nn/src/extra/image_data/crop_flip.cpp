#include <spoolgrad/ops/resize.h>

#include <algorithm>
#include <cmath>
#include <vector>

#include "nn/src/extra/image_data/common.h"

namespace spoolgrad::detail::images {
namespace {

/// Halves go to the even neighbour, as in Python.
int64_t nearest_whole(double value) {
  return static_cast<int64_t>(std::nearbyint(std::min(value, 0x1p62)));
}

Tensor crop_at_random(const Tensor& image, int64_t height, int64_t width) {
  const int64_t top = draw_up_to(image.size(-2) - height);
  const int64_t left = draw_up_to(image.size(-1) - width);
  return image.narrow(-2, top, height).narrow(-1, left, width);
}

/// Adds `rows` above and below, and `columns` left and right.
Tensor add_border(const Tensor& image, int64_t rows, int64_t columns,
                  const data::transforms::RandomCropOptions& options) {
  if (rows == 0 && columns == 0) return image;
  const std::vector<int64_t> widths = {columns, columns, rows, rows};
  if (options.padding_mode() == kConstant) return pad(image, widths, "constant", options.fill());
  std::vector<int64_t> sizes = image.sizes().vec();
  sizes.end()[-2] += 2 * rows;
  sizes.end()[-1] += 2 * columns;
  const Tensor planes = image.reshape({-1, image.size(-2), image.size(-1)});
  return pad(planes, widths, options.padding_mode() == kReflect ? "reflect" : "replicate")
      .reshape(sizes);
}

Tensor random_part(const Tensor& image, const data::transforms::RandomResizedCropOptions& options) {
  constexpr int kAttempts = 10;
  const auto [narrowest, widest] = options.ratio();
  const int64_t height = image.size(-2), width = image.size(-1);
  const auto rows = static_cast<double>(height), columns = static_cast<double>(width);
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    const double area = rows * columns * draw_between(options.scale()[0], options.scale()[1]);
    const double ratio = std::exp(draw_between(std::log(narrowest), std::log(widest)));
    const int64_t h = nearest_whole(std::sqrt(area / ratio));
    const int64_t w = nearest_whole(std::sqrt(area * ratio));
    if (0 < h && h <= height && 0 < w && w <= width) return crop_at_random(image, h, w);
  }
  // None fitted, so take the largest middle part of allowed proportions.
  const int64_t h = std::clamp<int64_t>(nearest_whole(columns / narrowest), 1, height);
  const int64_t w = std::clamp<int64_t>(nearest_whole(rows * widest), 1, width);
  return image.narrow(-2, (height - h) / 2, h).narrow(-1, (width - w) / 2, w);
}

}  // namespace

Tensor center_crop(const Tensor& image, Size size) {
  check_image("CenterCrop", image);
  check_size("CenterCrop", size);
  std::vector<int64_t> widths;
  for (const int64_t dim : {-1, -2}) {
    // Negative widths cut.
    const int64_t lack = size->at(dim + 2) - image.size(dim);
    const int64_t before = lack > 0 ? lack / 2 : nearest_whole(static_cast<double>(lack) / 2);
    widths.insert(widths.end(), {before, lack - before});
  }
  return pad(image, widths);
}

Tensor random_crop(const Tensor& image, Size size,
                   const data::transforms::RandomCropOptions& options) {
  check_image("RandomCrop", image);
  check_size("RandomCrop", size);
  SPOOLGRAD_REQUIRE(options.padding() >= 0 && options.padding() <= kMaxSide, "RandomCrop",
                    "the padding must be between 0 and ", kMaxSide, ", but it is ",
                    options.padding());
  const double fill = options.fill();
  SPOOLGRAD_REQUIRE(fill == 0 || options.padding_mode() == kConstant, "RandomCrop",
                    "fill is for kConstant, not ", options.padding_mode());
  SPOOLGRAD_REQUIRE(
      image.dtype() != kUInt8 || fill == std::clamp(std::floor(fill), 0.0, kMaxByte), "RandomCrop",
      "for a uint8 image, fill must be a whole number from 0 to 255, but it is ", fill);

  const auto [height, width] = *size;
  Tensor padded = add_border(image, options.padding(), options.padding(), options);
  const int64_t rows_short = std::max<int64_t>(height - padded.size(-2), 0);
  const int64_t columns_short = std::max<int64_t>(width - padded.size(-1), 0);
  SPOOLGRAD_REQUIRE(options.pad_if_needed() || rows_short + columns_short == 0, "RandomCrop",
                    "the image ", image.sizes(), " with a padding of ", options.padding(),
                    " is smaller than ", size, "; resize it first, or set pad_if_needed(true)");
  padded = add_border(padded, rows_short, columns_short, options);
  if (padded.size(-2) == height && padded.size(-1) == width) return padded;
  return crop_at_random(padded, height, width);
}

Tensor random_resized_crop(const Tensor& image, Size size,
                           const data::transforms::RandomResizedCropOptions& options) {
  check_image("RandomResizedCrop", image);
  check_size("RandomResizedCrop", size);
  const auto scale = options.scale(), ratio = options.ratio();
  SPOOLGRAD_REQUIRE(0 <= scale[0] && scale[0] <= scale[1] && scale[1] > 0 && scale[0] <= 1 &&
                        std::isfinite(scale[1]),
                    "RandomResizedCrop", "scale must be a range of shares of the area, such as ",
                    "{0.08, 1}, but it is ", ArrayRef<double>(scale));
  SPOOLGRAD_REQUIRE(0 < ratio[0] && ratio[0] <= ratio[1] && std::isfinite(ratio[1]),
                    "RandomResizedCrop", "ratio must be a range of positive numbers, such as ",
                    "{0.75, 1.33}, but it is ", ArrayRef<double>(ratio));
  return resize(random_part(image, options), size, options.interpolation());
}

Tensor random_flip(const char* transform, const Tensor& image, int64_t dim, double p) {
  check_image(transform, image);
  SPOOLGRAD_REQUIRE(0 <= p && p <= 1, transform, "p must lie in [0, 1], but it is ", p);
  return draw_between(0, 1) < p ? image.flip({dim}) : image;
}

}  // namespace spoolgrad::detail::images
