#pragma once

#include <bit>
#include <concepts>
#include <cstdint>
#include <limits>

namespace spoolgrad {

/// An element of a float16 tensor: IEEE half precision, for storage. It converts to and from float.
struct Half {
  Half() = default;
  Half(float value);
  operator float() const;

  /// The bits.
  uint16_t x;
};

/// An element of a bfloat16 tensor: the upper half of a float, rounded to nearest even.
struct BFloat16 {
  BFloat16() = default;
  BFloat16(float value);
  operator float() const;

  /// The bits.
  uint16_t x;
};

namespace detail {

/// A format of one sign bit, an exponent, and kFractionBits.
template <class T, int kFractionBits>
struct SixteenBitLimits : std::numeric_limits<float> {
  static constexpr bool is_iec559 = std::same_as<T, Half>;
  static constexpr int digits = kFractionBits + 1;
  static constexpr int digits10 = kFractionBits * 3 / 10;
  static constexpr int max_digits10 = digits * 3 / 10 + 2;
  static constexpr int max_exponent = 1 << (14 - kFractionBits);
  static constexpr int min_exponent = 3 - max_exponent;
  static constexpr int max_exponent10 = max_exponent * 3 / 10;
  static constexpr int min_exponent10 = (min_exponent - 1) * 3 / 10;

  static constexpr T min() { return power_of_two(min_exponent - 1); }
  static constexpr T max() { return from_bits(infinity().x - 1); }
  static constexpr T lowest() { return from_bits(0x8000 | max().x); }
  static constexpr T epsilon() { return power_of_two(-kFractionBits); }
  static constexpr T round_error() { return power_of_two(-1); }
  static constexpr T denorm_min() { return from_bits(1); }
  static constexpr T infinity() { return power_of_two(max_exponent); }
  static constexpr T quiet_NaN() { return from_bits(0x7fff); }
  static constexpr T signaling_NaN() { return from_bits(infinity().x + 1); }

 private:
  static constexpr T from_bits(int bits) { return std::bit_cast<T>(static_cast<uint16_t>(bits)); }
  static constexpr T power_of_two(int exponent) {
    return from_bits((exponent + max_exponent - 1) << kFractionBits);
  }
};

}  // namespace detail
}  // namespace spoolgrad

// Without these, every limit would be 0.
template <>
struct std::numeric_limits<spoolgrad::Half>
    : spoolgrad::detail::SixteenBitLimits<spoolgrad::Half, 10> {};
template <>
struct std::numeric_limits<spoolgrad::BFloat16>
    : spoolgrad::detail::SixteenBitLimits<spoolgrad::BFloat16, 7> {};
