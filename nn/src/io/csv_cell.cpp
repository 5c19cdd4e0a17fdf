#include "nn/src/io/csv_cell.h"

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <clocale>
#include <cmath>
#include <cstdlib>
#include <initializer_list>
#include <string>

#if defined(__APPLE__)
#include <xlocale.h>
#endif

#include "nn/src/io/csv_rows.h"

namespace spoolgrad::detail::csv {
namespace {

using Words = std::initializer_list<std::string_view>;

constexpr std::string_view kMinusSign = "\u2212";

bool is_digit(char c) { return c >= '0' && c <= '9'; }

/// Whether `text`, in any case, is one of the lower-case `words`.
bool is_one_of(std::string_view text, Words words) {
  const auto lower = [](char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c + 32) : c; };
  return std::ranges::any_of(
      words, [&](std::string_view word) { return std::ranges::equal(text, word, {}, lower); });
}

/// Removes whichever of `prefixes` starts `text`, and says whether one did.
bool take(std::string_view& text, Words prefixes) {
  for (const std::string_view prefix : prefixes) {
    if (!text.starts_with(prefix)) continue;
    text.remove_prefix(prefix.size());
    return true;
  }
  return false;
}

size_t take_digits(std::string_view& text) {
  size_t count = 0;
  while (count < text.size() && is_digit(text[count])) ++count;
  text.remove_prefix(count);
  return count;
}

/// Whether `text`, whose sign is gone, is a number with this decimal mark.
bool is_numeral(std::string_view text, char decimal) {
  const bool starts_with_zero = text.starts_with('0');
  size_t digits = take_digits(text);
  if (digits >= 1 && digits <= 3 && !starts_with_zero && !text.empty() && text[0] != decimal) {
    // All groups have one mark, so the point of "1 234.567" is a decimal one.
    const std::string_view groups = text;
    take(text, {decimal == '.' ? "," : ".", " ", "'", "\u2019", "\u00a0", "\u202f"});
    const std::string_view mark = groups.substr(0, groups.size() - text.size());
    for (bool more = !mark.empty(); more; more = take(text, {mark})) {
      if (take_digits(text) != 3) return false;
    }
  }
  if (text.starts_with(decimal)) {
    text.remove_prefix(1);
    digits += take_digits(text);
  }
  if (digits == 0 || text.empty()) return digits > 0;
  if (!take(text, {"e", "E"})) return false;
  take(text, {"+", "-"});
  return take_digits(text) > 0 && text.empty();
}

/// A short cut for the bulk of most files, such as "-12" and "3.5". All else is kText here.
Kind kind_of_plain_number(std::string_view text) {
  if (text.starts_with('-')) text.remove_prefix(1);
  if (take_digits(text) == 0) return Kind::kText;
  if (text.empty()) return Kind::kWhole;
  const char mark = text[0];
  text.remove_prefix(1);
  if (take_digits(text) == 3 || !text.empty()) return Kind::kText;
  return mark == '.' ? Kind::kWithPoint : mark == ',' ? Kind::kWithComma : Kind::kText;
}

Kind kind_of_number(std::string_view text) {
  if (text.empty()) return Kind::kText;
  if (!is_digit(text[0])) {
    take(text, {"-", "+", kMinusSign});
    if (!text.empty() && !is_digit(text[0]) && is_one_of(text, {"inf", "infinity"})) {
      return Kind::kWhole;
    }
  }
  const bool with_point = is_numeral(text, '.');
  if (std::ranges::none_of(text, [](char c) { return c == '.' || c == ','; })) {
    return with_point ? Kind::kWhole : Kind::kText;
  }
  if (!is_numeral(text, ',')) return with_point ? Kind::kWithPoint : Kind::kText;
  if (!with_point) return Kind::kWithComma;
  // Nobody groups the digits before an exponent.
  if (text.find_first_of("eE") == text.npos) return Kind::kWithEither;
  return text.find('.') != text.npos ? Kind::kWithPoint : Kind::kWithComma;
}

/// Whether `text` is a number but for a currency, a percent sign, or an accountant's minus.
bool is_amount(std::string_view text) {
  const Words signs = {"$", "€", "£", "¥", "₹", "%", "(", ")", "-"};
  while (take(text, signs)) text = trimmed(text);
  const size_t end = text.find_last_of("0123456789") + 1;
  std::string_view rest = trimmed(text.substr(end));
  while (take(rest, signs)) rest = trimmed(rest);
  return rest.empty() && is_number(kind_of_number(text.substr(0, end)));
}

#if defined(__cpp_lib_to_chars)

/// The float that is all of `text`, if it is in range.
std::optional<float> parse_float(std::string_view text) {
  float value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  const bool is_read = error == std::errc() && end == text.data() + text.size();
  return is_read ? std::optional(value) : std::nullopt;
}

#else

/// The same for libc++, whose from_chars long read no floats.
std::optional<float> parse_float(std::string_view text) {
  static const locale_t classic = newlocale(LC_ALL_MASK, "C", nullptr);
  const std::string terminated(text);
  char* end = nullptr;
  errno = 0;
  const float value = strtof_l(terminated.c_str(), &end, classic);
  if (errno == ERANGE && (value == 0 || std::isinf(value))) return std::nullopt;
  const bool is_read = !text.empty() && end == terminated.c_str() + text.size();
  return is_read ? std::optional(value) : std::nullopt;
}

#endif

}  // namespace

Kind kind_of(std::string_view text, const data::CsvOptions& options) {
  const auto& missing = options.missing();
  if (text.empty() || (missing && std::ranges::find(*missing, text) != missing->end())) {
    return Kind::kMissing;
  }
  if (const Kind kind = kind_of_plain_number(text); is_number(kind)) return kind;
  if (const Kind kind = kind_of_number(text); is_number(kind)) return kind;
  if (!missing) {
    // "Na" and "Nan" are an element and a name.
    if (text != "Na" && text != "Nan" &&
        is_one_of(text, {"na", "n/a", "#n/a", "<na>", "nan", "-nan", "null", "\\n", "?"})) {
      return Kind::kMissing;
    }
    if (is_one_of(text, {"none", "n.a.", "-", "--", "–", "—", ".", ".."})) {
      return Kind::kPlaceholder;
    }
  }
  return is_amount(text) ? Kind::kAmount : Kind::kText;
}

bool names_a_total(std::string_view text) {
  return is_one_of(text, {"total", "total:", "totals", "grand total", "sum"});
}

std::optional<float> to_float(std::string_view text, char decimal) {
  if (decimal == '.') {
    if (const std::optional<float> value = parse_float(text)) return value;
  }
  std::string plain = take(text, {kMinusSign}) ? "-" : "";
  for (const char c : text) {
    if (c == decimal) plain += '.';
    if (is_digit(c) || c == '-' || (c >= 'A' && c <= 'z')) plain += c;
  }
  return parse_float(plain);
}

}  // namespace spoolgrad::detail::csv
