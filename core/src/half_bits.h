#pragma once

#include <spoolgrad/core/half.h>

#include <bit>
#include <cstdint>

// The half dtypes, bit by bit. These functions are constexpr so that CUDA kernels may call them.

namespace spoolgrad::detail {
namespace half_bits {

// A half has 1 sign, 5 exponent and 10 fraction bits; a float has 1, 8 and 23.
inline constexpr uint32_t kSign = 0x8000;
inline constexpr uint32_t kInfinity = 0x7C00;
inline constexpr uint32_t kFloatSign = 0x80000000;
inline constexpr uint32_t kFloatInfinity = 0x7F800000;
inline constexpr uint32_t kFloatNan = 0x7FC00000;
inline constexpr uint32_t kRebias = (127 - 15) << 23;

/// Drops the low bits, rounding to nearest with ties to even. A carry runs on into the exponent.
constexpr uint32_t round_off(uint32_t bits, int dropped) {
  const uint32_t half = 1U << (dropped - 1);
  return (bits + half - 1 + ((bits >> dropped) & 1U)) >> dropped;
}

constexpr uint32_t narrow_magnitude(uint32_t bits) {
  const auto magnitude = std::bit_cast<float>(bits);
  if (bits > kFloatInfinity) return 0x7E00;
  if (magnitude >= 65520.0F) return kInfinity;
  if (magnitude >= 0x1p-14F) return round_off(bits - kRebias, 13);
  // Floats just above 0.5 are as far apart as denormal halves, so the addition does the rounding.
  return std::bit_cast<uint32_t>(magnitude + 0.5F) - std::bit_cast<uint32_t>(0.5F);
}

constexpr uint32_t widen_magnitude(uint32_t bits) {
  if (bits >= kInfinity) return bits == kInfinity ? kFloatInfinity : kFloatNan;
  if (bits < 0x0400) return std::bit_cast<uint32_t>(static_cast<float>(bits) * 0x1p-24F);
  return (bits << 13) + kRebias;
}

}  // namespace half_bits

constexpr float to_float(Half value) {
  using namespace half_bits;
  return std::bit_cast<float>(widen_magnitude(value.x & ~kSign) | (value.x & kSign) << 16);
}

constexpr float to_float(BFloat16 value) { return std::bit_cast<float>(uint32_t{value.x} << 16); }

constexpr Half to_half(float value) {
  using namespace half_bits;
  const auto bits = std::bit_cast<uint32_t>(value);
  Half result{};
  result.x = static_cast<uint16_t>(narrow_magnitude(bits & ~kFloatSign) | (bits >> 16 & kSign));
  return result;
}

constexpr BFloat16 to_bfloat16(float value) {
  using namespace half_bits;
  const auto bits = std::bit_cast<uint32_t>(value);
  BFloat16 result{};
  result.x = static_cast<uint16_t>((bits & ~kFloatSign) > kFloatInfinity ? kFloatNan >> 16
                                                                         : round_off(bits, 16));
  return result;
}

}  // namespace spoolgrad::detail
