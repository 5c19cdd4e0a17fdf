#include <spoolgrad/nn/io/image.h>
#include <spoolgrad/ops/creation.h>
#include <spoolgrad/ops/join.h>
#include <spoolgrad/ops/operators.h>
#include <zlib.h>

#include <algorithm>
#include <cmath>
#include <string_view>

#include "core/src/launch.h"
#include "core/src/log.h"
#include "core/src/output_file.h"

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
  SPOOLGRAD_REQUIRE(pixels <= INT32_MAX, kOperation, "a side of ", pixels,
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

// A PNG file is a signature and then chunks: a header, the compressed rows, and an end. A chunk is
// its length, four letters, its content, and a checksum of the last two. Numbers are big-endian.

constexpr std::string_view kSignature = "\x89PNG\r\n\x1a\n";
constexpr size_t kMaxChunkBytes = 1 << 20;

std::string big_endian(uint32_t number) {
  std::string bytes;
  for (int shift = 24; shift >= 0; shift -= 8) bytes += static_cast<char>(number >> shift);
  return bytes;
}

void write_chunk(detail::OutputFile& file, std::string_view type, std::string_view content) {
  const std::string checked = std::string(type).append(content);
  file.write(big_endian(content.size()));
  file.write(checked);
  file.write(big_endian(crc32(0, reinterpret_cast<const Bytef*>(checked.data()), checked.size())));
}

std::string header_of(const Tensor& pixels) {
  constexpr char kBitsPerSample = 8;
  constexpr char kGrey = 0;
  constexpr char kRgb = 2;
  // The zeros choose deflate, the usual filters, and no interlacing.
  const std::string format = {kBitsPerSample, pixels.size(2) == 1 ? kGrey : kRgb, 0, 0, 0};
  return big_endian(pixels.size(1)) + big_endian(pixels.size(0)) + format;
}

std::string compress_rows(const Tensor& pixels) {
  // Each row starts with the number of its filter, where 0 is none.
  const Tensor rows = cat({zeros({pixels.size(0), 1}, kUInt8), pixels.flatten(1)}, 1).contiguous();
  uLongf size = compressBound(rows.nbytes());
  std::string packed(size, '\0');
  const int result = compress(reinterpret_cast<Bytef*>(packed.data()), &size,
                              reinterpret_cast<const Bytef*>(detail::host_access(kOperation, rows)),
                              rows.nbytes());
  SPOOLGRAD_REQUIRE(result == Z_OK, kOperation, "cannot compress the image: ", zError(result));
  packed.resize(size);
  return packed;
}

/// Writes uint8 pixels [height, width, 1 or 3], which are on the CPU.
void write_png(const std::string& path, const Tensor& pixels) {
  const std::string packed = compress_rows(pixels);
  detail::OutputFile file(kOperation, path);
  file.write(kSignature);
  write_chunk(file, "IHDR", header_of(pixels));
  for (size_t start = 0; start < packed.size(); start += kMaxChunkBytes) {
    write_chunk(file, "IDAT", std::string_view(packed).substr(start, kMaxChunkBytes));
  }
  write_chunk(file, "IEND", "");
  file.commit();
}

}  // namespace

namespace no_adl {

void save_image(const Tensor& image, const std::string& path, const SaveImageOptions& options) {
  check_arguments(image, options);
  Tensor batch = to_bytes(image.detach().cpu(), options.normalize());
  while (batch.dim() < 4) batch = batch.unsqueeze(0);
  write_png(path, make_grid(batch, options).permute({1, 2, 0}));
}

}  // namespace no_adl
}  // namespace spoolgrad
