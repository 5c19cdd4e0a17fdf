#pragma once

#include <spoolgrad/core/print.h>
#include <spoolgrad/core/scalar.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstdint>
#include <limits>
#include <string>
#include <vector>

namespace spoolgrad::detail {

/// One notation and one width for a set of numbers, so that they line up in columns. The numbers
/// are all bool, all integer or all floating.
class NumberFormat {
 public:
  NumberFormat(const std::vector<Scalar>& numbers, const PrintOptions& options)
      : notation_(choose_notation(numbers, options)), precision_(options.precision) {
    for (const Scalar& number : numbers) {
      if (number.isFloatingPoint() && !is_ordinary(number)) continue;
      width_ = std::max<int64_t>(width_, std::ssize(plain(number)));
    }
  }

  int64_t width() const { return width_; }
  std::string plain(const Scalar& number) const {
    if (number.isBoolean()) return number.toBool() ? "True" : "False";
    if (!number.isFloatingPoint()) return std::to_string(number.toLong());

    const double value = number.toDouble();
    if (std::isnan(value)) return "nan";
    if (std::isinf(value)) return value < 0 ? "-inf" : "inf";
    if (notation_ == kWhole) return digits_of(value, std::chars_format::fixed, 0) + '.';
    const auto format =
        notation_ == kFixed ? std::chars_format::fixed : std::chars_format::scientific;
    return digits_of(value, format, precision_);
  }

  /// The same, padded on the left to width().
  std::string padded(const Scalar& number) const {
    const std::string text = plain(number);
    return std::string(std::max<int64_t>(width_ - std::ssize(text), 0), ' ') + text;
  }

 private:
  /// Floating zeros, infinities and NaN affect neither the notation nor the width.
  static bool is_ordinary(const Scalar& number) {
    return number.isFloatingPoint() && std::isfinite(number.toDouble()) && !number.equal(0);
  }

  /// Unlike printf and streams, to_chars knows no locale.
  static std::string digits_of(double value, std::chars_format format, int precision) {
    std::string text(std::numeric_limits<double>::max_exponent10 + precision + 8, ' ');
    const char* end =
        std::to_chars(text.data(), text.data() + text.size(), value, format, precision).ptr;
    text.resize(end - text.data());
    return text;
  }

  enum Notation : uint8_t { kWhole, kFixed, kScientific };

  static Notation choose_notation(const std::vector<Scalar>& numbers, const PrintOptions& options) {
    double smallest = std::numeric_limits<double>::infinity();
    double largest = 0;
    bool all_whole = true;
    for (const Scalar& number : numbers) {
      if (!is_ordinary(number)) continue;
      const double magnitude = std::abs(number.toDouble());
      smallest = std::min(smallest, magnitude);
      largest = std::max(largest, magnitude);
      all_whole = all_whole && magnitude == std::ceil(magnitude);
    }
    if (largest == 0) return kWhole;
    const bool extreme = largest / smallest > 1e3 || largest > 1e8 || smallest < 1e-4;
    if (options.sci_mode.value_or(extreme)) return kScientific;
    return all_whole ? kWhole : kFixed;
  }

  Notation notation_;
  int precision_;
  int64_t width_ = 1;
};

}  // namespace spoolgrad::detail
