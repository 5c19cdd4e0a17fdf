#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace spoolgrad::detail {

struct Decoded {
  /// In UTF-8.
  std::string text;
  /// False if it stops at an invalid byte.
  bool is_whole = false;
};

/// Nothing if iconv does not know the encoding.
std::optional<Decoded> decode(std::string_view bytes, const std::string& encoding);

}  // namespace spoolgrad::detail
