#include <algorithm>
#include <array>
#include <utility>

#include "core/src/per_thread.h"
#include "ops/src/cpu/convolution/blocks.h"
#include "ops/src/cpu/convolution/unfolded.h"
#include "ops/src/cpu/loop.h"

// The forward pass of a convolution. The weight is packed into panels of [tap, output].
// Each piece of work sums a block of pixels and outputs in the cache, and writes it once.

namespace spoolgrad::cpu {
namespace {

using kernels::Convolution;

/// The lanes that waste the least. The factors are measured, and only have to rank the two.
template <class T>
Lanes choose_lanes(const Convolution& shape) {
  const bool long_rows = shape.columns.stride == 1 && shape.columns.output >= 6 * kLanes<T>;
  if (shape.outputs == 1 && shape.groups >= kLanes<T> && !long_rows) return Lanes::kGroups;
  const auto outputs = static_cast<double>(shape.outputs);
  const double narrow_tile = shape.outputs <= kLanes<T> ? 1.4 : 1;
  const double by_channels = narrow_tile * round_up(shape.outputs, kLanes<T>) / outputs;
  double by_pixels = 1.15 + 1 / outputs;
  for (const kernels::Slide& slide : {shape.rows, shape.columns}) {
    const int64_t gap = std::min((slide.reach() - 1) / slide.stride, slide.output);
    by_pixels *= 1 + static_cast<double>(gap) / slide.output;
  }
  return by_pixels < by_channels ? Lanes::kPixels : Lanes::kChannels;
}

/// Where the packed weight lies in the scratch.
template <class T>
struct Panels {
  explicit Panels(const Convolution& shape)
      : per_group(divide_up(shape.outputs, kTileColumns<T>)),
        width(std::min<int64_t>(kTileColumns<T>, round_up(shape.outputs, kLanes<T>))),
        size(round_up(shape.depth(), kLanes<T>) * width) {}

  /// The panel that holds this output, from there on.
  Matrix<T> of(T* scratch, int64_t group, int64_t output) const {
    const int64_t index = group * per_group + output / kTileColumns<T>;
    return {scratch + index * size + output % kTileColumns<T>, width, 1};
  }

  int64_t per_group, width, size;
};

/// The rows of an unfolded image whose pixels are neighbours.
template <class T>
struct UnfoldedRows {
  const T* at(int64_t row, int64_t column) const { return staged + row_offsets[row] + column; }

  const T* staged;
  const int32_t* row_offsets;
};

/// The maximum number of pixels in a tile whose lanes run along them.
template <class T>
constexpr int64_t kWidestTile = 8 * kLanes<T>;

/// sums (+)= weights unfolded, for kRows outputs. Fewer rows get wider tiles. It works in whole
/// tiles, and what it makes of the gaps between the rows of a patch is never used.
template <class T, int kRows>
void multiply_strip(const Matrix<const T>& weights, const UnfoldedRows<T>& unfolded, int64_t taps,
                    int64_t pixels, const Matrix<T>& sums, bool accumulate) {
  constexpr int kVectors = std::max(kTileVectors<T>, kRows == 3 ? 3 : 8 / kRows);
  constexpr int64_t kPixels = kVectors * kLanes<T>;
  for (int64_t j = 0; j < pixels; j += kPixels) {
    const Matrix<T> out = sums.from(0, j);
    multiply_tile<T, kRows, kVectors>(Tile<T, Matrix<const T>, UnfoldedRows<T>>{
        kPixels,
        taps,
        out,
        weights,
        {unfolded.staged + j, unfolded.row_offsets},
        accumulate ? out.read_only() : Matrix<const T>{}});
  }
}

/// One convolution, cut into pieces of work.
template <class T>
class Correlation {
 public:
  Correlation(const Convolution& shape, const Correlated<T>& operands, T* packed)
      : lanes_(choose_lanes<T>(shape)),
        shape_(as_shared_out(shape, lanes_)),
        panels_(shape_),
        patches_(shape, lanes_, channels_per_patch(shape, lanes_)),
        block_(lanes_ == Lanes::kChannels
                   ? channels_per_block<T>(shape.outputs, patches_.pixels.count() * shape.groups)
                   : channels_per_patch(shape, lanes_)),
        blocks_(divide_up(shape_.outputs, block_)),
        operands_(operands),
        packed_(lanes_ == Lanes::kChannels && patches_.pixels.count() == 1 ? nullptr : packed) {
    if (lanes_ == Lanes::kGroups) operands_.weight.strides[0] = operands.group_stride;
    if (packed_ != nullptr) pack_whole_weight();
  }

  int64_t pieces() const { return patches_.pixels.count() * shape_.groups * blocks_; }

  void compute(int64_t index) const {
    const int64_t first = index % blocks_ * block_;
    const Piece piece{patches_.pixels[index / blocks_ / shape_.groups],
                      index / blocks_ % shape_.groups, first,
                      std::min(block_, shape_.outputs - first)};
    if (lanes_ == Lanes::kPixels) {
      along_pixels(piece);
    } else {
      along_channels(piece);
    }
  }

 private:
  struct Piece {
    Box pixels;
    int64_t group;
    int64_t first_output, outputs;
  };

  static int64_t channels_per_patch(const Convolution& shape, Lanes lanes) {
    return lanes == Lanes::kGroups ? kLanes<T> : std::min<int64_t>(shape.outputs, kTileColumns<T>);
  }

