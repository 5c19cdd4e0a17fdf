#include "nn/src/formats/png.h"

#include <spoolgrad/ops/creation.h>
#include <spoolgrad/ops/join.h>
#include <zlib.h>

#include <string_view>

#include "core/src/launch.h"
#include "core/src/output_file.h"

// A PNG file is a signature and then chunks: a header, the compressed rows, and an end. A chunk is
// its length, four letters, its content, and a checksum of the last two. Numbers are big-endian.

namespace spoolgrad::detail {
namespace {

constexpr std::string_view kSignature = "\x89PNG\r\n\x1a\n";
constexpr size_t kLongestChunk = 1 << 20;

std::string big_endian(uint32_t number) {
  std::string bytes;
  for (int shift = 24; shift >= 0; shift -= 8) bytes += static_cast<char>(number >> shift);
  return bytes;
}

void write_chunk(OutputFile& file, std::string_view type, std::string_view content) {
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

std::string compress_rows(const char* operation, const Tensor& pixels) {
  // Each row starts with the number of its filter, where 0 is none.
  const Tensor rows = cat({zeros({pixels.size(0), 1}, kUInt8), pixels.flatten(1)}, 1).contiguous();
  uLongf size = compressBound(rows.nbytes());
  std::string packed(size, '\0');
  const int result =
      compress(reinterpret_cast<Bytef*>(packed.data()), &size,
               reinterpret_cast<const Bytef*>(host_access(operation, rows)), rows.nbytes());
  SPOOLGRAD_REQUIRE(result == Z_OK, operation, "cannot compress the image: ", zError(result));
  packed.resize(size);
  return packed;
}

}  // namespace

void write_png(const char* operation, const std::string& path, const Tensor& pixels) {
  const std::string packed = compress_rows(operation, pixels);
  OutputFile file(operation, path);
  file.write(kSignature);
  write_chunk(file, "IHDR", header_of(pixels));
  for (size_t start = 0; start < packed.size(); start += kLongestChunk) {
    write_chunk(file, "IDAT", std::string_view(packed).substr(start, kLongestChunk));
  }
  write_chunk(file, "IEND", "");
  file.commit();
}

}  // namespace spoolgrad::detail
