#include "ops/src/cpu/convolution/winograd.h"

#include <array>
#include <utility>

namespace spoolgrad::cpu::winograd {
namespace {

template <int kVectors>
[[gnu::flatten]] void multiply_strips(const Strips& strips) {
  Strips s = strips;  // or the compiler must assume that each store changes it
  for (int64_t i = 0; i < s.count;
       ++i, s.a.data += s.a_step, s.b += s.b_step, s.out += kStrip * kPanel) {
    multiply_tile<float, kStrip, kVectors>(
        Tile<float>{kVectors * kLanes<float>,
                    s.depth,
                    {s.out, kPanel, 1},
                    s.a,
                    {s.b, kPanel, 1},
                    {s.accumulates ? s.out : nullptr, kPanel, 1}});
  }
}

}  // namespace

void multiply(const Strips& strips) {
  static constexpr auto kVersions = []<int... kIndex>(std::integer_sequence<int, kIndex...>) {
    return std::array{&multiply_strips<kIndex + 1>...};
  }
  (std::make_integer_sequence<int, kTileVectors<float>>());
  kVersions[strips.columns / kLanes<float> - 1](strips);
}

TilePatch::TilePatch(float* buffer, const Box& tiles, int64_t step, int64_t span, int64_t channels)
    : data_(buffer),
      tiles_(tiles),
      step_(step),
      rows_((tiles.sizes[1] - 1) * step + span),
      columns_((tiles.sizes[2] - 1) * step + span),
      channels_(channels),
      width_(round_up(channels, kLanes<float>)) {
  for_each_position(tiles, [&](int64_t tile, int64_t image, int64_t row, int64_t column) {
    corners_[tile] = static_cast<int32_t>((image * rows_ + row * step) * columns_ + column * step);
  });
}

[[gnu::flatten]] void TilePatch::load(const Planes<const float>& planes, int64_t first_channel,
                                      int64_t rows, int64_t columns, int64_t top_padding,
                                      int64_t left_padding) const {
  const int64_t top = tiles_.first[1] * step_ - top_padding;
  const int64_t left = tiles_.first[2] * step_ - left_padding;
  const auto [begin, end] = kernels::steps_inside(left, 1, columns_, columns);
  const auto clear = [&](float* from, const float* to) {
    for (; from < to; from += kLanes<float>) Vec<float>(0).store(from);
  };
  // A transposed block may run past its row, so go in the order of the addresses.
  for (int64_t n = 0; n < tiles_.sizes[0]; ++n) {
    for (int64_t y = 0; y < rows_; ++y) {
      if (top + y < 0 || top + y >= rows || begin >= end) {
        clear(at(n, y, 0), at(n, y, columns_));
        continue;
      }
      const Matrix<const float> from{
          planes.at(tiles_.first[0] + n, first_channel, top + y, left + begin), 1,
          planes.strides[1]};
      const Matrix<float> to{at(n, y, begin), width_, 1};
      for (int64_t c = 0; c < channels_; c += kLanes<float>) {
        for (int64_t x = 0; x < end - begin; x += kLanes<float>) {
          transpose_block(from.from(x, c), end - begin - x, channels_ - c, to.from(x, c));
        }
      }
      clear(at(n, y, 0), at(n, y, begin));
      clear(at(n, y, end), at(n, y, columns_));
    }
  }
}

kernels::Convolution transposed(kernels::Convolution shape) {
  std::swap(shape.inputs, shape.outputs);
  std::swap(shape.rows.input, shape.rows.output);
  std::swap(shape.columns.input, shape.columns.output);
  return shape;
}

}  // namespace spoolgrad::cpu::winograd
