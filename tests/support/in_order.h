#pragma once

#include <gmock/gmock.h>

#include <string>
#include <vector>

namespace spoolgrad::test {

/// Matches text that has these pieces one after another. On Windows, GoogleTest's regular
/// expressions cannot span lines.
inline auto has_in_order(const std::vector<std::string>& pieces) {
  return ::testing::Truly([pieces](const std::string& text) {
    size_t place = 0;
    for (const std::string& piece : pieces) {
      place = text.find(piece, place);
      if (place == std::string::npos) return false;
      place += piece.size();
    }
    return true;
  });
}

}  // namespace spoolgrad::test
