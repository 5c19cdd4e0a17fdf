#include <zlib.h>

#include <algorithm>
#include <bit>
#include <memory>

#include "nn/src/extra/images/checked_image.h"

// A PNG file is a signature and then chunks. A chunk is its length, four letters, its content, and
// a checksum of the last two. The IDAT chunks together are one zlib stream, which holds the rows.

namespace spoolgrad::detail {
namespace {

struct PngChunk {
  std::string_view type, content;
};

PngChunk next_chunk(const ByteStream& file, ImageFields& fields) {
  const uint32_t length = fields.number(4);
  const PngChunk chunk{fields.take(4), fields.take(length)};
  if (fields.number(4) != crc32(0, reinterpret_cast<const Bytef*>(chunk.type.data()), length + 4)) {
    file.reject("is corrupt: a chunk has a wrong checksum");
  }
  return chunk;
}

/// Leaves the checksum 0, since stb does not read it.
void append_chunk(std::string& bytes, std::string_view type, std::string_view content) {
  for (int shift = 24; shift >= 0; shift -= 8) bytes += static_cast<char>(content.size() >> shift);
  bytes.append(type).append(content).append(4, '\0');
}

struct PngHeader {
  enum Colour { kGrey = 0, kRgb = 2, kPalette = 3, kGreyAlpha = 4, kRgba = 6 };
  static constexpr size_t kColourOffset = 9;

  uint32_t width, height, depth, colour;
  bool is_interlaced;

  /// 0 for a colour type that does not exist.
  uint32_t channels() const {
    constexpr uint32_t kChannels[] = {1, 0, 3, 1, 2, 0, 4};
    return colour <= kRgba ? kChannels[colour] : 0;
  }

  /// The size of the unpacked rows, each of which starts with a byte that names its filter.
  uint64_t unpacked_bytes() const {
    const auto pass = [&](uint64_t left, uint64_t top, uint64_t step_x, uint64_t step_y) {
      const uint64_t columns = (width + step_x - 1 - left) / step_x;
      const uint64_t rows = (height + step_y - 1 - top) / step_y;
      return columns == 0 ? 0 : rows * (1 + (columns * channels() * depth + 7) / 8);
    };
    if (!is_interlaced) return pass(0, 0, 1, 1);
    return pass(0, 0, 8, 8) + pass(4, 0, 8, 8) + pass(0, 4, 4, 8) + pass(2, 0, 4, 4) +
           pass(0, 2, 2, 4) + pass(1, 0, 2, 2) + pass(0, 1, 1, 2);
  }
};

PngHeader read_png_header(const ByteStream& file, const PngChunk& chunk) {
  if (chunk.type == "CgBI") {
    file.reject("is Apple's own variant of PNG, from an iOS app; convert it to a standard PNG");
  }
  if (chunk.type != "IHDR") file.reject("is corrupt: it does not start with a header");
  ImageFields fields(file, chunk.content, "is corrupt: its header is too short");
  const PngHeader header{fields.number(4), fields.number(4), fields.number(1), fields.number(1),
                         fields.number(3) != 0};
  check_pixel_count(file, header.width, header.height);
  const uint32_t min_depth = header.channels() == 1 ? 1 : 8;
  const uint32_t max_depth = header.colour == PngHeader::kPalette ? 8 : 16;
  if (header.channels() == 0 || !std::has_single_bit(header.depth) || header.depth < min_depth ||
      header.depth > max_depth) {
    file.reject("is corrupt: PNG has no colour type ", header.colour, " of depth ", header.depth);
  }
  return header;
}

/// Unpacks the rows without keeping them, to see that they are whole and of the expected size.
void check_rows(const ByteStream& file, std::string_view packed, uint64_t expected) {
  // Some writers leave a little data after the last row.
  constexpr uint64_t kMaxExcess = 1 << 16;
  z_stream stream{};
  stream.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(packed.data()));
  stream.avail_in = static_cast<uInt>(packed.size());
  int result = inflateInit(&stream);
  const std::unique_ptr<z_stream, int (*)(z_stream*)> cleanup(&stream, inflateEnd);
  std::string buffer(std::min<uint64_t>(expected, 1 << 18), '\0');
  while (result == Z_OK) {
    stream.next_out = reinterpret_cast<Bytef*>(buffer.data());
    stream.avail_out = static_cast<uInt>(buffer.size());
    result = inflate(&stream, Z_NO_FLUSH);
    if (stream.total_out > expected + kMaxExcess) {
      file.reject("is corrupt: it holds more pixels than its header says");
    }
  }
  if (result != Z_STREAM_END && result != Z_BUF_ERROR) {
    file.reject("is corrupt: ", stream.msg != nullptr ? stream.msg : zError(result));
  }
  if (result == Z_BUF_ERROR || stream.total_out < expected) {
    file.reject("is corrupt: its pixels end early");
  }
}

/// The palette's colours, each followed by its alpha if any has one.
std::string with_alphas(std::string_view colours, std::string_view alphas) {
  std::string palette;
  for (size_t i = 0; i < colours.size() / 3; ++i) {
    palette += colours.substr(3 * i, 3);
    if (!alphas.empty()) palette += i < alphas.size() ? alphas[i] : '\xff';
  }
  return palette;
}

}  // namespace

CheckedImage check_png(const ByteStream& file, std::string_view bytes) {
  ImageFields fields(file, bytes, "is truncated: it ends before its last chunk");
  CheckedImage image;
  image.bytes += fields.take(kPngSignature.size());
  const PngChunk first = next_chunk(file, fields);
  const PngHeader header = read_png_header(file, first);

  std::string packed;
  std::string_view colours;
  std::string_view transparency;
  for (PngChunk chunk; (chunk = next_chunk(file, fields)).type != "IEND";) {
    if (chunk.type == "IDAT") {
      packed += chunk.content;
    } else if (chunk.type == "PLTE") {
      colours = chunk.content;
    } else if (chunk.type == "tRNS") {
      transparency = chunk.content;
    } else if (chunk.type == "eXIf") {
      image.exif = chunk.content.substr(chunk.content.starts_with({"Exif\0\0", 6}) ? 6 : 0);
    } else if ((chunk.type[0] & 0x20) == 0) {  // a capital marks a chunk that cannot be skipped
      file.reject("is corrupt: it has an unexpected chunk ", excerpt(chunk.type));
    }
  }
  check_rows(file, packed, header.unpacked_bytes());

  std::string new_header(first.content);
  if (header.colour == PngHeader::kPalette) {
    // stb would not notice an index past the palette's end, so load_image looks the colours up.
    if (colours.size() < 3) file.reject("is corrupt: its palette is missing");
    image.palette = with_alphas(colours, transparency);
    image.palette_channels = transparency.empty() ? 3 : 4;
    image.index_step = 255 / ((1 << header.depth) - 1);
    new_header[PngHeader::kColourOffset] = PngHeader::kGrey;
  }
  append_chunk(image.bytes, "IHDR", new_header);
  if (header.colour <= PngHeader::kRgb && !transparency.empty()) {
    append_chunk(image.bytes, "tRNS", transparency);
  }
  append_chunk(image.bytes, "IDAT", packed);
  append_chunk(image.bytes, "IEND", "");
  return image;
}

}  // namespace spoolgrad::detail
