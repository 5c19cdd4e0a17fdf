#pragma once

#include <functional>

#include "ops/src/cpu/every_other.h"

namespace spoolgrad::cpu {

/// Combines neighbouring lanes of kCount vectors until one vector is left. Of as many vectors as
/// lanes, that gives the sum of each, for far less work than a horizontal_sum of each.
template <int kCount, class T, class Combine = std::plus<>>
[[gnu::always_inline]] inline Vec<T> fold_each(const Vec<T>* vectors, Combine combine = {}) {
  if constexpr (kCount == 1) {
    return *vectors;
  } else {
    const Vec<T> low = fold_each<kCount / 2>(vectors, combine);
    const Vec<T> high = fold_each<kCount / 2>(vectors + kCount / 2, combine);
    return combine(every_other<0>(low, high), every_other<1>(low, high));
  }
}

}  // namespace spoolgrad::cpu
