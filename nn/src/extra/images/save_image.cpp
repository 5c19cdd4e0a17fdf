#include <spoolgrad/nn/io/image.h>
#include <spoolgrad/ops/creation.h>
#include <spoolgrad/ops/join.h>
#include <spoolgrad/ops/operators.h>

#include <algorithm>
#include <cmath>
#include <filesystem>

#include "core/src/launch.h"
#include "core/src/log.h"
#include "core/src/output_file.h"
#include "core/src/paths.h"
#include "nn/src/extra/images/codec.h"

namespace spoolgrad {
namespace {

constexpr const char* kOperation = "save_image";
constexpr double kWhite = 255;
constexpr int64_t kDefaultQuality = 95;
/// stb counts in int, and libpng and libjpeg read no longer sides than these.
constexpr double kMaxSavedPixels = 1 << 28;
constexpr double kMaxPngSide = 1'000'000;
constexpr double kMaxJpegSide = 65'500;

/// A name with no extension, such as that of a pipe, gets a PNG.
bool asks_for_jpeg(const std::string& path) {
  const std::string name = detail::to_utf8(detail::to_path(path).filename());
  const std::string extension =
      detail::lower_case(name.substr(std::min(name.rfind('.'), name.size())));
  const bool is_jpeg = extension == ".jpg" || extension == ".jpeg";
  SPOOLGRAD_REQUIRE(is_jpeg || extension == ".png" || extension.empty(), kOperation,
                    "cannot write the format of '", path, "'; end the name in .png, .jpg or .jpeg");
  return is_jpeg;
}

/// How many channels of a batch [N, C, H, W] are not alpha.
int64_t colour_channels(const Tensor& batch) { return batch.size(1) < 3 ? 1 : 3; }

void check_arguments(const Tensor& image, const SaveImageOptions& options, bool is_jpeg) {
  const ScalarType dtype = image.impl(kOperation).dtype;
  const int64_t rank = image.dim();
  const bool has_channels = (rank == 3 || rank == 4) && 1 <= image.size(-3) && image.size(-3) <= 4;
  SPOOLGRAD_REQUIRE(rank == 2 || has_channels, kOperation, image.sizes(),
                    " is not [H, W], [C, H, W] or [N, C, H, W] with 1 to 4 channels; permute a ",
                    "tensor whose channels come last, and unsqueeze(1) a batch that has none");
  SPOOLGRAD_REQUIRE(image.numel() > 0, kOperation, "the image ", image.sizes(), " is empty");
  SPOOLGRAD_REQUIRE(isFloatingType(dtype) || dtype == kUInt8 || dtype == kBool, kOperation,
                    "the image is ", dtype, "; convert it to uint8, or to floats from 0 to 1");
  SPOOLGRAD_REQUIRE(options.nrow() > 0 && options.padding() >= 0, kOperation,
                    "nrow must be positive and padding not negative, but they are ", options.nrow(),
                    " and ", options.padding());
  SPOOLGRAD_REQUIRE(0 <= options.pad_value() && options.pad_value() <= 1, kOperation,
                    "pad_value must lie in [0, 1], but it is ", options.pad_value());
  SPOOLGRAD_REQUIRE(is_jpeg || !options.quality(), kOperation,
                    "a PNG is lossless and has no quality; drop the option, or save a .jpg");
  const int64_t quality = options.quality().value_or(kDefaultQuality);
  SPOOLGRAD_REQUIRE(1 <= quality && quality <= 100, kOperation,
                    "quality must lie in [1, 100], but it is ", quality);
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
  if ((values > 32).any().item<bool>()) {
    detail::warn(str(kOperation, ": floats go from 0 to 1, but these reach ",
                     values.nan_to_num().max().item<double>(),
                     ", which is drawn white; divide by 255, or pass normalize(true)"));
  }
  return (values.nan_to_num().clamp(0, 1) * kWhite + 0.5).to(kUInt8);
}

/// A batch [N, C, H, W] as uint8. Alpha is not stretched, and is laid over white unless it is kept.
Tensor batch_to_bytes(const Tensor& batch, bool normalize, bool keeps_alpha) {
  const int64_t count = colour_channels(batch);
  Tensor colours = to_bytes(batch.narrow(1, 0, count), normalize);
  if (batch.size(1) == count) return colours;
  const Tensor alpha = to_bytes(batch.narrow(1, count, 1), false);
  if (keeps_alpha) return cat({colours, alpha}, 1);
  return (kWhite + 0.5 - (kWhite - colours) * alpha / kWhite).to(kUInt8);
}

/// Lays a batch [N, C, H, W] out as one image [C, height, width]. A lone image gets no frame.
Tensor make_grid(const Tensor& batch, const SaveImageOptions& options, bool is_jpeg) {
  const int64_t count = batch.size(0);
  const int64_t height = batch.size(2);
  const int64_t width = batch.size(3);
  const int64_t padding = count > 1 ? options.padding() : 0;
  const int64_t columns = std::min(count, options.nrow());
  const int64_t rows = (count - 1) / columns + 1;

  // In floating point, where no padding can overflow.
  const auto side = [gap = static_cast<double>(padding)](int64_t cells, int64_t pixels) {
    return static_cast<double>(cells) * (static_cast<double>(pixels) + gap) + gap;
  };
  const double tall = side(rows, height);
  const double wide = side(columns, width);
  const double max_side = is_jpeg ? kMaxJpegSide : kMaxPngSide;
  SPOOLGRAD_REQUIRE(std::max(tall, wide) <= max_side && tall * wide <= kMaxSavedPixels, kOperation,
                    wide, " by ", tall, " pixels is more than ", is_jpeg ? "JPEG" : "PNG",
                    " allows here: ", static_cast<int64_t>(max_side), " on a side, and ",
                    static_cast<int64_t>(kMaxSavedPixels), " in all");

  Tensor grid = full({batch.size(1), static_cast<int64_t>(tall), static_cast<int64_t>(wide)},
                     std::round(options.pad_value() * kWhite), kUInt8);
  grid.slice(0, colour_channels(batch)).fill_(kWhite);  // the frame is opaque
  for (int64_t i = 0; i < count; ++i) {
    const int64_t top = i / columns * (height + padding) + padding;
    const int64_t left = i % columns * (width + padding) + padding;
    grid.narrow(1, top, height).narrow(2, left, width).copy_(batch[i]);
  }
  return grid;
}

}  // namespace

namespace no_adl {

void save_image(const Tensor& image, const std::string& path, const SaveImageOptions& options) {
  const bool is_jpeg = asks_for_jpeg(path);
  check_arguments(image, options, is_jpeg);
  Tensor batch = image.detach().cpu();
  while (batch.dim() < 4) batch = batch.unsqueeze(0);
  batch = batch_to_bytes(batch, options.normalize(), !is_jpeg);
  const Tensor grid = make_grid(batch, options, is_jpeg).permute({1, 2, 0}).contiguous();

  const void* pixels = detail::host_access(kOperation, grid);
  const detail::PixelLayout layout{static_cast<int>(grid.size(1)), static_cast<int>(grid.size(0)),
                                   static_cast<int>(grid.size(2))};
  const auto quality = static_cast<int>(options.quality().value_or(kDefaultQuality));
  const std::string content =
      is_jpeg ? detail::encode_jpeg(pixels, layout, quality) : detail::encode_png(pixels, layout);
  SPOOLGRAD_REQUIRE(!content.empty(), kOperation, "there is not enough memory for '", path, "'");
  detail::OutputFile file(kOperation, path);
  file.write(content);
  file.commit();
}

}  // namespace no_adl
}  // namespace spoolgrad
