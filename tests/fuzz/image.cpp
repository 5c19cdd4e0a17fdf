#include <spoolgrad/nn/io/image.h>
#include <zlib.h>

#include <string>

#include "tests/fuzz/harness.h"

using namespace spoolgrad;

namespace {

void put_number(uint8_t* place, uLong number) {
  for (int i = 0; i < 4; ++i) place[i] = static_cast<uint8_t>(number >> (24 - 8 * i));
}

/// Ends a zlib stream with the checksum of whatever it unpacks to.
void fix_zlib_checksum(uint8_t* packed, size_t count) {
  static uint8_t unpacked[1 << 16];
  z_stream stream{};
  stream.next_in = packed;
  stream.avail_in = count - 4;
  stream.next_out = unpacked;
  stream.avail_out = sizeof(unpacked);
  inflateInit(&stream);
  inflate(&stream, Z_NO_FLUSH);
  put_number(stream.next_in, adler32(1, unpacked, stream.total_out));
  inflateEnd(&stream);
}

/// Without this, no change to a PNG would get past its checksums.
void fix_png_checksums(std::string& file) {
  for (size_t start = 8; start + 12 <= file.size();) {
    auto* chunk = reinterpret_cast<uint8_t*>(&file[start]);
    const size_t length = chunk[2] << 8 | chunk[3];
    if (start + 12 + length > file.size()) return;
    if (file.compare(start + 4, 4, "IDAT") == 0 && length > 4) fix_zlib_checksum(chunk + 8, length);
    put_number(chunk + 8 + length, crc32(0, chunk + 4, 4 + length));
    start += 12 + length;
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* bytes, size_t count) {
  std::string file(reinterpret_cast<const char*>(bytes), count);
  if (file.starts_with("\x89PNG")) fix_png_checksums(file);
  return test::fuzz(bytes, count, [&](detail::ByteStream& /*unfixed*/) {
    const auto mode = static_cast<ImageMode>(count % 4);
    return detail::NamedTensors{{"", load_image(file.data(), count, mode)}};
  });
}
