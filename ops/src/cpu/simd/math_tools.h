#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <limits>
#include <type_traits>
#include <utility>

#include "ops/src/cpu/simd/real_vec.h"

// What the vector forms of the elementary functions are built from. Each function shrinks its
// argument to a short interval by an exact identity, and evaluates a polynomial there.
namespace spoolgrad::cpu::simd_detail {

// A float is sign * 1.fraction * 2^(field - bias), stored as the bits [sign, field, fraction].
template <class T>
inline constexpr int kFractionBits = std::numeric_limits<T>::digits - 1;

template <class T>
inline constexpr int kBias = std::numeric_limits<T>::max_exponent - 1;

// From here to twice this, floats are 1 apart, and the fraction's bits count them as an integer.
template <class T>
inline constexpr T kUnitSpacing = BitsOf<T>{1} << kFractionBits<T>;

// Chooses between the float and the double version of a constant.
template <class T, class ForFloat, class ForDouble>
constexpr auto by_precision(ForFloat for_float, ForDouble for_double) {
  if constexpr (std::is_same_v<T, float>) {
    return for_float;
  } else {
    return for_double;
  }
}

// c[kFirst] + c[kFirst + 1] x + ..., taking the terms in pairs: Horner's rule in x^2 has half as
// many steps that must wait for each other.
template <size_t kFirst = 0, class T, class Coefficient, size_t kCount>
[[gnu::always_inline]] inline Vec<T> polynomial(Vec<T> x,
                                                const std::array<Coefficient, kCount>& c) {
  if constexpr (kFirst + 1 == kCount) {
    return c[kFirst];
  } else if constexpr (kFirst + 2 == kCount) {
    return fma(x, c[kFirst + 1], c[kFirst]);
  } else {
    return fma(x * x, polynomial<kFirst + 2>(x, c), fma(x, c[kFirst + 1], c[kFirst]));
  }
}

// The whole number nearest to a * b, if that is small: adding a large number rounds the rest away.
template <class T>
[[gnu::always_inline]] inline Vec<T> round_product(Vec<T> a, T b) {
  constexpr T kLarge = T{1.5} * kUnitSpacing<T>;
  return fma(a, b, kLarge) - kLarge;
}

// 2^n for a whole number n, if that is a normal float: writes n + bias into the exponent's field.
template <class T>
[[gnu::always_inline]] inline Vec<T> power_of_two(Vec<T> n) {
  return std::bit_cast<Vec<T>>(bits_of(n + (kUnitSpacing<T> + kBias<T>)) << kFractionBits<T>);
}

// x * 2^n for x near 1 and a whole number n, rounded properly to a denormal, zero or infinity.
template <class T>
[[gnu::always_inline]] inline Vec<T> ldexp(Vec<T> x, Vec<T> n) {
  if constexpr (packet::kHasLdexp) {
    return Vec<T>(packet::ldexp<T>(x.lanes(), n.lanes()));
  } else {
    const Vec<T> half = round_product(n, T{0.5});  // 2^n itself may be out of range.
    return x * power_of_two(half) * power_of_two(n - half);
  }
}

using HalfOfTheLanes = std::make_index_sequence<Vec<double>::kLanes>;
using TwoRegisters [[gnu::vector_size(2 * packet::kBytes)]] = double;

// The lanes of x from kFirst on, as many as fit a register of doubles.
template <size_t kFirst, size_t... kLane>
[[gnu::always_inline]] inline Vec<double> widen(Vec<float> x,
                                                std::index_sequence<kLane...> /*lanes*/) {
  const auto wide = __builtin_convertvector(x.lanes(), TwoRegisters);
  return Vec<double>(__builtin_shufflevector(wide, wide, (kFirst + kLane)...));
}

template <size_t... kLane>
[[gnu::always_inline]] inline Vec<float> narrow(Vec<double> low, Vec<double> high,
                                                std::index_sequence<kLane...> /*lanes*/) {
  using Half [[gnu::vector_size(packet::kBytes / 2)]] = float;
  return Vec<float>(__builtin_shufflevector(__builtin_convertvector(low.lanes(), Half),
                                            __builtin_convertvector(high.lanes(), Half), kLane...,
                                            (sizeof...(kLane) + kLane)...));
}

// kFunction(first, rest...) in double precision, rounded to T at the end.
template <auto kFunction, class T, class... Rest>
[[gnu::always_inline]] inline Vec<T> in_double(Vec<T> first, Rest... rest) {
  if constexpr (std::is_same_v<T, double>) {
    return kFunction(first, rest...);
  } else {
    constexpr HalfOfTheLanes kHalf;
    const Vec<double> low = kFunction(widen<0>(first, kHalf), widen<0>(rest, kHalf)...);
    const Vec<double> high =
        kFunction(widen<kHalf.size()>(first, kHalf), widen<kHalf.size()>(rest, kHalf)...);
    return narrow(low, high, kHalf);
  }
}

}  // namespace spoolgrad::cpu::simd_detail
