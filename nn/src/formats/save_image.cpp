#include <spoolgrad/nn/io/image.h>
#include <spoolgrad/ops/creation.h>
#include <spoolgrad/ops/operators.h>

#include <algorithm>
#include <cmath>

#include "core/src/log.h"
#include "nn/src/formats/png.h"

namespace spoolgrad {
namespace {

constexpr const char* kOperation = "save_image";
constexpr double kWhite = 255;

void check_arguments(const Tensor& image, const SaveImageOptions& options) {
  const ScalarType dtype = image.impl(kOperation).dtype;
  const int64_t rank = image.dim();
  const bool has_channels =
      (rank == 3 || rank == 4) && (image.size(-3) == 1 || image.size(-3) == 3);
  SPOOLGRAD_REQUIRE(rank == 2 || has_channels, kOperation, image.sizes(),
                    " is not [H, W], [C, H, W] or [N, C, H, W] with 1 or 3 channels; permute a ",
                    "tensor whose channels come last, and unsqueeze(1) a batch that has none");
  SPOOLGRAD_REQUIRE(image.numel() > 0, kOperation, "the image ", image.sizes(), " is empty");
  SPOOLGRAD_REQUIRE(isFloatingType(dtype) || dtype == kUInt8 || dtype == kBool, kOperation,
                    "the image is ", dtype, "; convert it to uint8, or to floats from 0 to 1");
  SPOOLGRAD_REQUIRE(options.nrow() > 0 && options.padding() >= 0, kOperation,
                    "nrow must be positive and padding not negative, but they are ", options.nrow(),
                    " and ", options.padding());
  SPOOLGRAD_REQUIRE(0 <= options.pad_value() && options.pad_value() <= 1, kOperation,
                    "pad_value must lie in [0, 1], but it is ", options.pad_value());
}

/// Stretches the finite values over [0, 1]. In float64, where the range of float32 cannot overflow.
Tensor stretch(const Tensor& image) {
  Tensor values = image.to(kFloat64);
  const Tensor finite = values.masked_select(values.isfinite());
  if (finite.numel() == 0) return values;
  const auto low = finite.min().item<double>();
  const auto high = finite.max().item<double>();
  return (values - low) / (high > low ? high - low : 1);
}

Tensor to_bytes(const Tensor& image, bool normalize) {
  if (image.dtype() == kUInt8 && !normalize) return image;
  const Tensor values = (normalize ? stretch(image) : image).to(kFloat32);
  if (values.isnan().any().item<bool>()) {
    detail::warn(str(kOperation, ": the image holds NaN, which is drawn black"));
  }
  return (values.nan_to_num().clamp(0, 1) * kWhite + 0.5).to(kUInt8);
}

/// The pixels along one side of a grid.
int64_t grid_side(int64_t cells, int64_t side, int64_t padding) {
  const auto gap = static_cast<double>(padding);
  const double pixels = static_cast<double>(cells) * (static_cast<double>(side) + gap) + gap;
  SPOOLGRAD_REQUIRE(pixels <= detail::kLongestPngSide, kOperation, "a side of ", pixels,
                    " pixels is more than PNG allows");
  return static_cast<int64_t>(pixels);
}

/// Lays a batch [N, C, H, W] out as one image [C, height, width]. A lone image gets no frame.
Tensor make_grid(const Tensor& batch, const SaveImageOptions& options) {
  const int64_t count = batch.size(0);
  const int64_t height = batch.size(2);
  const int64_t width = batch.size(3);
  const int64_t padding = count > 1 ? options.padding() : 0;
  const int64_t columns = std::min(count, options.nrow());
  const int64_t rows = (count - 1) / columns + 1;

  Tensor grid =
      full({batch.size(1), grid_side(rows, height, padding), grid_side(columns, width, padding)},
           std::round(options.pad_value() * kWhite), kUInt8);
  for (int64_t i = 0; i < count; ++i) {
    const int64_t top = i / columns * (height + padding) + padding;
    const int64_t left = i % columns * (width + padding) + padding;
    grid.narrow(1, top, height).narrow(2, left, width).copy_(batch[i]);
  }
  return grid;
}

}  // namespace

void save_image(const Tensor& image, const std::string& path, const SaveImageOptions& options) {
  check_arguments(image, options);
  Tensor batch = to_bytes(image.detach().cpu(), options.normalize());
  while (batch.dim() < 4) batch = batch.unsqueeze(0);
  detail::write_png(kOperation, path, make_grid(batch, options).permute({1, 2, 0}));
}

}  // namespace spoolgrad
