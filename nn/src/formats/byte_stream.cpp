#include "nn/src/formats/byte_stream.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <utility>

namespace spoolgrad::detail {

ByteStream::ByteStream(const char* operation, std::string name)
    : operation_(operation), name_(std::move(name)) {}

void ByteStream::read(void* destination, size_t count, const char* part) {
  const size_t got = count == 0 ? 0 : read_some(destination, count);
  if (got < count) reject("is truncated: it has ", got, " of the ", count, " bytes of its ", part);
}

std::string ByteStream::read_string(uint64_t count, uint64_t limit, const char* part) {
  if (count > limit) reject("claims a ", part, " of ", count, " bytes; the limit is ", limit);
  if (count > max_bytes()) {
    reject("is truncated or corrupt: it is too small for a ", part, " of ", count, " bytes");
  }
  std::string text(count, '\0');
  read(text.data(), count, part);
  return text;
}

void ByteStream::expect_end() {
  char extra = 0;
  if (read_some(&extra, 1) > 0) reject("has trailing bytes after its data");
}

bool is_utf8(std::string_view text) {
  if (std::ranges::all_of(text, [](unsigned char byte) { return byte < 0x80; })) return true;
  try {
    return !nlohmann::ordered_json(text).dump().empty();
  } catch (const nlohmann::ordered_json::type_error&) {
    return false;
  }
}

}  // namespace spoolgrad::detail
