#pragma once

#include <cstdint>

#include "ops/src/lane/host_device.h"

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

  /// z, the element with a mean of 0 and a variance of 1.
  SPOOLGRAD_HOST_DEVICE V standardised(V x) const { return ((x - center) - residual) * scale; }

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
