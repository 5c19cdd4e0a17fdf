#include <spoolgrad/nn/io/image.h>

#include <algorithm>
#include <array>
#include <utility>

#include "core/src/launch.h"
#include "core/src/layout.h"
#include "nn/src/extra/images/checked_image.h"
#include "nn/src/extra/images/codec.h"
#include "nn/src/formats/input_file.h"

namespace spoolgrad {
namespace {

constexpr const char* kLoadImage = "load_image";
constexpr uint64_t kMaxImageFileBytes = 1 << 30;

/// Says what a file is that is neither PNG nor JPEG, from its first bytes.
[[noreturn]] void reject_other_format(const detail::InputFile& file, std::string_view start) {
  using namespace std::string_view_literals;
  struct Format {
    size_t offset;
    std::string_view magic;
    const char* name;
  };
  constexpr Format kFormats[] = {
      {8, "WEBP", "a WebP"},     {4, "ftypavi", "an AVIF"},    {4, "ftyphe", "a HEIC"},
      {4, "ftypmif1", "a HEIC"}, {0, "GIF8", "a GIF"},         {0, "BM", "a BMP"},
      {0, "II*\0"sv, "a TIFF"},  {0, "MM\0*"sv, "a TIFF"},     {4, "jP  ", "a JPEG 2000"},
      {4, "JXL ", "a JPEG XL"},  {0, "\xff\x0a", "a JPEG XL"}, {0, "8BPS", "a Photoshop"},
      {0, "%PDF", "a PDF"}};
  if (start.empty()) file.reject("is empty; copy or download it again");
  for (const auto& [offset, magic, name] : kFormats) {
    if (start.substr(std::min(offset, start.size())).starts_with(magic)) {
      file.reject("is ", name, " file; convert it to PNG or JPEG");
    }
  }
  if (detail::kPngSignature.starts_with(start) || detail::kJpegSignature.starts_with(start)) {
    file.reject("is truncated: it ends in its signature");
  }
  if (start.starts_with("\x89PNG")) file.reject("is corrupt: it was copied as text; copy it again");
  if (start.starts_with("version https://git-lfs")) {
    file.reject("is a Git LFS pointer, not the image; run git lfs pull");
  }
  const size_t text = start.find_first_not_of(" \t\r\n\xef\xbb\xbf");
  if (text != std::string_view::npos && start[text] == '<') {
    file.reject("is HTML, SVG or other XML, not a PNG or JPEG file; a download may have failed");
  }
  if (!detail::is_utf8(start)) file.reject("is not a PNG or JPEG file");
  file.reject("is not a PNG or JPEG file: it starts with ", detail::excerpt(start));
}

detail::CheckedImage check_image(detail::InputFile& file, std::string& content) {
  if (file.is_gzipped()) file.reject("is a gzip file; unpack it first");
  const std::string start = file.peek(64);
  const bool is_png = start.starts_with(detail::kPngSignature);
  if (!is_png && !start.starts_with(detail::kJpegSignature)) reject_other_format(file, start);
  content = file.read_string(file.max_bytes(), kMaxImageFileBytes, "size");
  return is_png ? detail::check_png(file, content) : detail::check_jpeg(file, content);
}

/// Which stored pixel is at [y, x] of the upright image: `first + y * down + x * right`.
struct Upright {
  int64_t height, width, first, down, right;
};

Upright upright(const detail::PixelLayout& stored, int orientation) {
  Upright view{stored.height, stored.width, 0, stored.width, 1};
  if (orientation >= 5) {
    std::swap(view.height, view.width);
    std::swap(view.down, view.right);
  }
  // After that transposition, 1 to 4 and 5 to 8 both mirror nothing, x, both axes and y.
  const int mirror = (orientation - 1) % 4;
  if (mirror == 1 || mirror == 2) {
    view.first += (view.width - 1) * view.right;
    view.right = -view.right;
  }
  if (mirror >= 2) {
    view.first += (view.height - 1) * view.down;
    view.down = -view.down;
  }
  return view;
}

int channels_of(ImageMode mode, int stored) {
  switch (mode) {
    case ImageMode::kRgb:
      return 3;
    case ImageMode::kGray:
      return 1;
    case ImageMode::kRgba:
      return 4;
    case ImageMode::kUnchanged:
      return stored;
  }
  detail::fail_in(kLoadImage, static_cast<int>(mode), " is not an ImageMode");
}

/// Writes a pixel that has `from` channels into `to` planes, which are `plane` bytes apart.
void convert_pixel(const uint8_t* pixel, int from, uint8_t* out, int to, int64_t plane) {
  const int step = from >= 3 ? 1 : 0;
  std::array<int, 3> rgb = {pixel[0], pixel[step], pixel[2 * step]};
  const uint8_t alpha = from % 2 == 0 ? pixel[from - 1] : 255;
  if (to % 2 == 0) {
    out[(to - 1) * plane] = alpha;
  } else if (alpha < 255) {
    for (int& sample : rgb) sample = 255 - ((255 - sample) * alpha + 127) / 255;  // over white
  }
  if (to >= 3) {
    for (int c = 0; c < 3; ++c) out[c * plane] = static_cast<uint8_t>(rgb[c]);
  } else {
    // The weights of ITU-R BT.601, in 16 bits.
    *out = static_cast<uint8_t>((19595 * rgb[0] + 38470 * rgb[1] + 7471 * rgb[2] + 32768) >> 16);
  }
}

Tensor read_image(detail::InputFile& file, ImageMode mode) {
  std::string content;
  const detail::CheckedImage checked = check_image(file, content);
  const detail::DecodedImage stored = detail::decode_image(file, checked.bytes);
  const Upright view = upright(stored, detail::exif_orientation(checked.exif));
  const std::string_view palette = checked.palette;
  const int from = palette.empty() ? stored.channels : checked.palette_channels;
  const int to = channels_of(mode, from);

  Tensor image = detail::make_tensor(kLoadImage, {to, view.height, view.width}, kUInt8, kCPU);
  auto* out = reinterpret_cast<uint8_t*>(detail::host_access(kLoadImage, image));
  for (int64_t y = 0; y < view.height; ++y) {
    for (int64_t x = 0; x < view.width; ++x) {
      const uint8_t* pixel =
          &stored.pixels[(view.first + y * view.down + x * view.right) * stored.channels];
      if (!palette.empty()) {
        const size_t entry = *pixel / checked.index_step * from;
        if (entry >= palette.size()) file.reject("is corrupt: a colour is not in its palette");
        pixel = reinterpret_cast<const uint8_t*>(&palette[entry]);
      }
      convert_pixel(pixel, from, out++, to, view.height * view.width);
    }
  }
  return image;
}

}  // namespace

namespace no_adl {

Tensor load_image(const std::string& path, ImageMode mode) {
  detail::InputFile file(kLoadImage, path);
  return read_image(file, mode);
}

Tensor load_image(const void* bytes, size_t count, ImageMode mode) {
  detail::InputFile file(kLoadImage, bytes, count);
  return read_image(file, mode);
}

}  // namespace no_adl
}  // namespace spoolgrad
