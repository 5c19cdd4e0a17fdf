#include <algorithm>
#include <cmath>

#include "core/src/per_thread.h"
#include "ops/src/cpu/convolution/winograd.h"
#include "ops/src/cpu/loop.h"

// The weight's gradient. For each point, a matrix product sums the transformed image times the
// transformed features over all tiles. Only those sums are transformed back.

namespace spoolgrad::cpu::winograd {
namespace {

using kernels::Convolution;

/// One convolution, cut into pieces of work. Each gives a block of the weight of one slice.
class TiledWeightGradient {
 public:
  TiledWeightGradient(const Algorithm& algorithm, const Convolution& shape, const float* image,
                      const float* features)
      : algorithm_(algorithm),
        shape_(shape),
        blocking_(algorithm, shape),
        slices_(count_slices(shape)),
        block_(channels_per_block<float>(shape.outputs, slices_ * shape.groups * blocking_.layers,
                                         Blocking::kMaxOutputs)),
        blocks_(divide_up(shape.outputs, block_)),
        image_(image_planes(shape, image)),
        features_(feature_planes(shape, features)) {}

  int64_t slices() const { return slices_; }
  int64_t pieces() const { return slices_ * shape_.groups * blocking_.layers * blocks_; }

  /// `weights` has a row for each slice and output.
  void compute(int64_t index, Matrix<float> weights) const {
    const int64_t output = index % blocks_ * block_;
    const int64_t input = index / blocks_ % blocking_.layers * blocking_.layer;
    index /= blocks_ * blocking_.layers;
    const int64_t group = index % shape_.groups;
    const int64_t slice = index / shape_.groups;
    const Block block{group * shape_.inputs + input,
                      std::min(blocking_.layer, shape_.inputs - input),
                      group * shape_.outputs + output, std::min(block_, shape_.outputs - output)};

    const int64_t begin = blocking_.tiles.count() * slice / slices_;
    const int64_t end = blocking_.tiles.count() * (slice + 1) / slices_;
    for (int64_t i = begin; i < end; ++i) add_box(block, blocking_.tiles[i], i > begin);
    write(block,
          weights.from(index * shape_.outputs + output, input * algorithm_.taps * algorithm_.taps));
  }

 private:
  /// Its sums are [panel, point, input, output].
  struct Block {
    int64_t pitch() const { return odd_pitch(round_up(inputs, kStrip) * kPanel); }
    int64_t columns_from(int64_t output) const {
      return std::min(kPanel, round_up(outputs - output, kLanes<float>));
    }

    int64_t first_input, inputs;
    int64_t first_output, outputs;
  };

  float* sums_from(const Block& block, int64_t output) const {
    return detail::per_thread<Buffers>().weight_points +
           output / kPanel * algorithm_.points() * block.pitch();
  }

  void add_box(const Block& block, const Box& tiles, bool accumulates) const {
    auto& buffers = detail::per_thread<Buffers>();
    const int64_t side = algorithm_.side;
    const int64_t count = tiles.volume();
    const TilePatch image(buffers.image, tiles, algorithm_.step(), algorithm_.span, block.inputs);
    image.load(image_, block.first_input, shape_.rows.input, shape_.columns.input,
               shape_.rows.padding, shape_.columns.padding);
    const int64_t width = image.width();
    const int64_t image_pitch = odd_pitch(count * width);
    algorithm_.from_image(image.from(0, 0),
                          {buffers.image_points, width, side * image_pitch, image_pitch}, count,
                          width);

    const TilePatch features(buffers.features, tiles, algorithm_.tile_side, algorithm_.tile_side,
                             block.outputs);
    features.load(features_, block.first_output, shape_.rows.output, shape_.columns.output, 0, 0);
    const int64_t pitch = odd_pitch(count * kPanel);
    for (int64_t j = 0; j < block.outputs; j += kPanel) {
      const int64_t columns = block.columns_from(j);
      algorithm_.from_features(features.from(0, j),
                               {buffers.feature_points, kPanel, side * pitch, pitch}, count,
                               columns);
      for (int64_t point = 0; point < algorithm_.points(); ++point) {
        // [input, output] += [input, tile] [tile, output].
        multiply({.count = divide_up(block.inputs, kStrip),
                  .depth = count,
                  .columns = columns,
                  .a = {buffers.image_points + point * image_pitch, 1, width},
                  .a_step = kStrip,
                  .b = buffers.feature_points + point * pitch,
                  .b_step = 0,
                  .out = sums_from(block, j) + point * block.pitch(),
                  .accumulates = accumulates});
      }
    }
  }

