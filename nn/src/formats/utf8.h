#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace spoolgrad::detail {

inline bool is_continuation(char byte) { return (byte & 0xc0) == 0x80; }

/// The bytes of the character beyond ASCII that `text` starts with, or 0 if it is not UTF-8.
inline size_t utf8_length(std::string_view text) {
  const auto first = static_cast<uint8_t>(text[0]);
  const size_t length = first >= 0xf0 ? 4 : first >= 0xe0 ? 3 : 2;
  if (first < 0xc2 || first > 0xf4 || text.size() < length) return 0;
  if (!std::all_of(text.begin() + 1, text.begin() + length, is_continuation)) return 0;
  // The second byte tells overlong forms, surrogates, and what is beyond Unicode.
  const auto second = static_cast<uint8_t>(text[1]);
  const uint8_t least = first == 0xe0 ? 0xa0 : first == 0xf0 ? 0x90 : 0x80;
  const uint8_t most = first == 0xed ? 0x9f : first == 0xf4 ? 0x8f : 0xbf;
  return second >= least && second <= most ? length : 0;
}

inline bool is_well_formed_utf8(std::string_view text) {
  while (!text.empty()) {
    const size_t length = static_cast<uint8_t>(text[0]) < 0x80 ? 1 : utf8_length(text);
    if (length == 0) return false;
    text.remove_prefix(length);
  }
  return true;
}

}  // namespace spoolgrad::detail
