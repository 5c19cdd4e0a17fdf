#pragma once

#include <spoolgrad/core/scalar_type.h>

#include <cstdint>

#include "core/src/kernel_kind.h"
#include "ops/src/kernels/slide.h"

namespace spoolgrad::kernels {

/// The largest element of each window, and its position within its plane. Of equals the first wins,
/// and of NaNs the last. Each window holds an element, and a plane has fewer than 2^31.
/// Operands: values, positions (int32; may be absent), input. All are [planes, rows, columns].
struct MaxPool {
  static constexpr auto kKind = detail::KernelKind::kPure;

  ScalarType dtype;  // float32, float64, int32 or int64
  int64_t planes;
  Slide rows, columns;

  /// The position of the winner of window (y, x).
  template <class T>
  SPOOLGRAD_HOST_DEVICE int64_t winner(const T* plane, int64_t y, int64_t x) const {
    const Interval us = rows.taps_inside(y);
    const Interval vs = columns.taps_inside(x);
    int64_t chosen = rows.source(y, us.begin) * columns.input + columns.source(x, vs.begin);
    T best = plane[chosen];
    for (int64_t u = us.begin; u < us.end; ++u) {
      for (int64_t v = vs.begin; v < vs.end; ++v) {
        const int64_t position = rows.source(y, u) * columns.input + columns.source(x, v);
        const T value = plane[position];
        const bool wins = beats(value, best);
        chosen = wins ? position : chosen;
        best = wins ? value : best;
      }
    }
    return chosen;
  }

  /// For numbers, and for vectors of them.
  template <class V>
  SPOOLGRAD_HOST_DEVICE static auto beats(V value, V best) {
    return (value > best) | (value != value);  // NOLINT(misc-redundant-expression): true of NaN.
  }
};

/// Adds each window's gradient to its winner, in float32 or float64.
/// Operands: the input's gradient, the positions, the values' gradient.
struct MaxPoolBackward {
  static constexpr auto kKind = detail::KernelKind::kPure;

  MaxPool forward;
};

}  // namespace spoolgrad::kernels
