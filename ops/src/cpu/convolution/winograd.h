#pragma once

#include <algorithm>
#include <cstdint>

#include "ops/src/cpu/convolution/blocks.h"
#include "ops/src/cpu/convolution/winograd_transforms.h"

// Convolution with fewer multiplications; winograd_transforms.h has the idea. The SIMD lanes run
// along the channels, so that no size of image leaves any empty.
//
// The transforms would turn an infinity into a NaN, can overflow by themselves, and could carry a
// NaN to a tap of the weight's gradient that never meets it. So a result that is not finite is
// given up, and the direct kernel does all the work again. It also takes masked weights, and
// gradients whose taps differ much in size.

namespace spoolgrad::cpu::winograd {

// Both return false if they give up, or if no algorithm suits the shape.
bool correlate(const kernels::Convolution& shape, const Correlated<float>& operands, float* scratch,
               bool is_transposed = false);
bool weight_gradient(const kernels::Convolution& shape, const float* image, const float* features,
                     float* weight, float* scratch);

int64_t correlation_scratch(const kernels::Convolution& shape, bool is_transposed = false);
int64_t count_slices(const kernels::Convolution& shape);

/// The input gradient as a forward pass, for a transposed algorithm.
kernels::Convolution transposed(kernels::Convolution shape);

inline constexpr int64_t kPanel = kTileColumns<float>;

/// How the work is cut, so that a block of the transformed weight stays in the second-level cache.
/// It is for a "layer" of inputs and at most kMaxOutputs outputs.
struct Blocking {
  static constexpr int64_t kMaxOutputs = 64;
  /// Limits on the inputs of a layer times the points, and on the tiles of a box.
  static constexpr int64_t kMaxRows = 1152;
  static constexpr int64_t kMaxTiles = 64;

  Blocking(const Algorithm& algorithm, const kernels::Convolution& shape,
           int64_t max_tiles = kMaxTiles)
      : layers(divide_up(shape.inputs, algorithm.points() <= 16 ? 64 : 32)),
        layer(round_up(divide_up(shape.inputs, layers), kLanes<float>)),
        tiles(
            {shape.batch, algorithm.tiles_along(shape.rows), algorithm.tiles_along(shape.columns)},
            max_tiles) {}

  int64_t layers, layer;
  Boxes tiles;
};

/// What a thread works in. The pages that small convolutions never touch cost nothing.
struct Buffers {
  static constexpr int64_t kMaxPoints = 36;
  static constexpr int64_t kMaxTileArea = 16;
  /// For odd pitches, and for whole transposed blocks that run past an end.
  static constexpr int64_t kSlack = kMaxPoints * 32;
  static constexpr int64_t kMaxOutputs = Blocking::kMaxOutputs;
  static constexpr int64_t kMaxTiles = Blocking::kMaxTiles;
  static constexpr int64_t kMaxRows = Blocking::kMaxRows;

  alignas(64) float image[kMaxTiles * kMaxRows + kSlack];
  alignas(64) float features[kMaxTiles * kMaxTileArea * kMaxOutputs + kSlack];
  alignas(64) float weight[kMaxRows * kPanel + kSlack];
  alignas(64) float image_points[kMaxTiles * kMaxRows + kSlack];
  alignas(64) float feature_points[kMaxTiles * kMaxPoints * kPanel + kSlack];
  alignas(64) float weight_points[kMaxRows * kMaxOutputs + kMaxOutputs / kPanel * kSlack];
};

/// The pixels under a box of tiles, as [image, row, column, channel].
class TilePatch {
 public:
  /// Tiles are `step` pixels apart, and each covers `span` along a side.
  TilePatch(float* buffer, const Box& tiles, int64_t step, int64_t span, int64_t channels);

  /// Copies from planes of `rows` by `columns`, which have this much padding before them.
  void load(const Planes<const float>& planes, int64_t first_channel, int64_t rows, int64_t columns,
            int64_t top_padding, int64_t left_padding) const;

  /// The tiles and the channels from these on.
  Squares from(int64_t tile, int64_t channel) const {
    return {data_ + channel, width_, columns_ * width_, width_, corners_ + tile};
  }

  float* at(int64_t image, int64_t row, int64_t column) const {
    return data_ + ((image * rows_ + row) * columns_ + column) * width_;
  }
  /// The channels, filled up to whole vectors.
  int64_t width() const { return width_; }

 private:
  float* data_;
  Box tiles_;
  int64_t step_, rows_, columns_, channels_, width_;
  int32_t corners_[Blocking::kMaxTiles];
};

/// The rows of a register tile. With more, its operands would outgrow the first-level cache.
inline constexpr int64_t kStrip = 4;

/// A series of small products, out (+)= a b. Each a has kStrip rows. The rows of b and of the
/// results are kPanel apart, and the results lie side by side.
struct Strips {
  int64_t count, depth, columns;
  Matrix<const float> a;
  int64_t a_step;  // from one product to the next
  const float* b;
  int64_t b_step;
  float* out;
  bool accumulates;
};
void multiply(const Strips& strips);

}  // namespace spoolgrad::cpu::winograd
