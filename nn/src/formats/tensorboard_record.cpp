#include "nn/src/formats/tensorboard_record.h"

#include <array>
#include <bit>

namespace spoolgrad::detail {
namespace {

/// The protobuf key of each field that we write: 8 times its number, plus its wire type.
enum EventKey : uint8_t {
  kEventTime = 0x09,
  kEventStep = 0x10,
  kEventFileVersion = 0x1a,
  kEventSummary = 0x2a,
  kSummaryValue = 0x0a,
  kValueTag = 0x0a,
  kValueFloat = 0x15,
};

/// CRC-32C, which zlib lacks: the remainder of each byte.
constexpr std::array<uint32_t, 256> kCastagnoliTable = [] {
  std::array<uint32_t, 256> table{};
  for (uint32_t byte = 0; byte < table.size(); ++byte) {
    uint32_t crc = byte;
    for (int bit = 0; bit < 8; ++bit) crc = (crc >> 1) ^ ((crc & 1) != 0 ? 0x82f63b78 : 0);
    table[byte] = crc;
  }
  return table;
}();

uint32_t masked_crc(std::string_view bytes) {
  uint32_t crc = ~uint32_t{0};
  for (const char byte : bytes) crc = (crc >> 8) ^ kCastagnoliTable[(crc ^ byte) & 0xff];
  return std::rotr(~crc, 15) + 0xa282ead8;
}

/// The bytes of a number, which are little-endian here as in the format.
template <class Number>
std::string fixed_width(Number number) {
  return {reinterpret_cast<const char*>(&number), sizeof(number)};
}

/// Seven bits to a byte, lowest first. The top bit says that more follow.
std::string varint(uint64_t number) {
  std::string bytes;
  for (; number >= 0x80; number >>= 7) bytes += static_cast<char>(number | 0x80);
  return bytes += static_cast<char>(number);
}

std::string keyed(EventKey key, std::string_view value) {
  return std::string(1, static_cast<char>(key)).append(value);
}

/// A field that holds text or another message.
std::string delimited(EventKey key, std::string_view content) {
  return keyed(key, varint(content.size()).append(content));
}

std::string framed_event(double time, const std::string& fields) {
  const std::string event = keyed(kEventTime, fixed_width(time)) + fields;
  const std::string length = fixed_width(uint64_t{event.size()});
  return length + fixed_width(masked_crc(length)) + event + fixed_width(masked_crc(event));
}

}  // namespace

std::string version_record(double time) {
  return framed_event(time, delimited(kEventFileVersion, "brain.Event:2"));
}

std::string scalar_record(double time, int64_t step, std::string_view tag, float value) {
  const std::string point = delimited(kValueTag, tag) + keyed(kValueFloat, fixed_width(value));
  return framed_event(time, keyed(kEventStep, varint(static_cast<uint64_t>(step))) +
                                delimited(kEventSummary, delimited(kSummaryValue, point)));
}

}  // namespace spoolgrad::detail
