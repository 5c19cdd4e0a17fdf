#pragma once

#include <cstdint>

#include "ops/src/cpu/simd/real_vec.h"

namespace spoolgrad::cpu {

// One register's worth of elements: the first `count` lanes, `offset` elements into each operand.
template <class T>
struct Chunk {
  using V = Vec<T>;

  [[gnu::always_inline]] V load(const T* operand, T padding = 0) const {
    if (count == V::kLanes) return V::load(operand + offset);
    return V::load_partial(operand + offset, count, padding);
  }
  [[gnu::always_inline]] void store(T* operand, V value) const {
    if (count == V::kLanes) return value.store(operand + offset);
    value.store_partial(operand + offset, count);
  }

  int64_t offset;
  int64_t count;
};

// Calls `body(chunk)` for the `length` elements from `start`.
template <class T, class Body>
[[gnu::always_inline]] inline void for_chunks(int64_t start, int64_t length, const Body& body) {
  constexpr int64_t kLanes = Vec<T>::kLanes;
  const int64_t end = start + length;
  for (; start + kLanes <= end; start += kLanes) body(Chunk<T>{start, kLanes});
  if (start < end) body(Chunk<T>{start, end - start});
}

}  // namespace spoolgrad::cpu
