#pragma once

#include <spoolgrad/nn/data/csv.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace spoolgrad::detail::csv {

/// What a cell holds. Numbers differ in what they show of the decimal mark.
enum Kind : uint8_t {
  kMissing,
  kPlaceholder,  // "NA" or "-": missing among numbers, but a label among texts
  kText,
  kAmount,      // "$5" or "12%"
  kWhole,       // "12" or "1 234"
  kWithPoint,   // "1.5" or "1,234.5"
  kWithComma,   // "1,5" or "1.234,5"
  kWithEither,  // "1,234" or "1.234", which could have decimals or thousands
};

Kind kind_of(std::string_view text, const data::CsvOptions& options);
inline bool is_number(Kind kind) { return kind >= kWhole; }

/// A number with the mark `decimal`, spelled as in C: "−1.234,5" gives "-1234.5".
std::string in_c_notation(std::string_view number, char decimal);

/// The value of `text`, if all of it is a number in C's notation and in double's range.
std::optional<double> to_double(std::string_view text);

}  // namespace spoolgrad::detail::csv
