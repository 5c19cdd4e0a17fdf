#pragma once

#include <spoolgrad/core/tensor.h>
#include <spoolgrad/nn/options.h>

#include <cstdint>
#include <string>

namespace spoolgrad {

/// The options of save_image, as in torchvision.
struct SaveImageOptions {
  /// How many images of a batch stand in one row.
  SPOOLGRAD_ARG(int64_t, nrow) = 8;
  /// The pixels around each image of a batch, and their brightness from 0 to 1.
  SPOOLGRAD_ARG(int64_t, padding) = 2;
  SPOOLGRAD_ARG(double, pad_value) = 0;
  /// Whether to stretch the values so that the lowest is black and the highest white.
  SPOOLGRAD_ARG(bool, normalize) = false;
};

namespace no_adl {

/// Writes a PNG file of an image [H, W] or [C, H, W], or of a batch [N, C, H, W] as a grid. C is 1
/// for grey and 3 for RGB. Values go from 0 to 1, or to 255 in uint8; what lies beyond is clamped.
void save_image(const Tensor& image, const std::string& path, const SaveImageOptions& options = {});

}  // namespace no_adl
}  // namespace spoolgrad
