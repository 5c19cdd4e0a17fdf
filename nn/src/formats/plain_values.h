#pragma once

#include <string_view>

// An archive holds only tensors. A plain value is kept as one, with a mark after its key.

namespace spoolgrad::detail {

/// One bool, int64 or float64.
inline constexpr const char* kNumberMark = ".<number>";
/// A list of int64 or float64.
inline constexpr const char* kNumbersMark = ".<numbers>";
/// The bytes of a text.
inline constexpr const char* kTextMark = ".<text>";
/// A nested archive that holds nothing.
inline constexpr const char* kEmptyArchiveMark = ".<empty>";

/// Whether `key` ends in `mark`, or is all that is left of it inside a nested archive.
inline bool has_mark(std::string_view key, std::string_view mark) {
  return key.ends_with(mark) || key == mark.substr(1);
}

inline bool is_plain_value(std::string_view key) {
  return has_mark(key, kNumberMark) || has_mark(key, kNumbersMark) || has_mark(key, kTextMark) ||
         has_mark(key, kEmptyArchiveMark);
}

}  // namespace spoolgrad::detail
