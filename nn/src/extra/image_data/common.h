#pragma once

#include <spoolgrad/nn/extra/image_data.h>
#include <spoolgrad/ops/creation.h>
#include <spoolgrad/ops/random.h>

#include <cstdint>

#include "nn/src/data/batch_generators.h"

namespace spoolgrad::detail::images {

inline constexpr double kMaxByte = 255;
inline constexpr int64_t kMaxSide = INT32_MAX;

inline void check_image(const char* transform, const Tensor& image) {
  SPOOLGRAD_REQUIRE(image.impl(transform).sizes.size() >= 2 && image.numel() > 0, transform,
                    "the image must be [..., H, W] and not empty, but it is ", image.sizes());
  const bool has_channels_last = image.dim() >= 3 && image.size(-1) <= 4 && image.size(-3) > 4 &&
                                 (image.size(-1) == 3 || image.size(-2) > 4);
  SPOOLGRAD_REQUIRE(!has_channels_last, transform, "the image ", image.sizes(),
                    " has its channels last; move them before the height with movedim(-1, -3)");
}

inline void check_pixel_type(const char* transform, const Tensor& image) {
  SPOOLGRAD_REQUIRE(image.impl(transform).dtype == kUInt8 || image.is_floating_point(), transform,
                    "the image is ", image.dtype(),
                    "; convert it to uint8, or to floats from 0 to 1");
}

inline void check_size(const char* transform, Size size) {
  for (const int64_t side : *size) {
    SPOOLGRAD_REQUIRE(side > 0 && side <= kMaxSide, transform, "the size is ", size,
                      ", but each side must be between 1 and ", kMaxSide);
  }
}

// The transforms draw what torchvision's do, in the same order, so a seed gives the same choices.

inline Generator augmentation_generator() {
  BatchGenerators::use();
  return default_generator();
}

inline double draw_between(double low, double high) {
  return empty({}, kFloat32).uniform_(low, high, augmentation_generator()).item<double>();
}

inline int64_t draw_up_to(int64_t last) {
  return randint(last + 1, {}, augmentation_generator()).item<int64_t>();
}

}  // namespace spoolgrad::detail::images
