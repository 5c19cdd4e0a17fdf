#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "nn/src/formats/byte_stream.h"

// stb_image trusts its input: it skips checksums, makes up the pixels that a file lacks, and
// overruns its tables on some corrupt ones. So a file is checked first, and stb is given a copy
// that holds only what was checked.

namespace spoolgrad::detail {

inline constexpr std::string_view kPngSignature = "\x89PNG\r\n\x1a\n";
inline constexpr std::string_view kJpegSignature = "\xff\xd8\xff";
inline constexpr uint64_t kMaxImagePixels = 1 << 26;

struct CheckedImage {
  /// The file for stb.
  std::string bytes;
  /// The EXIF data, from its TIFF header on. It points into the original file.
  std::string_view exif;
  /// If there is a palette, `bytes` holds its indices as greys, in steps of `index_step`.
  std::string palette;
  int palette_channels = 3;
  int index_step = 1;
};

/// These take the content of `file`, which starts with the format's signature.
CheckedImage check_png(const ByteStream& file, std::string_view bytes);
CheckedImage check_jpeg(const ByteStream& file, std::string_view bytes);

/// From 1 to 8. Data that is damaged or names no orientation gives 1, upright, as in viewers.
int exif_orientation(std::string_view exif);

inline void check_pixel_count(const ByteStream& file, uint64_t width, uint64_t height) {
  if (width == 0 || height == 0) file.reject("is corrupt: its width or height is 0");
  if (width * height > kMaxImagePixels) {
    file.reject("has ", width, " by ", height, " pixels, but the limit is ", kMaxImagePixels,
                " in all; scale it down");
  }
}

/// Takes big-endian fields off the front of some bytes. Running out is an error, with `problem`.
class ImageFields {
 public:
  ImageFields(const ByteStream& file, std::string_view bytes, const char* problem)
      : file_(file), rest_(bytes), problem_(problem) {}

  std::string_view rest() const { return rest_; }

  std::string_view take(size_t count) {
    if (count > rest_.size()) file_.reject(problem_);
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return taken;
  }

  uint32_t number(size_t bytes) {
    uint32_t value = 0;
    for (const char byte : take(bytes)) value = value << 8 | static_cast<uint8_t>(byte);
    return value;
  }

 private:
  const ByteStream& file_;
  std::string_view rest_;
  const char* problem_;
};

}  // namespace spoolgrad::detail
