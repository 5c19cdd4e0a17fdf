#pragma once

#include <algorithm>
#include <cstdint>

#include "ops/src/cpu/convolution/blocks.h"
#include "ops/src/cpu/loop.h"

// With a window of one pixel and a stride of 1, an image is its own unfolded matrix. So each part
// of the convolution is a plain matrix product for each image, and nothing is staged.

namespace spoolgrad::cpu::pointwise {

/// Expects the pixels of an image in one row. A short one would leave lanes empty.
template <class T>
bool suits(const kernels::Convolution& shape) {
  return shape.rows.is_pointwise() && shape.columns.is_pointwise() && shape.rows.input == 1 &&
         shape.columns.input >= 8 * kLanes<T> && shape.outputs > 1;
}

/// Cuts the pixels of each image into runs of whole tiles.
template <class T>
struct PixelRuns {
  PixelRuns(const kernels::Convolution& shape, int64_t limit)
      : pixels(shape.columns.input),
        length(round_up(divide_up(pixels, divide_up(pixels, limit)), kTileColumns<T>)),
        per_image(divide_up(pixels, length)),
        count(shape.batch * per_image) {}

  int64_t image(int64_t run) const { return run / per_image; }
  int64_t first(int64_t run) const { return run % per_image * length; }
  int64_t size(int64_t run) const { return std::min(length, pixels - first(run)); }

  int64_t pixels, length, per_image, count;
};

template <class T>
void correlate(const kernels::Convolution& shape, const Correlated<T>& operands) {
  const PixelRuns<T> runs(shape, 256);
  const Planes<const T> image = image_planes(shape, operands.image);
  const auto product_of = [&](int64_t run, int64_t group) -> Product<T> {
    const int64_t n = runs.image(run);
    const int64_t channel = group * shape.outputs;
    const Planes<const T> weight = operands.weight_from(group, 0);
    const Planes<T>& features = operands.features;
    return {shape.outputs,
            runs.size(run),
            shape.inputs,
            {features.at(n, channel, 0, runs.first(run)), features.strides[1], features.strides[3]},
            {weight.data, weight.strides[0], weight.strides[1]},
            {image.at(n, group * shape.inputs, 0, runs.first(run)), runs.pixels, 1},
            operands.bias != nullptr ? Matrix<const T>{operands.bias + channel, 1, 0}
                                     : Matrix<const T>{}};
  };
  const ProductMethod method = choose_method(product_of(0, 0));
  const int64_t block =
      channels_per_block<T>(shape.outputs, runs.count * shape.groups, shape.outputs);
  const int64_t blocks = divide_up(shape.outputs, block);
  const int64_t pieces = runs.count * shape.groups * blocks;
  parallel_for_each(pieces, cost_of_piece(shape, pieces), [&](int64_t i) {
    const Product<T> whole = product_of(i / blocks / shape.groups, i / blocks % shape.groups);
    const int64_t first = i % blocks * block;
    const Product<T> part = whole.block(first, 0, std::min(block, whole.m - first), whole.n);
    multiply(part, method);
    if (operands.epilogue != nullptr) {
      operands.epilogue->note_written(runs.image(i / blocks / shape.groups), part.m * part.n);
    }
  });
}

inline constexpr int64_t kSummedPixels = 1024;

template <class T>
int64_t count_slices(const kernels::Convolution& shape) {
  const int64_t blocks = shape.groups * divide_up(shape.outputs, kMaxChannels);
  return std::clamp<int64_t>(shape.batch * shape.feature_pixels() / kSummedPixels, 1,
                             divide_up(kWantedPieces, blocks));
}

template <class T>
void weight_gradient(const kernels::Convolution& shape, const T* image, const T* features,
                     T* weight, T* scratch) {
  const PixelRuns<T> runs(shape, kSummedPixels);
  const int64_t slices = count_slices<T>(shape);
  const Matrix<T> weights{slices > 1 ? scratch : weight, shape.inputs, 1};
  const auto product_of = [&](int64_t slice, int64_t run, int64_t group) -> Product<T> {
    const auto rows_of = [&](const Planes<const T>& planes, int64_t channels) {
      return Matrix<const T>{planes.at(runs.image(run), group * channels, 0, runs.first(run)),
                             runs.pixels, 1};
    };
    return {shape.outputs,
            shape.inputs,
            runs.size(run),
            weights.from((slice * shape.groups + group) * shape.outputs, 0),
            rows_of(feature_planes(shape, features), shape.outputs),
            rows_of(image_planes(shape, image), shape.inputs).transposed()};
  };
  const ProductMethod method = choose_method(product_of(0, 0, 0));
  const int64_t block = channels_per_block<T>(shape.outputs, slices * shape.groups);
  const int64_t blocks = divide_up(shape.outputs, block);
  const int64_t pieces = slices * shape.groups * blocks;
  parallel_for_each(pieces, cost_of_piece(shape, pieces), [&](int64_t i) {
    const int64_t slice = i / blocks / shape.groups;
    const int64_t first = i % blocks * block;
    const int64_t begin = runs.count * slice / slices;
    for (int64_t run = begin; run < runs.count * (slice + 1) / slices; ++run) {
      Product<T> part = product_of(slice, run, i / blocks % shape.groups)
                            .block(first, 0, std::min(block, shape.outputs - first), shape.inputs);
      if (run > begin) part.addend = part.out.read_only();
      multiply(part, method);
    }
  });
  add_slices(shape, slices, scratch, weight);
}

}  // namespace spoolgrad::cpu::pointwise
