#pragma once

#include <cmath>
#include <cstdint>

#include "ops/src/lane/host_device.h"
#include "ops/src/lane/lane.h"
#include "ops/src/lane/range.h"

// The arithmetic of the norms, for both back ends. V is a SIMD register or a Lane.

namespace spoolgrad::kernels {

/// The rows of a norm's statistics, one for each member of Moments.
enum MomentRow : uint8_t { kCenterRow, kResidualRow, kScaleRow, kVarianceRow, kMomentRows };

/// What is known of a set after two passes. The first finds the center: the mean, but for rounding.
/// The second sums the distances from there, and their squares. These are small however far the set
/// lies from zero, so nothing cancels; and their mean is the residual that the first pass missed.
template <class V>
struct Moments {
  SPOOLGRAD_HOST_DEVICE static Moments of(V center, V distances, V squares, V count, V eps) {
    const V residual = distances / count;
    const V variance = maximum(squares / count - residual * residual, 0);
    return {center, residual, 1 / sqrt(variance + eps), variance};
  }

  /// Reads those of a set, given a function from a row to its number there.
  template <class Read>
  SPOOLGRAD_HOST_DEVICE static Moments read(Read row) {
    return {row(kCenterRow), row(kResidualRow), row(kScaleRow), row(kVarianceRow)};
  }
  template <class Write>
  SPOOLGRAD_HOST_DEVICE void write(Write row) const {
    row(kCenterRow, center);
    row(kResidualRow, residual);
    row(kScaleRow, scale);
    row(kVarianceRow, variance);
  }

  /// Whether a sum overflowed, or the squares underflowed. Then rescaled_moments() must take over.
  SPOOLGRAD_HOST_DEVICE auto is_out_of_range() const {
    return ~((scale > 0) & (scale < 1 / kSmallNorm<typename V::Element>));
  }

  /// z, the element with a mean of 0 and a variance of 1. Half of its distance from the mean cannot
  /// overflow, and costs no more: the other factors are the same for the whole set.
  SPOOLGRAD_HOST_DEVICE V standardised(V x) const {
    return (fma(x, 0.5, -0.5 * center) - 0.5 * residual) * (2 * scale);
  }

  /// The gradient of x from g, that of z, and the set's means of g and of g z. Shifting or
  /// stretching the whole set changes no z, so those two directions are taken out of g.
  SPOOLGRAD_HOST_DEVICE V gradient(V x, V g, V mean_g, V mean_gz) const {
    return fma(-mean_gz, standardised(x), g - mean_g) * scale;
  }

  V center;
  V residual;
  V scale;
  V variance;
};

/// The moments of a set of very large or very small numbers, `element(0)` to `element(count - 1)`.
/// It divides them by a power of two that brings the largest near 1. That is rarely needed, so one
/// thread does it all. A set with an infinity or NaN keeps its `quick` moments.
template <class T, class Element>
SPOOLGRAD_HOST_DEVICE Moments<Lane<T>> rescaled_moments(Moments<Lane<T>> quick, int64_t count,
                                                        bool centered, double eps,
                                                        Element element) {
  double peak = kSmallestNormal<double>;
  for (int64_t i = 0; i < count; ++i) {
    const double size = std::fabs(element(i));
    if (!std::isfinite(size)) return quick;
    peak = std::fmax(peak, size);
  }
  const double unit = std::ldexp(1.0, std::ilogb(peak));
  const auto n = static_cast<double>(count);

  double sum = 0, distances = 0, squares = 0;
  for (int64_t i = 0; centered && i < count; ++i) sum += element(i) / unit;
  const auto center = static_cast<T>(sum / n * unit);
  for (int64_t i = 0; i < count; ++i) {
    const double distance = element(i) / unit - center / unit;
    distances += centered ? distance : 0;
    squares += distance * distance;
  }
  const auto scaled = Moments<Lane<double>>::of(0, distances, squares, n, 0);
  const double deviation = std::sqrt(scaled.variance.value()) * unit;
  return {center, scaled.residual.value() * unit, 1 / std::hypot(deviation, std::sqrt(eps)),
          deviation * deviation};
}

/// Two sums that are taken in one pass.
template <class V>
struct TwoSums {
  SPOOLGRAD_HOST_DEVICE friend TwoSums operator+(TwoSums a, TwoSums b) {
    return {a.first + b.first, a.second + b.second};
  }

  V first;
  V second;
};

}  // namespace spoolgrad::kernels
