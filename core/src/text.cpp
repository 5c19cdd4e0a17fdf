#include "core/src/text.h"

namespace spoolgrad::detail {

std::string excerpt(std::string_view text) {
  constexpr size_t kLongest = 200;
  std::string shown = "'";
  for (const unsigned char byte : text.substr(0, kLongest)) {
    shown += byte < ' ' || byte == 0x7f ? '?' : static_cast<char>(byte);
  }
  return shown + (text.size() > kLongest ? "...'" : "'");
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return lower;
}

}  // namespace spoolgrad::detail
