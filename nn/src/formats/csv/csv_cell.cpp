// What one cell holds.

#include "nn/src/formats/csv/csv_cell.h"

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <clocale>
#include <cmath>
#include <cstdlib>
#include <initializer_list>

#if defined(__APPLE__)
#include <xlocale.h>
#endif

#include "nn/src/formats/byte_stream.h"

namespace spoolgrad::detail::csv {
namespace {

constexpr std::string_view kMinusSign = "\u2212";
constexpr std::string_view kPlaceholders[] = {"na",   "n/a",  "n.a.", "#n/a", "<na>", "nan",
                                              "-nan", "null", "none", "\\n",  "?",    "-",
                                              "--",   "–",    "—",    ".",    ".."};

bool is_digit(char c) { return c >= '0' && c <= '9'; }

/// Removes whichever of `prefixes` starts `text`, and says whether one did.
bool take(std::string_view& text, std::initializer_list<std::string_view> prefixes) {
  for (const std::string_view prefix : prefixes) {
    if (text.empty() || text[0] != prefix[0] || !text.starts_with(prefix)) continue;
    text.remove_prefix(prefix.size());
    return true;
  }
  return false;
}

size_t take_digits(std::string_view& text) {
  const size_t count = std::ranges::find_if_not(text, is_digit) - text.begin();
  text.remove_prefix(count);
  return count;
}

/// Whether `text` is a number with this decimal mark.
bool is_numeral(std::string_view text, char decimal) {
  take(text, {"-", "+", kMinusSign});
  const bool may_group = !text.starts_with('0');
  size_t digits = take_digits(text);
  if (may_group && digits >= 1 && digits <= 3 && !text.empty() && text[0] != decimal) {
    // All groups have one mark, so the point of "1 234.567" is a decimal one.
    const std::string_view groups = text;
    take(text, {decimal == '.' ? "," : ".", " ", "'", "\u2019", "\u00a0", "\u202f"});
    const std::string_view mark = groups.substr(0, groups.size() - text.size());
    for (bool more = !mark.empty(); more; more = take(text, {mark})) {
      // Nobody groups the digits before an exponent.
      if (take_digits(text) != 3 || take(text, {"e", "E"})) return false;
    }
  }
  if (take(text, {{&decimal, 1}})) digits += take_digits(text);
  if (digits == 0 || !take(text, {"e", "E"})) return digits > 0 && text.empty();
  take(text, {"+", "-"});
  return take_digits(text) > 0 && text.empty();
}

/// Whether `text` is a number but for a currency sign, a percent sign or an accountant's minus.
bool is_amount(std::string_view text) {
  constexpr std::string_view kBytesOfSigns = "$€£¥₹%()- \u00a0";
  text.remove_prefix(std::min(text.find_first_not_of(kBytesOfSigns), text.size()));
  text = text.substr(0, text.find_last_not_of(kBytesOfSigns) + 1);
  return is_numeral(text, '.') || is_numeral(text, ',');
}

}  // namespace

Kind kind_of(std::string_view text, const data::CsvOptions& options) {
  const auto& missing = options.missing();
  if (text.empty() || (missing && std::ranges::count(*missing, text) > 0)) return kMissing;
  if (is_numeral(text, '.')) {
    if (std::ranges::none_of(text, [](char c) { return c == '.' || c == ','; })) return kWhole;
    return is_numeral(text, ',') ? kWithEither : kWithPoint;
  }
  if (is_numeral(text, ',')) return kWithComma;
  if (is_amount(text)) return kAmount;
  const std::string lower = lower_case(text);
  std::string_view word = lower;
  if (!missing && std::ranges::count(kPlaceholders, word) > 0) return kPlaceholder;
  take(word, {"-", "+", kMinusSign});
  return word == "inf" || word == "infinity" ? kWhole : kText;
}

std::string in_c_notation(std::string_view number, char decimal) {
  std::string plain = take(number, {kMinusSign}) ? "-" : "";
  for (const char c : number) {
    if (c == decimal) plain += '.';
    if (is_digit(c) || c == '-' || (c >= 'A' && c <= 'z')) plain += c;
  }
  return plain;
}

std::optional<double> to_double(std::string_view text) {
#if defined(__cpp_lib_to_chars)
  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  const bool is_read = error == std::errc() && end == text.data() + text.size();
  return is_read ? std::optional(value) : std::nullopt;
#else  // libc++'s from_chars long read no floats
  static const locale_t classic = newlocale(LC_ALL_MASK, "C", nullptr);
  const std::string terminated(text);
  char* end = nullptr;
  errno = 0;
  const double value = strtod_l(terminated.c_str(), &end, classic);
  if (errno == ERANGE && (value == 0 || std::isinf(value))) return std::nullopt;
  return !text.empty() && *end == '\0' ? std::optional(value) : std::nullopt;
#endif
}

}  // namespace spoolgrad::detail::csv
