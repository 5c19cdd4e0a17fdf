#pragma once

#include <spoolgrad/core/process.h>

#include <algorithm>
#include <cstdint>
#include <utility>

#include "ops/src/cpu/convolution/epilogue.h"
#include "ops/src/cpu/convolution/patches.h"
#include "ops/src/cpu/every_other.h"
#include "ops/src/cpu/gemm/pack.h"

// What the forward pass (a sum over taps) and the weight gradient (a sum over pixels) share. Both
// multiply staged patches by packed panels, with the register tile of the matrix product.

namespace spoolgrad::cpu {

/// A 4-d tensor at any strides: [image, channel, row, column] or [output, input, row, column].
template <class T>
struct Planes {
  static Planes row_major(T* first, int64_t channels, int64_t rows, int64_t columns) {
    return {first, {channels * rows * columns, rows * columns, columns, 1}};
  }
  T* at(int64_t i, int64_t j, int64_t row, int64_t column) const {
    return data + i * strides[0] + j * strides[1] + row * strides[2] + column * strides[3];
  }

  T* data;
  int64_t strides[4];
};

template <class T>
Planes<T> image_planes(const kernels::Convolution& shape, T* image) {
  return Planes<T>::row_major(image, shape.groups * shape.inputs, shape.rows.input,
                              shape.columns.input);
}

template <class T>
Planes<T> feature_planes(const kernels::Convolution& shape, T* features) {
  return Planes<T>::row_major(features, shape.groups * shape.outputs, shape.rows.output,
                              shape.columns.output);
}

/// The operands of a forward pass.
template <class T>
struct Correlated {
  /// The weight from this output on.
  Planes<const T> weight_from(int64_t group, int64_t output) const {
    Planes<const T> part = weight;
    part.data = weight.at(output, 0, 0, 0) + group * group_stride;
    return part;
  }

  /// Writes sums of [channel, pixel], plus the bias, to a box of the features. The pixels of the
  /// sums have these pitches.
  void write(const Box& pixels, int64_t first_channel, int64_t channels, Matrix<const T> sums,
             int64_t image_pitch, int64_t row_pitch) const;