  void write(const Block& block, Matrix<float> weights) const {
    float* const packed = detail::per_thread<Buffers>().weight;
    const int64_t taps = algorithm_.taps;
    for (int64_t j = 0; j < block.outputs; j += kPanel) {
      algorithm_.to_weight(
          {sums_from(block, j), kPanel, algorithm_.side * block.pitch(), block.pitch()},
          {packed, taps * taps * kPanel, taps * kPanel, kPanel}, block.inputs,
          block.columns_from(j));
      place<float>({packed, 1, kPanel}, std::min(kPanel, block.outputs - j),
                   block.inputs * taps * taps, nullptr, weights.from(j, 0));
    }
  }

  const Algorithm& algorithm_;
  const Convolution& shape_;
  Blocking blocking_;
  int64_t slices_, block_, blocks_;
  Planes<const float> image_, features_;
};

/// Whether the gradient is finite, and of about one size for all taps. Each has rounding errors
/// from the others' terms, and a border of huge pixels would swamp the taps that never meet it.
bool has_even_taps(const Convolution& shape, const float* gradient) {
  constexpr int64_t kMaxTaps = 16;
  constexpr float kMaxRatio = 4;
  const int64_t taps = shape.rows.taps * shape.columns.taps;
  const int64_t period = taps * kLanes<float>;  // after which each lane meets the same tap again
  float sums[kMaxTaps * kLanes<float>] = {};
  for (int64_t first = 0; first < weight_size(shape); first += period) {
    for_chunks<float>(0, std::min(period, weight_size(shape) - first), [&](Chunk<float> at) {
      at.store(sums, at.load(sums) + abs(at.load(gradient + first)));
    });
  }
  for (int64_t i = taps; i < period; ++i) sums[i % taps] += sums[i];
  const float least = *std::min_element(sums, sums + taps);
  return std::all_of(sums, sums + taps,
                     [&](float sum) { return std::isfinite(sum) && sum / kMaxRatio <= least; });
}

}  // namespace

int64_t count_slices(const Convolution& shape) {
  const Algorithm* algorithm = Algorithm::choose(shape);
  if (algorithm == nullptr) return 0;
  // Each slice ends with a transform of the whole weight, so it should have many tiles.
  constexpr int64_t kMinBoxes = 2;
  const Blocking blocking(*algorithm, shape);
  const int64_t blocks =
      shape.groups * blocking.layers * divide_up(shape.outputs, Blocking::kMaxOutputs);
  return std::clamp<int64_t>(blocking.tiles.count() / kMinBoxes, 1,
                             divide_up(kWantedPieces, blocks));
}

bool weight_gradient(const Convolution& shape, const float* image, const float* features,
                     float* weight, float* scratch) {
  const Algorithm* algorithm = Algorithm::choose(shape);
  if (algorithm == nullptr) return false;
  const TiledWeightGradient gradient(*algorithm, shape, image, features);
  const Matrix<float> weights{gradient.slices() > 1 ? scratch : weight, shape.depth(), 1};
  const int64_t pieces = gradient.pieces();
  parallel_for_each(pieces, cost_of_piece(shape, pieces) / 2,
                    [&](int64_t i) { gradient.compute(i, weights); });
  add_slices(shape, gradient.slices(), scratch, weight);
  return has_even_taps(shape, weight);
}

}  // namespace spoolgrad::cpu::winograd
