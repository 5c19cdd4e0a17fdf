// What lets code that was written for any `scalar_t` compute with Half and BFloat16.
#pragma once

#include <spoolgrad/core/half.h>

#include <concepts>
#include <ostream>

namespace spoolgrad {
namespace detail {

template <class T>
concept SixteenBit = std::same_as<T, Half> || std::same_as<T, BFloat16>;

}  // namespace detail

/// Each computes in float, and rounds the result.
template <detail::SixteenBit T>
T& operator+=(T& a, float b) {
  return a = float{a} + b;
}
template <detail::SixteenBit T>
T& operator-=(T& a, float b) {
  return a = float{a} - b;
}
template <detail::SixteenBit T>
T& operator*=(T& a, float b) {
  return a = float{a} * b;
}
template <detail::SixteenBit T>
T& operator/=(T& a, float b) {
  return a = float{a} / b;
}

/// Prints it as a float.
template <detail::SixteenBit T>
std::ostream& operator<<(std::ostream& out, T value) {
  return out << float{value};
}

}  // namespace spoolgrad
