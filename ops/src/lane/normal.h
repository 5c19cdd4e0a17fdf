#pragma once

#include <cmath>
#include <concepts>
#include <numbers>

#include "ops/src/lane/host_device.h"
#include "ops/src/lane/lane.h"

namespace spoolgrad::kernels {

// The standard normal density at 0.
inline constexpr double kPeakDensity = std::numbers::inv_sqrtpi / std::numbers::sqrt2;

// The standard normal distribution function, erfc(z) / 2 for z = -x / sqrt(2). In the tail, erfc
// magnifies the rounding error of z, so that is corrected with its slope, about -2z erfc(z).
template <std::floating_point T>
SPOOLGRAD_HOST_DEVICE Lane<T> normal_cdf(Lane<T> x) {
  constexpr double kRootHalf = 0.7071067811865476;
  constexpr auto kHigh = static_cast<T>(kRootHalf);
  constexpr auto kLow = static_cast<T>((kRootHalf - kHigh) - 4.833646656726457e-17);
  const Lane<T> z = -x * kHigh;
  const Lane<T> dropped = fma(-x, kLow, fma(-x, kHigh, -z));
  const Lane<T> rough = std::erfc(z.value()) / 2;
  return where((z > 0) & (rough > 0), fma(-2 * z * dropped, rough, rough), rough);
}

}  // namespace spoolgrad::kernels
