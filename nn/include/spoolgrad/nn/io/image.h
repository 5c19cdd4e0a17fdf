#pragma once

#include <spoolgrad/core/tensor.h>
#include <spoolgrad/nn/options.h>

#include <cstdint>
#include <optional>
#include <string>

namespace spoolgrad {

/// The channels that load_image returns. Where alpha is dropped, the image is laid over white.
enum class ImageMode {
  kRgb,
  kGray,
  kRgba,
  /// What the file has: grey, grey and alpha, RGB or RGBA. Palettes and CMYK give RGB or RGBA.
  kUnchanged,
};

/// The options of save_image, as in torchvision.
struct SaveImageOptions {
  /// How many images of a batch stand in one row.
  SPOOLGRAD_ARG(int64_t, nrow) = 8;
  /// The pixels around each image of a batch, and their brightness from 0 to 1.
  SPOOLGRAD_ARG(int64_t, padding) = 2;
  SPOOLGRAD_ARG(double, pad_value) = 0;
  /// Whether to stretch the values so that the lowest is black and the highest white.
  SPOOLGRAD_ARG(bool, normalize) = false;
  /// For JPEG alone: from 1 to 100, and 95 unless given.
  SPOOLGRAD_ARG(std::optional<int64_t>, quality);
};

namespace no_adl {

/// The pixels of a PNG or JPEG file as uint8 [C, H, W] on the CPU, turned upright as its EXIF data
/// says. The content tells the format. It may have up to 2^26 pixels, which is 8192 by 8192.
Tensor load_image(const std::string& path, ImageMode mode = ImageMode::kRgb);

/// The same for a file's bytes in memory, which are not needed afterwards.
Tensor load_image(const void* bytes, size_t count, ImageMode mode = ImageMode::kRgb);
/// OpenCV's flag would pass for a count of bytes. Give an ImageMode.
template <size_t kLength>
Tensor load_image(const char (&path)[kLength], int flag) = delete;

/// Writes an image [H, W] or [C, H, W], or a batch [N, C, H, W] as a grid, to a .png, .jpg or .jpeg
/// file. C is 1 for grey or 3 for RGB, plus 1 for alpha, which in a JPEG is laid over white. Values
/// go from 0 to 1, or to 255 in uint8; what lies beyond is clamped.
void save_image(const Tensor& image, const std::string& path, const SaveImageOptions& options = {});

}  // namespace no_adl
}  // namespace spoolgrad
