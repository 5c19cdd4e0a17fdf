#pragma once

#include <spoolgrad/core/error.h>

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace spoolgrad::detail::csv {

/// Where the bytes came from. Its errors name that.
struct Source {
  /// What a message starts with, such as "read_csv: 'wine.csv'".
  std::string name;

  template <class... Pieces>
  [[noreturn]] void reject(const Pieces&... pieces) const {
    fail(name, " ", pieces...);
  }
  /// `column` counts from 0 here, and from 1 in the message.
  template <class... Pieces>
  [[noreturn]] void reject_at(int64_t line, size_t column, const Pieces&... pieces) const {
    fail(name, ", line ", line, ", column ", column + 1, ": ", pieces...);
  }
};

/// `bytes` in UTF-8, UTF-16 or Windows-1252, as UTF-8 with no byte order mark and with "\n" for
/// every kind of line end. Throws if they are not text.
std::string decode(std::string_view bytes, const Source& source);

}  // namespace spoolgrad::detail::csv
