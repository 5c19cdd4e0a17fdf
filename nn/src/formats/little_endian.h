#pragma once

#include <bit>
#include <concepts>
#include <string>

namespace spoolgrad::detail {

/// The bytes of the numbers, one after another. Each is as wide as its type.
template <std::integral... Numbers>
std::string little_endian(Numbers... numbers) {
  static_assert(std::endian::native == std::endian::little);
  std::string bytes;
  (bytes.append(reinterpret_cast<const char*>(&numbers), sizeof(numbers)), ...);
  return bytes;
}

}  // namespace spoolgrad::detail
