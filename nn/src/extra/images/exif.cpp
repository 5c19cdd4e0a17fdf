#include "nn/src/extra/images/checked_image.h"

// EXIF data is a small TIFF file: "II" or "MM" for the byte order, the number 42, and the offset of
// a directory. That is a count and then entries of 12 bytes: tag, type, count and value.

namespace spoolgrad::detail {

int exif_orientation(std::string_view exif) {
  constexpr uint32_t kOrientationTag = 0x112;
  constexpr uint32_t kLongType = 4;
  const bool is_little_endian = exif.starts_with("II");
  if (!is_little_endian && !exif.starts_with("MM")) return 1;
  const auto number_at = [&](uint64_t start, uint64_t bytes) {
    uint32_t value = 0;
    if (start + bytes > exif.size()) return value;
    for (uint64_t i = 0; i < bytes; ++i) {
      value =
          value << 8 | static_cast<uint8_t>(exif[start + (is_little_endian ? bytes - 1 - i : i)]);
    }
    return value;
  };

  const uint64_t directory = number_at(4, 4);
  for (uint64_t i = 0; i < number_at(directory, 2); ++i) {
    const uint64_t entry = directory + 2 + 12 * i;
    if (number_at(entry, 2) != kOrientationTag) continue;
    const uint32_t value = number_at(entry + 8, number_at(entry + 2, 2) == kLongType ? 4 : 2);
    if (1 <= value && value <= 8) return static_cast<int>(value);
  }
  return 1;
}

}  // namespace spoolgrad::detail
