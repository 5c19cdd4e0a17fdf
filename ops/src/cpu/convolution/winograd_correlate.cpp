#include <algorithm>
#include <atomic>

#include "core/src/per_thread.h"
#include "ops/src/cpu/convolution/winograd.h"
#include "ops/src/cpu/loop.h"

// The forward pass. It takes a few tiles at a time, so that their points never leave the
// first-level cache.

namespace spoolgrad::cpu::winograd {
namespace {

using kernels::Convolution;

bool are_finite(const float* numbers, int64_t count) {
  auto is_finite = isfinite(Vec<float>(0));
  for_chunks<float>(0, count,
                    [&](Chunk<float> at) { is_finite = is_finite & isfinite(at.load(numbers)); });
  return all(is_finite);
}

/// The transformed weight, as [group, layer, panel, point, input, output].
struct WeightLayout {
  WeightLayout(const Algorithm& algorithm, const Convolution& shape, const Blocking& blocking)
      : pitch(odd_pitch(blocking.layer * kPanel)),
        panel_size(algorithm.points() * pitch),
        panels(divide_up(shape.outputs, kPanel)),
        // With one box of tiles each panel is used once: it is made when needed, in the cache.
        kept(blocking.tiles.count() > 1 ? shape.groups * blocking.layers * panels : 0) {}

  int64_t pitch, panel_size;
  int64_t panels;  // of one layer
  int64_t kept;    // how many panels lie in the scratch
};

/// Smaller boxes, if there would be too few pieces for the threads. No sum runs across tiles.
Blocking blocking_for_threads(const Algorithm& algorithm, const Convolution& shape) {
  constexpr int64_t kMinTiles = 16;
  const int64_t panels = shape.groups * divide_up(shape.outputs, kPanel);
  for (int64_t tiles = Blocking::kMaxTiles;; tiles /= 2) {
    const Blocking blocking(algorithm, shape, tiles);
    if (tiles == kMinTiles || blocking.tiles.count() * panels >= get_num_threads()) return blocking;
  }
}

/// One convolution, cut into pieces of work. Each gives a block of outputs for a box of tiles.
class TiledCorrelation {
 public:
  TiledCorrelation(const Algorithm& algorithm, const Convolution& shape,
                   const Correlated<float>& operands, float* scratch)
      : algorithm_(algorithm),
        shape_(shape),
        operands_(operands),
        blocking_(blocking_for_threads(algorithm, shape)),
        layout_(algorithm, shape, Blocking(algorithm, shape)),
        block_(channels_per_block<float>(shape.outputs, blocking_.tiles.count() * shape.groups,
                                         Blocking::kMaxOutputs)),
        blocks_(divide_up(shape.outputs, block_)),
        scratch_(scratch) {
    parallel_for_each(layout_.kept, 2 * layout_.panel_size, [&](int64_t i) {
      const int64_t layer = i / layout_.panels;
      transform_panel(layer / blocking_.layers, layer % blocking_.layers,
                      i % layout_.panels * kPanel, scratch + i * layout_.panel_size);
    });
  }

  int64_t pieces() const { return shape_.groups * blocks_ * blocking_.tiles.count(); }

  bool compute(int64_t index) const {
    const Box tiles = blocking_.tiles[index % blocking_.tiles.count()];
    index /= blocking_.tiles.count();
    const int64_t group = index / blocks_;
    const int64_t first = index % blocks_ * block_;
    const int64_t outputs = std::min(block_, shape_.outputs - first);

    auto& buffers = detail::per_thread<Buffers>();
    const int64_t side = algorithm_.tile_side;
    const TilePatch sums(buffers.features, tiles, side, side, outputs);
    for (int64_t layer = 0; layer < blocking_.layers; ++layer) {
      add_layer(tiles, group, layer, first, outputs, sums);
    }
    write(tiles, group * shape_.outputs + first, outputs, sums);
    return are_finite(buffers.features, tiles.volume() * side * side * sums.width());
  }

 private:
  int64_t inputs_of(int64_t layer) const {
    return std::min(blocking_.layer, shape_.inputs - layer * blocking_.layer);
  }

  void transform_panel(int64_t group, int64_t layer, int64_t first, float* points) const {
    float* const packed = detail::per_thread<Buffers>().weight;
    const int64_t taps = algorithm_.taps;
    const int64_t outputs = std::min(kPanel, shape_.outputs - first);
    const Box box{{layer * blocking_.layer, 0, 0}, {inputs_of(layer), taps, taps}, 0};
    pack_panel(operands_.weight_from(group, first), box, outputs, {packed, kPanel, 1});
    algorithm_.from_weight({packed, taps * taps * kPanel, taps * kPanel, kPanel},
                           {points, kPanel, algorithm_.side * layout_.pitch, layout_.pitch},
                           inputs_of(layer), round_up(outputs, kLanes<float>));
  }

  const float* panels_of(int64_t group, int64_t layer, int64_t first, int64_t outputs) const {
    if (layout_.kept > 0) {
      const int64_t panel = (group * blocking_.layers + layer) * layout_.panels + first / kPanel;
      return scratch_ + panel * layout_.panel_size;
    }
    float* const points = detail::per_thread<Buffers>().weight_points;
    for (int64_t j = 0; j < outputs; j += kPanel) {
      transform_panel(group, layer, first + j, points + j / kPanel * layout_.panel_size);
    }
    return points;
  }

