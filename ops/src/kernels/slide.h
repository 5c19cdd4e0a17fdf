#pragma once

#include <cstdint>

#include "ops/src/lane/host_device.h"

namespace spoolgrad::kernels {

/// The positions from `begin` up to but not including `end`. There are none unless begin < end.
struct Interval {
  int64_t begin;
  int64_t end;
};

/// Those j below `count` for which start + j * step lies in [0, size).
SPOOLGRAD_HOST_DEVICE inline Interval steps_inside(int64_t start, int64_t step, int64_t count,
                                                   int64_t size) {
  const auto steps_to = [&](int64_t edge) -> int64_t {
    if (edge <= start) return 0;
    if (edge > start + (count - 1) * step) return count;
    return step == 1 ? edge - start : (edge - start + step - 1) / step;
  };
  return {steps_to(0), steps_to(size)};
}

/// A window that slides along one axis of an image. A "tap" is one element of the window. Whatever
/// it meets outside the input is padding. The default serves as the rows of a 1-d signal.
struct Slide {
  /// No member is larger, so that a position fits 32 bits and a product of two fits 64.
  static constexpr int64_t kLargest = int64_t{1} << 30;

  int64_t input = 1;
  int64_t output = 1;
  int64_t taps = 1;
  int64_t stride = 1;
  int64_t padding = 0;  // before the input; `output` decides how much there is after it
  int64_t dilation = 1;

  /// Where in the input a tap of window `position` lies.
  SPOOLGRAD_HOST_DEVICE int64_t source(int64_t position, int64_t tap) const {
    return position * stride - padding + tap * dilation;
  }
  /// The taps of a window that meet no padding.
  SPOOLGRAD_HOST_DEVICE Interval taps_inside(int64_t position) const {
    return steps_inside(source(position, 0), dilation, taps, input);
  }
  /// From the first tap to the last.
  SPOOLGRAD_HOST_DEVICE int64_t reach() const { return (taps - 1) * dilation + 1; }
  /// Whether each window is just the input at its own position.
  bool is_pointwise() const { return taps == 1 && stride == 1 && padding == 0 && input == output; }
};

}  // namespace spoolgrad::kernels
