#pragma once

#include <spoolgrad/core/scalar_type.h>

#include <cstdint>
#include <type_traits>
#include "core/src/kernel_kind.h"

namespace spoolgrad::kernels {

/// Element i is `anchor + (i - anchor_place) * step`, worked out in T (int64_t or double) and
/// converted to `dtype`.
/// Operands: the result, `count` elements that lie `stride` apart.
template <class T>
struct Ramp {
  static constexpr auto kKind = detail::KernelKind::kPure;

  /// The value that lies `steps` places after the anchor.
  constexpr T value_after(T steps) const {
    // The result fits, but the product alone may not; unsigned arithmetic wraps and comes out
    // right.
    using Wrapping = std::conditional_t<std::is_integral_v<T>, uint64_t, T>;
    return static_cast<T>(anchor + static_cast<Wrapping>(steps) * step);
  }

  ScalarType dtype;
  int64_t count;
  int64_t stride;
  T step;
  T anchor;
  int64_t anchor_place;
};

}  // namespace spoolgrad::kernels
