#include <algorithm>
#include <optional>

#include "cuda/src/convolution/algorithms.h"
#include "cuda/src/gemm.h"
#include "cuda/src/windows.cuh"

// Convolution as a matrix product. For a chunk of the batch's pixels, scratch holds the unfolded
// image as [group, tap, pixel] and the features as [group, output, pixel]. Then in each group
//
//   features = weight unfolded,   weight = features unfoldedᵀ,   unfolded = weightᵀ features.
//
// 16-bit factors stay as they are, and each product's result is float32.

namespace spoolgrad::cuda {
namespace {

using kernels::Convolution;

/// Consecutive pixels of a batch, counted through all its images.
struct Chunk {
  int64_t first;
  Divider size;
};

/// A thread takes one window of one channel.
template <class T>
__global__ void unfold(Fault fault, Convolution shape, Chunk chunk, Pixels pixels, int64_t count,
                       T* __restrict__ unfolded, const T* __restrict__ image) {
  if (fault.is_raised()) return;
  const int64_t size = chunk.size.divisor();
  for (const int64_t i : grid_stride(count)) {
    const auto [channel, column] = chunk.size.divide(i);
    const Pixel pixel = pixels[chunk.first + column];
    const Meetings us = Covering{shape.rows}(pixel.y);
    const Meetings vs = Covering{shape.columns}(pixel.x);
    const int64_t plane = pixel.plane * shape.groups * shape.inputs + channel;
    const int64_t first =
        plane * shape.image_pixels() + us.position * shape.columns.input + vs.position;
    T* to = unfolded + channel * shape.rows.taps * shape.columns.taps * size + column;
    // Counted from the first tap that meets the image.
#pragma unroll 1
    for (int u = -us.tap; u < static_cast<int>(shape.rows.taps) - us.tap; ++u) {
      const bool has_row = u >= 0 && u < us.count;
      const int end = has_row ? vs.count : 0;
      const T* row = image + first + (has_row ? u : 0) * shape.rows.dilation * shape.columns.input;
#pragma unroll 3
      for (int v = -vs.tap; v < static_cast<int>(shape.columns.taps) - vs.tap; ++v, to += size) {
        *to = v >= 0 && v < end ? row[v * shape.columns.dilation] : cuda::convert<T>(0.0F);
      }
    }
  }
}

/// The reverse: adds to each element of the image all that was unfolded from it. `touched` holds
/// the pixels of the image that the chunk's windows reach.
template <class T>
__global__ void fold(Fault fault, Convolution shape, Gathering rows, Gathering columns, Chunk chunk,
                     Chunk touched, Pixels pixels, int64_t count, T* image,
                     const SumOf<T>* unfolded) {
  if (fault.is_raised()) return;
  const int64_t size = chunk.size.divisor();
  for (const int64_t i : grid_stride(count)) {
    const auto [channel, column] = touched.size.divide(i);
    const Pixel pixel = pixels[touched.first + column];
    const Meetings us = rows(pixel.y);
    const Meetings vs = columns(pixel.x);
    // The row of `unfolded` and the window, counted from the chunk's first, of the first meeting.
    int64_t tap = (channel * shape.rows.taps + us.tap) * shape.columns.taps + vs.tap;
    int64_t window = (pixel.plane * shape.rows.output + us.position) * shape.columns.output +
                     vs.position - chunk.first;
    SumOf<T> sum = 0;
#pragma unroll 1
    for (int u = 0; u < us.count; ++u) {
      const int64_t first = tap * size + window;
      add_terms(sum, vs.count, [&](int v) {
        const bool is_inside = static_cast<uint64_t>(window + v * columns.position_step()) <
                               static_cast<uint64_t>(size);
        return is_inside
                   ? unfolded[first + v * (columns.tap_step() * size + columns.position_step())]
                   : 0;
      });
      tap += rows.tap_step() * shape.columns.taps;
      window += rows.position_step() * shape.columns.output;
    }
    const int64_t plane = pixel.plane * shape.groups * shape.inputs + channel;
    T& element = image[(plane * shape.rows.input + pixel.y) * shape.columns.input + pixel.x];
    element = cuda::convert<T>(cuda::convert<SumOf<T>>(element) + sum);
  }
}

template <class T>
__global__ void fill_with_bias(Fault fault, Pixels planes, int64_t count, T* image, const T* bias) {
  if (fault.is_raised()) return;
  for (const int64_t i : grid_stride(count)) image[i] = with_bias<T>(0, bias, planes[i].y);
}

/// Copies the chunk's features to `rows` of [channel, pixel], or their sums back with a bias.
template <class T>
__global__ void move_features(Fault fault, Convolution shape, Chunk chunk, Divider plane,
                              int64_t count, void* rows, T* features, const T* bias) {
  if (fault.is_raised()) return;
  for (const int64_t i : grid_stride(count)) {
    const auto [channel, column] = chunk.size.divide(i);
    const auto [n, pixel] = plane.divide(chunk.first + column);
    T& feature = features[(n * shape.groups * shape.outputs + channel) * plane.divisor() + pixel];
    if (shape.computed != Convolution::kFeatures) {
      static_cast<T*>(rows)[i] = feature;
    } else {
      feature = with_bias(static_cast<const SumOf<T>*>(rows)[i], bias, channel);
    }
  }
}

/// Pixels of the image that include all which the windows from `first` to `last` reach.
Chunk touched_by(const Convolution& shape, int64_t first, int64_t last) {
  const int64_t width = shape.columns.output;
  const bool one_row = first / width == last / width;
  const auto corner = [&](int64_t window, bool far) {
    const auto reached = [&](const kernels::Slide& slide, int64_t position) {
      return std::clamp<int64_t>(slide.source(position, far ? slide.taps - 1 : 0), 0,
                                 slide.input - 1);
    };
    const int64_t y = reached(shape.rows, window / width % shape.rows.output);
    const int64_t x = reached(shape.columns, one_row ? window % width : far ? width - 1 : 0);
    return window / shape.feature_pixels() * shape.image_pixels() + y * shape.columns.input + x;
  };
  return {corner(first, false), Divider(corner(last, true) + 1 - corner(first, false))};
}

template <class T>
void convolve_chunk(const Convolution& shape, const ConvolutionData<T>& data, const Chunk& chunk,
                    void* unfolded_rows, void* feature_rows, void* weight_sums) {
  const int64_t size = chunk.size.divisor();
  const int64_t depth = shape.depth();
  const int64_t groups = shape.groups;
  const auto matrices = [&](Convolution::Part part, void* first, int64_t rows, int64_t columns) {
    return part == shape.computed
               ? Matrices(static_cast<SumOf<T>*>(first), columns, 1, rows * columns)
               : Matrices(static_cast<T*>(first), columns, 1, rows * columns);
  };
  const Matrices unfolded = matrices(Convolution::kImage, unfolded_rows, depth, size);
  const Matrices features = matrices(Convolution::kFeatures, feature_rows, shape.outputs, size);
  const Matrices weight =
      matrices(Convolution::kWeight, weight_sums != nullptr ? weight_sums : data.weight,
               shape.outputs, depth);

  const auto move = [&] {
    const int64_t count = groups * shape.outputs * size;
    enqueue(move_features<T>, grid_for(count), shape, chunk, Divider(shape.feature_pixels()), count,
            feature_rows, data.features, data.bias);
  };
  if (shape.computed != Convolution::kFeatures) move();
  if (shape.computed == Convolution::kImage) {
    gemm({depth, size, shape.outputs, groups, unfolded, weight.transposed(), features});
    const Chunk touched = touched_by(shape, chunk.first, chunk.first + size - 1);
    const int64_t count = groups * shape.inputs * touched.size.divisor();
    return enqueue(fold<T>, grid_for(count), shape, Gathering(shape.rows), Gathering(shape.columns),
                   chunk, touched, Pixels(shape.rows.input, shape.columns.input), count, data.image,
                   static_cast<const SumOf<T>*>(unfolded_rows));
  }

  const int64_t count = groups * shape.inputs * size;
  enqueue(unfold<T>, grid_for(count), shape, chunk, Pixels(shape.rows.output, shape.columns.output),
          count, static_cast<T*>(unfolded_rows), data.image);
  if (shape.computed == Convolution::kWeight) {
    return gemm({shape.outputs, depth, size, groups, weight, features, unfolded.transposed(),
                 chunk.first > 0 ? weight : Matrices()});
  }
  gemm({shape.outputs, size, depth, groups, features, weight, unfolded});
  move();
}

}  // namespace

template <class T>
void convolve_by_unfolding(const Convolution& shape, const ConvolutionData<T>& data,
                           int64_t scratch_bytes) {
  if (shape.computed == Convolution::kImage) {
    const int64_t channels = shape.groups * shape.inputs;
    const int64_t count = shape.batch * channels * shape.image_pixels();
    enqueue(fill_with_bias<T>, grid_for(count), Pixels(channels, shape.image_pixels()), count,
            data.image, data.bias);
  }

  const int64_t pixels = shape.batch * shape.feature_pixels();
  const auto bytes_of = [&](Convolution::Part part, int64_t count) -> int64_t {
    return shape.groups * count * (part == shape.computed ? sizeof(SumOf<T>) : sizeof(T));
  };
  const int64_t unfolded_bytes = bytes_of(Convolution::kImage, shape.depth());
  const int64_t feature_bytes = bytes_of(Convolution::kFeatures, shape.outputs);
  int64_t size = std::max<int64_t>(scratch_bytes / (unfolded_bytes + feature_bytes), 1);
  if (size > kWarpSize) size -= size % kWarpSize;  // cuBLAS is fastest on aligned rows
  size = std::min(size, pixels);
  const Scratch unfolded(unfolded_bytes * size);
  const Scratch features(feature_bytes * size);
  const int64_t weights = shape.outputs * shape.depth();
  std::optional<Scratch> sums;
  if (shape.computed == Convolution::kWeight && sizeof(T) < sizeof(SumOf<T>)) {
    sums.emplace(bytes_of(Convolution::kWeight, weights));
  }
  for (int64_t first = 0; first < pixels; first += size) {
    convolve_chunk(shape, data, {first, Divider(std::min(size, pixels - first))}, unfolded.get(),
                   features.get(), sums ? sums->get() : nullptr);
  }
  if (sums) add_slices(1, shape.groups * weights, data.weight, sums->get());
}

#define SPOOLGRAD_INSTANTIATE(T) \
  template void convolve_by_unfolding(const Convolution&, const ConvolutionData<T>&, int64_t);
SPOOLGRAD_CONVOLUTION_TYPES(SPOOLGRAD_INSTANTIATE)

}  // namespace spoolgrad::cuda