  void pack_whole_weight() const {
    const Box taps{{}, {shape_.inputs, shape_.rows.taps, shape_.columns.taps}, 0};
    const int64_t count = shape_.groups * panels_.per_group;
    parallel_for_each(count, panels_.size, [&](int64_t i) {
      const int64_t group = i / panels_.per_group;
      const int64_t output = i % panels_.per_group * kTileColumns<T>;
      pack_panel(operands_.weight_from(group, output), taps,
                 std::min<int64_t>(kTileColumns<T>, shape_.outputs - output),
                 panels_.of(packed_, group, output));
    });
  }

  Matrix<T> panel_of(int64_t group, int64_t output, int64_t outputs, const Box& taps) const {
    if (packed_ != nullptr) return panels_.of(packed_, group, output).from(taps.position, 0);
    const Matrix<T> panel{detail::per_thread<BlockBuffers<T>>().panel, panels_.width, 1};
    pack_panel(operands_.weight_from(group, output), taps, outputs, panel);
    return panel;
  }

  /// Also along groups. Each panel has sums of [pixel, output].
  void along_channels(const Piece& piece) const {
    auto& buffers = detail::per_thread<BlockBuffers<T>>();
    const int64_t pixels = piece.pixels.volume();
    const bool by_groups = lanes_ == Lanes::kGroups;
    const int64_t layers = patches_.taps.count();
    for (int64_t layer = 0; layer < layers; ++layer) {
      const Box taps = patches_.taps[layer];
      patches_.stage(operands_.image, by_groups ? piece.first_output : piece.group, taps,
                     piece.pixels, buffers.staged);
      const Unfolded<T> unfolded{buffers.staged, pixels, taps.volume(), patches_.pixel_offsets,
                                 patches_.tap_offsets};
      for (int64_t j = 0; j < piece.outputs; j += kTileColumns<T>) {
        const int64_t outputs = std::min<int64_t>(kTileColumns<T>, piece.outputs - j);
        const Matrix<const T> panel =
            panel_of(piece.group, piece.first_output + j, outputs, taps).read_only();
        const Matrix<T> sums{buffers.sums + (layers > 1 ? j * pixels : 0),
                             round_up(outputs, kLanes<T>), 1};
        (by_groups ? multiply_lanes<T> : multiply_panel<T>)(unfolded, panel, sums, layer > 0);
        if (layer + 1 < layers) continue;
        const auto [images, rows, columns] = piece.pixels.sizes;
        write({piece.pixels, piece.group, piece.first_output + j, outputs}, sums.transposed(),
              rows * columns, columns);
      }
    }
  }

  /// The sums are [output, offset of a staged pixel].
  void along_pixels(const Piece& piece) const {
    static constexpr auto kStrips = []<int... kIndex>(std::integer_sequence<int, kIndex...>) {
      return std::array{&multiply_strip<T, kIndex + 1>...};
    }
    (std::make_integer_sequence<int, kTileRows<T>>());

    auto& buffers = detail::per_thread<BlockBuffers<T>>();
    const auto [images, rows, columns] = piece.pixels.sizes;
    const int64_t span =
        (images - 1) * patches_.image_pitch() + (rows - 1) * patches_.row_pitch() + columns;
    const Matrix<T> sums{buffers.sums, span / kLanes<T> * kLanes<T> + kWidestTile<T>, 1};
    const Matrix<T> weights = panels_.of(packed_, piece.group, piece.first_output).transposed();
    const int64_t height = divide_up(piece.outputs, divide_up(piece.outputs, kTileRows<T>));

    for (int64_t layer = 0; layer < patches_.taps.count(); ++layer) {
      const Box taps = patches_.taps[layer];
      patches_.stage(operands_.image, piece.group, taps, piece.pixels, buffers.staged);
      for (int64_t i = 0; i < piece.outputs; i += height) {
        kStrips[std::min(height, piece.outputs - i) - 1](
            weights.from(i, taps.position).read_only(), {buffers.staged, patches_.tap_offsets},
            taps.volume(), span, sums.from(i, 0), layer > 0);
      }
    }
    write(piece, sums, patches_.image_pitch(), patches_.row_pitch());
  }

  void write(const Piece& piece, Matrix<T> sums, int64_t image_pitch, int64_t row_pitch) const {
    operands_.write(piece.pixels, piece.group * shape_.outputs + piece.first_output, piece.outputs,
                    sums.read_only(), image_pitch, row_pitch);
  }

  Lanes lanes_;
  Convolution shape_;
  Panels<T> panels_;
  Patches patches_;
  int64_t block_, blocks_;
  Correlated<T> operands_;
  T* packed_;  // null if each panel is used once: then it is packed when needed, in the cache
};

}  // namespace

template <class T>
int64_t correlation_scratch(const Convolution& shape) {
  const Convolution shared = as_shared_out(shape, choose_lanes<T>(shape));
  const Panels<T> panels(shared);
  return shared.groups * panels.per_group * panels.size;
}

template <class T>
void correlate(const Convolution& shape, const Correlated<T>& operands, T* scratch) {
  const Correlation<T> correlation(shape, operands, scratch);
  const int64_t pieces = correlation.pieces();
  parallel_for_each(pieces, cost_of_piece(shape, pieces),
                    [&](int64_t i) { correlation.compute(i); });
}

template int64_t correlation_scratch<float>(const Convolution&);
template int64_t correlation_scratch<double>(const Convolution&);
template void correlate(const Convolution&, const Correlated<float>&, float*);
template void correlate(const Convolution&, const Correlated<double>&, double*);

}  // namespace spoolgrad::cpu
