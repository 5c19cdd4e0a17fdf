#include <spoolgrad/ops/join.h>
#include <spoolgrad/ops/operators.h>
#include <spoolgrad/ops/ternary.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "core/src/autocast_state.h"
#include "nn/src/extra/image_data/common.h"

namespace spoolgrad::detail::images {
namespace {

constexpr const char* kJitter = "ColorJitter";
enum Property : uint8_t { kBrightness, kContrast, kSaturation, kHue, kProperties };

Tensor channel(const Tensor& image, int64_t index) { return image.narrow(-3, index, 1); }

/// Luma, by ITU-R BT.601.
Tensor grey_of(const Tensor& image) {
  if (image.size(-3) == 1) return image;
  return 0.2989 * channel(image, 0) + 0.587 * channel(image, 1) + 0.114 * channel(image, 2);
}

/// A factor of 0 gives `base`, 1 gives the image, and more than 1 goes beyond it.
Tensor blend(const Tensor& image, const Tensor& base, double factor) {
  return (factor * image + (1 - factor) * base).clamp(0, 1);
}

/// Turns the hue of HSV, which keeps each pixel's largest and smallest channel.
Tensor shift_hue(const Tensor& image, double turns) {
  const Tensor red = channel(image, 0), green = channel(image, 1), blue = channel(image, 2);
  const Tensor value = red.maximum(green).maximum(blue);
  const Tensor chroma = value - red.minimum(green).minimum(blue);
  // In sixths of a turn, with red at 0, green at 2 and blue at 4.
  const Tensor hue =
      where(value == red, green - blue,
            where(value == green, blue - red + 2 * chroma, red - green + 4 * chroma)) /
      chroma.masked_fill(chroma == 0, 1);
  // A channel is full within one sixth of its own hue, and least from two sixths away.
  const auto channel_at = [&](double own_hue) {
    const Tensor distance = ((hue + (6 * turns - own_hue + 3)).remainder(6) - 3).abs();
    return value - chroma * (distance - 1).clamp(0, 1);
  };
  return cat({channel_at(0), channel_at(2), channel_at(4)}, -3);
}

Tensor adjust(const Tensor& image, int64_t property, double amount) {
  if (property == kBrightness) return (image * amount).clamp(0, 1);
  if (property == kContrast) return blend(image, grey_of(image).mean({-2, -1}, true), amount);
  if (image.size(-3) == 1) return image;
  return property == kSaturation ? blend(image, grey_of(image), amount) : shift_hue(image, amount);
}

void check_colors(const Tensor& image) {
  check_image(kJitter, image);
  check_pixel_type(kJitter, image);
  SPOOLGRAD_REQUIRE(image.dim() >= 3 && (image.size(-3) == 1 || image.size(-3) == 3), kJitter,
                    "the image must be [..., C, H, W] with 1 or 3 channels, but it is ",
                    image.sizes());
  if (image.dtype() == kUInt8) return;
  // Bicubic resizing overshoots a little.
  const auto low = image.min().item<double>(), high = image.max().item<double>();
  SPOOLGRAD_REQUIRE(low >= -0.3 && high <= 1.3, kJitter, "the image has values from ", low, " to ",
                    high, ", not from 0 to 1; put ColorJitter before Normalize, and convert with ",
                    "ToTensor");
}

}  // namespace

Tensor color_jitter(const Tensor& image, double brightness, double contrast, double saturation,
                    double hue) {
  check_colors(image);
  const std::array<double, kProperties> limits = {brightness, contrast, saturation, hue};
  const auto is_limit = [](double limit) { return limit >= 0 && std::isfinite(limit); };
  SPOOLGRAD_REQUIRE(std::ranges::all_of(limits, is_limit) && hue <= 0.5, kJitter,
                    "brightness, contrast, saturation and hue are ", ArrayRef<double>(limits),
                    ", but none may be negative, and hue is 0.5 at most");

  const auto order = randperm(kProperties, augmentation_generator()).to_vector<int64_t>();
  std::array<double, kProperties> amounts = {};
  for (const Property property : {kBrightness, kContrast, kSaturation}) {
    const double limit = limits[property];
    if (limit > 0) amounts[property] = draw_between(std::max(1 - limit, 0.0), 1 + limit);
  }
  if (hue > 0) amounts[kHue] = draw_between(-hue, hue);

  const AutocastScope off;
  Tensor result = to_floats(image);
  for (const int64_t property : order) {
    if (limits[property] > 0) result = adjust(result, property, amounts[property]);
  }
  // Rounded once. torchvision rounds down after each step, which darkens by a level or two.
  return image.dtype() == kUInt8 ? (result * kMaxByte + 0.5).to(kUInt8) : result;
}

Tensor to_floats(const Tensor& image) {
  check_pixel_type("ToTensor", image);
  check_image("ToTensor", image);
  return image.dtype() == kUInt8 ? image.to(kFloat32).div_(kMaxByte) : image;
}

}  // namespace spoolgrad::detail::images
