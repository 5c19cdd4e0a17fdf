#pragma once

#include <cstdint>
#include <cstdlib>
#include <memory>
#include <string>
#include <string_view>

#include "nn/src/formats/byte_stream.h"

namespace spoolgrad::detail {

/// The layout of pixels in memory: [height, width, channels]. Alpha is the last of 2 or 4 channels.
struct PixelLayout {
  int width = 0, height = 0, channels = 0;
};

struct DecodedImage : PixelLayout {
  std::unique_ptr<uint8_t[], void (*)(void*)> pixels{nullptr, std::free};
};

/// Decodes the `bytes` of a CheckedImage, and no others.
DecodedImage decode_image(const ByteStream& file, std::string_view bytes);

/// These return a file's content, or nothing if memory runs out. JPEG takes no alpha.
std::string encode_png(const void* pixels, PixelLayout layout);
std::string encode_jpeg(const void* pixels, PixelLayout layout, int quality);

}  // namespace spoolgrad::detail
