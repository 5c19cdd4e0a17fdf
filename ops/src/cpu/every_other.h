#pragma once

#include <cstddef>
#include <utility>

#include "ops/src/cpu/simd/vec.h"

namespace spoolgrad::cpu {

/// The lanes kFirst, kFirst + 2 and so on of `low` followed by `high`: a load with a stride of 2.
template <int kFirst, class T>
[[gnu::always_inline]] inline Vec<T> every_other(Vec<T> low, Vec<T> high) {
  return [&]<size_t... kLane>(std::index_sequence<kLane...>) {
    return Vec<T>(__builtin_shufflevector(low.lanes(), high.lanes(), (kFirst + 2 * kLane)...));
  }
  (std::make_index_sequence<Vec<T>::kLanes>());
}

/// The reverse: half kHalf of the lanes of `even` and `odd` in turn.
template <int kHalf, class T>
[[gnu::always_inline]] inline Vec<T> interleave(Vec<T> even, Vec<T> odd) {
  constexpr size_t kCount = Vec<T>::kLanes;
  return [&]<size_t... kLane>(std::index_sequence<kLane...>) {
    return Vec<T>(__builtin_shufflevector(even.lanes(), odd.lanes(),
                                          (kLane % 2 * kCount + (kHalf * kCount + kLane) / 2)...));
  }
  (std::make_index_sequence<kCount>());
}

/// A store with a stride of 2. It reads the elements in between and writes them back.
template <class T>
[[gnu::always_inline]] inline void store_every_other(Vec<T> x, T* to) {
  constexpr size_t kCount = Vec<T>::kLanes;
  // The second vector starts one element early, so that it ends with the last lane.
  T* const second = to + kCount - 1;
  [&]<size_t... kLane>(std::index_sequence<kLane...>) {
    const Vec<T> low(__builtin_shufflevector(x.lanes(), Vec<T>::load(to).lanes(),
                                             (kLane % 2 == 0 ? kLane / 2 : kCount + kLane)...));
    const Vec<T> high(
        __builtin_shufflevector(x.lanes(), Vec<T>::load(second).lanes(),
                                (kLane % 2 == 1 ? (kCount + kLane) / 2 : kCount + kLane)...));
    low.store(to);
    high.store(second);
  }
  (std::make_index_sequence<kCount>());
}

}  // namespace spoolgrad::cpu