  const T* image;
  Planes<const T> weight;  // of the first group
  int64_t group_stride;
  const T* bias;
  Planes<T> features;
  ImageEpilogue* epilogue = nullptr;
};

/// The direct kernel, for features.
template <class T>
void correlate(const kernels::Convolution& shape, const Correlated<T>& operands, T* scratch);
template <class T>
int64_t correlation_scratch(const kernels::Convolution& shape);

/// The direct kernel for the weight's gradient, from the image and the features' gradient.
template <class T>
void weight_gradient(const kernels::Convolution& shape, const T* image, const T* features,
                     T* weight, T* scratch);
template <class T>
int64_t count_slices(const kernels::Convolution& shape);

/// Packs some taps of the first `outputs` outputs, as [tap, output].
template <class T>
void pack_panel(const Planes<const T>& weight, const Box& taps, int64_t outputs,
                const Matrix<T>& panel);

// The weight's gradient is a small result, and a long sum over all pixels. So that threads can
// share that sum, it is cut into slices, by the shapes alone. Each has a weight in the scratch.
inline constexpr int64_t kWantedPieces = 32;

inline int64_t weight_size(const kernels::Convolution& shape) {
  return shape.groups * shape.outputs * shape.depth();
}

/// Does nothing for a single slice, which goes straight to the weight.
template <class T>
void add_slices(const kernels::Convolution& shape, int64_t slices, const T* scratch, T* weight);

/// A pitch of at least `size`, at which runs do not evict each other from the cache: for float, an
/// odd number of cache lines.
constexpr int64_t odd_pitch(int64_t size) { return round_up(size, 16) | 16; }

/// One piece of work covers at most this many output channels.
inline constexpr int64_t kMaxChannels = 128;

template <class T>
struct BlockBuffers {
  alignas(64) T staged[Patches::kCapacity];
  alignas(64) T sums[Patches::kMaxVolume + 128 * kTileColumns<T>];
  alignas(64) T panel[(Patches::kMaxTaps + kLanes<T>)*kTileColumns<T>];
};

/// With lanes along groups, the work is shared out as if they were the outputs of a single group.
inline kernels::Convolution as_shared_out(kernels::Convolution shape, Lanes lanes) {
  if (lanes == Lanes::kGroups) std::swap(shape.groups, shape.outputs);
  return shape;
}

/// How many channels a piece of work covers, if there are `pieces` for each such block. No sum runs
/// across them, so this may depend on the threads.
template <class T>
int64_t channels_per_block(int64_t channels, int64_t pieces, int64_t limit = kMaxChannels) {
  // Narrow blocks go round more evenly, but each stages its patches anew, at about this cost.
  constexpr int64_t kStagingChannels = 6;
  const int64_t threads = get_num_threads();
  const auto width = [&](int64_t blocks) {
    return std::min(channels, round_up(divide_up(channels, blocks), kTileColumns<T>));
  };
  const auto time = [&](int64_t block) {
    return divide_up(pieces * divide_up(channels, block), threads) * (block + kStagingChannels);
  };
  const int64_t fewest = divide_up(channels, limit);
  int64_t best = width(fewest);
  for (int64_t blocks = fewest + 1; blocks < fewest + threads; ++blocks) {
    if (time(width(blocks)) < time(best)) best = width(blocks);
  }
  return best;
}

/// The work of one of `pieces` equal parts of a convolution, in the units of parallel_for.
inline int64_t cost_of_piece(const kernels::Convolution& shape, int64_t pieces) {
  const double pixels = static_cast<double>(shape.batch * shape.groups) * shape.feature_pixels();
  const double work = pixels * (shape.outputs + 4.0) * (shape.depth() + 8.0) / 8;
  return static_cast<int64_t>(std::min(work / pieces + 1, 1e15));
}

/// Calls `body(offset, matrix, count)` for each run of `count` evenly spaced pixels of a box. The
/// matrix has a row for each channel from `channel` on. `offset` locates the run in a buffer that
/// has these pitches.
template <class T, class Body>
void for_each_pixel_run(const Box& box, const Planes<T>& planes, int64_t channel,
                        int64_t image_pitch, int64_t row_pitch, const Body& body) {
  auto [images, rows, columns] = box.sizes;
  if (row_pitch == columns && planes.strides[2] == columns * planes.strides[3]) {
    columns *= rows;
    rows = 1;
  }
  for (int64_t n = 0; n < images; ++n) {
    for (int64_t y = 0; y < rows; ++y) {
      T* first = planes.at(box.first[0] + n, channel, box.first[1] + y, box.first[2]);
      body(n * image_pitch + y * row_pitch, Matrix<T>{first, planes.strides[1], planes.strides[3]},
           columns);
    }
  }
}

/// Calls `body(start)` for runs of `length` that cover `count`, which is no less. The last overlaps
/// the one before it, as masked stores are slow on some machines.
template <class Body>
[[gnu::always_inline]] inline void for_overlapping(int64_t count, int64_t length,
                                                   const Body& body) {
  for (int64_t start = 0; start < count; start += length) body(std::min(start, count - length));
}

/// Writes `from`, plus a bias for each row if there is one, to exactly `rows` by `columns`
/// elements.
template <class T>
[[gnu::always_inline]] inline void place(Matrix<const T> from, int64_t rows, int64_t columns,
                                         const T* bias, Matrix<T> to) {
  using V = Vec<T>;
  const auto bias_of = [&](int64_t row) { return bias != nullptr ? bias[row] : T(0); };
  const auto put = [&](V x, int64_t i, int64_t j) {
    if (to.column_stride == 1) return x.store(to.at(i, 0) + j);
    store_every_other(x, to.at(i, j));
  };
  const bool by_vectors = to.column_stride <= 2 && columns >= kLanes<T>;
  if (by_vectors && from.column_stride == 1) {
    for (int64_t i = 0; i < rows; ++i) {
      const V shift = bias_of(i);
      for_overlapping(columns, kLanes<T>,
                      [&](int64_t j) { put(V::load(from.at(i, 0) + j) + shift, i, j); });
    }
  } else if (by_vectors && rows >= kLanes<T>) {
    for_overlapping(rows, kLanes<T>, [&](int64_t i) {
      const V shift = bias != nullptr ? V::load(bias + i) : V(0);
      for_overlapping(columns, kLanes<T>, [&](int64_t j) {
        V block[kLanes<T>];
#pragma GCC unroll 16
        for (int k = 0; k < kLanes<T>; ++k) block[k] = V::load(from.at(0, j + k) + i) + shift;
        transpose(block);
#pragma GCC unroll 16
        for (int k = 0; k < kLanes<T>; ++k) put(block[k], i + k, j);
      });
    });
  } else {
    for (int64_t i = 0; i < rows; ++i) {
      const T shift = bias_of(i);
      for (int64_t j = 0; j < columns; ++j) *to.at(i, j) = *from.at(i, j) + shift;
    }
  }
}

}  // namespace spoolgrad::cpu
