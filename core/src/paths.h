#pragma once

#include <spoolgrad/core/error.h>

#include <filesystem>
#include <string>
#include <string_view>

// The library's paths are UTF-8. On Windows, a std::filesystem::path may take a plain string to be
// in the user's code page, so these two convert instead.

namespace spoolgrad::detail {

inline std::filesystem::path to_path(std::string_view utf8) try {
  return std::u8string(utf8.begin(), utf8.end());
} catch (const std::system_error&) {
  fail("the path '", utf8,
       "' is not UTF-8; for that in argv, give the program a manifest that sets ",
       "activeCodePage to UTF-8");
}

inline std::string to_utf8(const std::filesystem::path& path) {
  const std::u8string text = path.u8string();
  return {text.begin(), text.end()};
}

}  // namespace spoolgrad::detail
