#include "nn/src/formats/tensorboard_record.h"

#include <array>
#include <bit>
#include <protozero/pbf_writer.hpp>

#include "nn/src/formats/little_endian.h"

namespace spoolgrad::detail {
namespace {

// The numbers of the fields that we write, from TensorBoard's event.proto and summary.proto.
constexpr protozero::pbf_tag_type kEventTime = 1, kEventStep = 2, kEventFileVersion = 3,
                                  kEventSummary = 5;
constexpr protozero::pbf_tag_type kSummaryValue = 1;
constexpr protozero::pbf_tag_type kValueTag = 1, kValueFloat = 2;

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

std::string framed(const std::string& event) {
  const std::string length = little_endian<uint64_t>(event.size());
  return length + little_endian(masked_crc(length)) + event + little_endian(masked_crc(event));
}

}  // namespace

std::string version_record(double time) {
  std::string bytes;
  protozero::pbf_writer event(bytes);
  event.add_double(kEventTime, time);
  event.add_string(kEventFileVersion, "brain.Event:2");
  return framed(bytes);
}

std::string scalar_record(double time, int64_t step, std::string_view tag, float value) {
  std::string bytes;
  protozero::pbf_writer event(bytes);
  event.add_double(kEventTime, time);
  event.add_int64(kEventStep, step);
  {  // A nested message gets its length when its writer is destroyed.
    protozero::pbf_writer summary(event, kEventSummary);
    protozero::pbf_writer point(summary, kSummaryValue);
    point.add_string(kValueTag, tag.data(), tag.size());
    point.add_float(kValueFloat, value);
  }
  return framed(bytes);
}

}  // namespace spoolgrad::detail
