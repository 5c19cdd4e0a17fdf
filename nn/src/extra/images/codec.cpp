#include "nn/src/extra/images/codec.h"

#include <zlib.h>

#include <algorithm>

namespace spoolgrad::detail {
namespace {

/// zlib packs tighter than stb's own deflate.
unsigned char* deflate_for_stb(unsigned char* bytes, int count, int* packed_count, int /*level*/) {
  uLongf size = compressBound(count);
  auto* packed = static_cast<unsigned char*>(std::malloc(size));
  if (packed == nullptr || compress(packed, &size, bytes, count) != Z_OK) {
    std::free(packed);
    return nullptr;
  }
  *packed_count = static_cast<int>(size);
  return packed;
}

void append_for_stb(void* content, void* bytes, int count) {
  static_cast<std::string*>(content)->append(static_cast<const char*>(bytes), count);
}

}  // namespace
}  // namespace spoolgrad::detail

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wunused-function"

// Cameras store colour at half the width. stb's function that widens it swaps two weights in the
// last pair of columns. The macro renames its definition, but not its use, which finds this one.
#define stbi__resample_row_h_2(...) stbi__replaced_resample_row_h_2(__VA_ARGS__)
static uint8_t*(stbi__resample_row_h_2)(uint8_t* out, uint8_t* row, uint8_t* /*far*/, int width,
                                        int /*factor*/) {
  for (int x = 0; x < width; ++x) {
    out[2 * x] = static_cast<uint8_t>((3 * row[x] + row[std::max(x - 1, 0)] + 1) / 4);
    out[2 * x + 1] = static_cast<uint8_t>((3 * row[x] + row[std::min(x + 1, width - 1)] + 2) / 4);
  }
  return out;
}

// Static, so that a program's own copy of stb shares neither functions nor settings with this one.
#define STB_IMAGE_STATIC
#define STB_IMAGE_IMPLEMENTATION
#define STBI_ONLY_JPEG
#define STBI_ONLY_PNG
#define STBI_NO_LINEAR
#define STBI_NO_STDIO
#define STBI_MAX_DIMENSIONS (1 << 26)
#define STB_IMAGE_WRITE_STATIC
#define STB_IMAGE_WRITE_IMPLEMENTATION
#define STBI_WRITE_NO_STDIO
#define STBIW_ZLIB_COMPRESS spoolgrad::detail::deflate_for_stb
#include <stb_image.h>
#include <stb_image_write.h>

#pragma GCC diagnostic pop

namespace spoolgrad::detail {

DecodedImage decode_image(const ByteStream& file, std::string_view bytes) {
  DecodedImage image;
  image.pixels.reset(stbi_load_from_memory(reinterpret_cast<const stbi_uc*>(bytes.data()),
                                           static_cast<int>(bytes.size()), &image.width,
                                           &image.height, &image.channels, 0));
  if (image.pixels) return image;
  const char* reason = stbi_failure_reason();  // each thread has its own
  file.reject("cannot be decoded: ", reason != nullptr ? reason : "it is corrupt");
}

std::string encode_png(const void* pixels, PixelLayout layout) {
  std::string content;
  stbi_write_png_to_func(append_for_stb, &content, layout.width, layout.height, layout.channels,
                         pixels, 0);
  return content;
}

std::string encode_jpeg(const void* pixels, PixelLayout layout, int quality) {
  std::string content;
  stbi_write_jpg_to_func(append_for_stb, &content, layout.width, layout.height, layout.channels,
                         pixels, quality);
  return content;
}

}  // namespace spoolgrad::detail
