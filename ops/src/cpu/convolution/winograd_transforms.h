#pragma once

#include <cstdint>

#include "ops/src/kernels/convolution.h"
#include "ops/src/kernels/divide_up.h"

// Winograd's minimal filtering. Two neighbouring outputs of a window of three taps take six
// multiplications, but four are enough:
//
//   m0 = (d0 - d2) g0                   y0 = m0 + m1 + m2
//   m1 = (d1 + d2) (g0 + g1 + g2) / 2   y1 = m1 - m2 - m3
//   m2 = (d2 - d1) (g0 - g1 + g2) / 2
//   m3 = (d1 - d3) g2
//
// Along both axes, a "tile" of 2 by 2 outputs takes 16 such products ("points") instead of 36. The
// additions are made once for each channel, and the products for each pair of channels, so with
// many channels only the products count: one matrix product for each point.
//
// Larger tiles would save more, but lose a digit, and let a pixel's rounding error into outputs
// whose windows do not hold it. Above, y0 never meets d3, nor y1 d0.

namespace spoolgrad::cpu::winograd {

/// Squares whose elements are runs of channels. Square i starts at `step` times `positions[i]`, or
/// without those at `step` times i.
struct Squares {
  float* corner(int64_t i) const { return data + step * (positions != nullptr ? positions[i] : i); }

  float* data;
  int64_t step, row_stride, column_stride;
  const int32_t* positions = nullptr;
};

/// Transforms `count` squares, whose elements are `channels` long: a whole number of vectors.
using Transform = void (*)(const Squares& from, const Squares& to, int64_t count, int64_t channels);

/// The algorithm for one size of window and one stride, the same along both axes.
struct Algorithm {
  /// Null if there is none, or if the direct kernel should be faster. It looks at the shape alone.
  static const Algorithm* choose(const kernels::Convolution& shape, bool transposed = false);

  int64_t points() const { return side * side; }
  /// From one tile to the next, in pixels of the image.
  int64_t step() const { return transposed ? tile_side / stride : tile_side * stride; }
  /// How far before the image the first tile starts.
  int64_t padding(const kernels::Slide& slide) const {
    return transposed ? taps - 3 - slide.padding / 2 : slide.padding;
  }
  int64_t tiles_along(const kernels::Slide& slide) const {
    return divide_up(slide.output, tile_side);
  }

  int64_t taps, stride;
  bool transposed;
  // The sides of three squares: a tile's outputs, the pixels that they draw on, and its points.
  int64_t tile_side, span, side;
  Transform from_image, from_weight, to_features, add_to_features;
  Transform from_features = nullptr, to_weight = nullptr;  // for the weight's gradient
};

}  // namespace spoolgrad::cpu::winograd
