#pragma once

#include <spoolgrad/nn/data/csv.h>

#include <cstdint>
#include <optional>
#include <string_view>

namespace spoolgrad::detail::csv {

/// What a cell holds. Numbers differ in what they show of the decimal mark.
enum class Kind : uint8_t {
  kMissing,
  /// "-" or "None": missing among numbers, but a label among texts.
  kPlaceholder,
  kText,
  /// "$5" or "12%".
  kAmount,
  /// "12" or "1 234": the same with either mark.
  kWhole,
  /// "1.5" or "1,234.5".
  kWithPoint,
  /// "1,5" or "1.234,5".
  kWithComma,
  /// "1,234" or "1.234": one number with one mark, and another with the other.
  kWithEither,
};

inline bool is_number(Kind kind) { return kind >= Kind::kWhole; }

Kind kind_of(std::string_view text, const data::CsvOptions& options);

/// Whether `text` is "Total" or the like.
bool names_a_total(std::string_view text);

/// The float32 nearest to `text`, which is a number with the mark `decimal`. There is none if it
/// would round to infinity, or to zero without being zero.
std::optional<float> to_float(std::string_view text, char decimal);

}  // namespace spoolgrad::detail::csv
