#pragma once

#include <algorithm>
#include <cmath>
#include <concepts>
#include <limits>
#include <vector>

#include "ops/src/lane/complex.h"

namespace spoolgrad::simd_testing {

// Equal values, where -0 differs from 0 and one NaN is as good as another.
template <class T>
bool identical(T a, T b) {
  if constexpr (kernels::ComplexNumber<T>) {
    return identical(a.re, b.re) && identical(a.im, b.im);
  } else {
    return (std::isnan(a) && std::isnan(b)) || (a == b && std::signbit(a) == std::signbit(b));
  }
}

// The spacing of T's values around `exact`.
template <class T, class Wide>
Wide unit_in_last_place(Wide exact) {
  const int exponent = std::ilogb(std::max<Wide>(std::abs(exact), std::numeric_limits<T>::min()));
  return std::ldexp(Wide{std::numeric_limits<T>::epsilon()}, exponent);
}

// The error in units in the last place. A wrong NaN, infinity, zero or sign is an infinite error.
template <class T, class Wide>
double ulp_error(T result, Wide exact) {
  const T rounded = static_cast<T>(exact);
  if (!std::isfinite(rounded) || !std::isfinite(result) || exact == 0 ||
      std::signbit(result) != std::signbit(rounded)) {
    return identical(result, rounded) ? 0 : std::numeric_limits<double>::infinity();
  }
  return static_cast<double>(std::abs(result - exact) / unit_in_last_place<T>(exact));
}

// The values at which arithmetic tends to go wrong, and a few ordinary ones.
template <class T>
std::vector<T> edge_values() {
  using Limits = std::numeric_limits<T>;
  if constexpr (kernels::ComplexNumber<T>) {
    using Part = typename T::value_type;
    using PartLimits = std::numeric_limits<Part>;
    const Part parts[] = {0,
                          -Part{0},
                          1,
                          Part{-2.3},
                          PartLimits::max(),
                          PartLimits::denorm_min(),
                          PartLimits::infinity(),
                          PartLimits::quiet_NaN()};
    std::vector<T> values;
    for (const Part re : parts) {
      for (const Part im : parts) values.emplace_back(re, im);
    }
    return values;
  } else if constexpr (std::integral<T>) {
    return {0, 1, -1, 2, -2, 7, -7, 40, Limits::max(), Limits::min()};
  } else {
    const T sizes[] = {0,
                       Limits::denorm_min(),
                       T{1e-40},
                       Limits::min(),
                       T{1e-10},
                       T{0.3},
                       T{0.5},
                       1,
                       T{1.5},
                       2,
                       T{2.5},
                       3,
                       T{88.7},
                       100,
                       T{709.7},
                       740,
                       1 / Limits::epsilon() + 1,
                       T{1e30},
                       Limits::max(),
                       Limits::infinity(),
                       Limits::quiet_NaN()};
    std::vector<T> values;
    for (const T size : sizes) values.insert(values.end(), {size, -size});
    return values;
  }
}

}  // namespace spoolgrad::simd_testing