  void add_layer(const Box& tiles, int64_t group, int64_t layer, int64_t first, int64_t outputs,
                 const TilePatch& sums) const {
    auto& buffers = detail::per_thread<Buffers>();
    const float* const panels = panels_of(group, layer, first, outputs);
    const TilePatch patch(buffers.image, tiles, algorithm_.step(), algorithm_.span,
                          inputs_of(layer));
    patch.load(image_planes(shape_, operands_.image),
               group * shape_.inputs + layer * blocking_.layer, shape_.rows.input,
               shape_.columns.input, algorithm_.padding(shape_.rows),
               algorithm_.padding(shape_.columns));

    const int64_t side = algorithm_.side;
    const int64_t width = patch.width();
    const int64_t tile_pitch = odd_pitch(algorithm_.points() * width);
    const Transform finish = layer == 0 ? algorithm_.to_features : algorithm_.add_to_features;
    constexpr int64_t kPitch = kStrip * kPanel;
    for (int64_t tile = 0; tile < tiles.volume(); tile += kStrip) {
      const int64_t count = std::min(kStrip, tiles.volume() - tile);
      algorithm_.from_image(patch.from(tile, 0),
                            {buffers.image_points, tile_pitch, side * width, width}, count, width);
      for (int64_t j = 0; j < outputs; j += kPanel) {
        const int64_t columns = std::min(kPanel, sums.width() - j);
        // For each point, [tile, output] = [tile, input] [input, output].
        multiply({.count = algorithm_.points(),
                  .depth = inputs_of(layer),
                  .columns = columns,
                  .a = {buffers.image_points, tile_pitch, 1},
                  .a_step = width,
                  .b = panels + j / kPanel * layout_.panel_size,
                  .b_step = layout_.pitch,
                  .out = buffers.feature_points,
                  .accumulates = false});
        finish({buffers.feature_points, kPanel, side * kPitch, kPitch}, sums.from(tile, j), count,
               columns);
      }
    }
  }

  void write(const Box& tiles, int64_t channel, int64_t outputs, const TilePatch& sums) const {
    const int64_t side = algorithm_.tile_side;
    Box pixels = tiles;
    for (const int d : {1, 2}) {
      pixels.first[d] *= side;
      const int64_t size = d == 1 ? shape_.rows.output : shape_.columns.output;
      pixels.sizes[d] = std::min(tiles.sizes[d] * side, size - pixels.first[d]);
    }
    const int64_t row_pitch = tiles.sizes[2] * side;
    operands_.write(pixels, channel, outputs, {sums.at(0, 0, 0), 1, sums.width()},
                    tiles.sizes[1] * side * row_pitch, row_pitch);
  }

  const Algorithm& algorithm_;
  const Convolution& shape_;
  const Correlated<float>& operands_;
  Blocking blocking_;
  WeightLayout layout_;
  int64_t block_, blocks_;
  const float* scratch_;
};

/// Whether a tap is zero throughout an output's filter or for an input, as in a causal mask. The
/// pixel under it would cancel only up to rounding, where it must have no effect at all.
bool is_masked(const Convolution& shape, const Correlated<float>& operands) {
  const auto has_zero_line = [](const float* first, int64_t lines, int64_t line_stride,
                                int64_t length, int64_t stride) {
    for (int64_t line = 0; line < lines; ++line) {
      int64_t zeros = 0;
      while (zeros < length && first[line * line_stride + zeros * stride] == 0) ++zeros;
      if (zeros == length) return true;
    }
    return false;
  };
  const int64_t* const strides = operands.weight.strides;
  for (int64_t group = 0; group < shape.groups; ++group) {
    for (int64_t tap = 0; tap < shape.rows.taps * shape.columns.taps; ++tap) {
      const float* first = operands.weight_from(group, 0).at(0, 0, tap / shape.columns.taps,
                                                             tap % shape.columns.taps);
      if (has_zero_line(first, shape.outputs, strides[0], shape.inputs, strides[1]) ||
          has_zero_line(first, shape.inputs, strides[1], shape.outputs, strides[0])) {
        return true;
      }
    }
  }
  return false;
}

}  // namespace

int64_t correlation_scratch(const Convolution& shape, bool is_transposed) {
  const Algorithm* algorithm = Algorithm::choose(shape, is_transposed);
  if (algorithm == nullptr) return 0;
  const WeightLayout layout(*algorithm, shape, Blocking(*algorithm, shape));
  return layout.kept * layout.panel_size;
}

bool correlate(const Convolution& shape, const Correlated<float>& operands, float* scratch,
               bool is_transposed) {
  const Algorithm* algorithm = Algorithm::choose(shape, is_transposed);
  if (algorithm == nullptr || is_masked(shape, operands)) return false;
  const TiledCorrelation correlation(*algorithm, shape, operands, scratch);
  const int64_t pieces = correlation.pieces();
  std::atomic<bool> is_finite = true;
  parallel_for_each(pieces, cost_of_piece(shape, pieces) / 2, [&](int64_t i) {
    if (is_finite && !correlation.compute(i)) is_finite = false;
  });
  return is_finite;
}

}  // namespace spoolgrad::cpu::winograd
