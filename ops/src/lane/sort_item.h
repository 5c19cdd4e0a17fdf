#pragma once

#include <cmath>
#include <concepts>
#include <cstdint>
#include <cstring>
#include <type_traits>

#include "ops/src/lane/host_device.h"

// What both back ends sort in place of the numbers themselves.

namespace spoolgrad::kernels {

/// The position breaks ties, so any algorithm gives the one stable order.
struct alignas(16) SortItem {
  SPOOLGRAD_HOST_DEVICE friend bool operator<(SortItem a, SortItem b) {
    return a.key != b.key ? a.key < b.key : a.position < b.position;
  }

  uint64_t key;
  int64_t position;
};

/// An unsigned integer, as wide as the number, that sorts as the number should. For a float it is
/// the bits, converted from sign and magnitude. NaN is the largest, and the two zeros are equal.
template <class T>
SPOOLGRAD_HOST_DEVICE auto sort_key(T value, bool descending) {
  using Key = std::conditional_t<sizeof(T) == 4, uint32_t, uint64_t>;
  constexpr Key kLast = ~Key{0};
  constexpr Key kZero = kLast / 2 + 1;
  Key key = kLast;
  if constexpr (std::integral<T>) {
    key = kZero + static_cast<Key>(value);
  } else if (!std::isnan(value)) {
    Key bits = 0;
    memcpy(&bits, &value, sizeof(bits));
    key = bits >= kZero ? kZero - (bits - kZero) : kZero + bits;
  }
  return descending ? static_cast<Key>(~key) : key;
}

}  // namespace spoolgrad::kernels
