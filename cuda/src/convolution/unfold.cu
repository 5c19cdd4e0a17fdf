#include <algorithm>

#include "cuda/src/convolution/algorithms.h"
#include "cuda/src/gemm.h"
#include "cuda/src/windows.cuh"

// Convolution as a matrix product. For a chunk of the batch's pixels, scratch holds the unfolded
// image as [group, tap, pixel] and the features as [group, output, pixel]. Then in each group
//
//   features = weight unfolded,   weight = features unfoldedᵀ,   unfolded = weightᵀ features.

namespace spoolgrad::cuda {
namespace {

using kernels::Convolution;

/// Consecutive pixels of a batch, counted through all its images.
struct Chunk {
  int64_t first;
  Divider size;
};

template <class T>
__global__ void unfold(Fault fault, Convolution shape, Chunk chunk, Pixels taps, Pixels pixels,
                       int64_t count, T* unfolded, const T* image) {
  if (fault.is_raised()) return;
  for (const int64_t i : grid_stride(count)) {
    const auto [row, column] = chunk.size.divide(i);
    const Pixel tap = taps[row];
    const Pixel pixel = pixels[chunk.first + column];
    const int64_t plane = pixel.plane * shape.groups * shape.inputs + tap.plane;
    const int64_t y = shape.rows.source(pixel.y, tap.y);
    const int64_t x = shape.columns.source(pixel.x, tap.x);
    const bool inside = y >= 0 && y < shape.rows.input && x >= 0 && x < shape.columns.input;
    unfolded[i] = inside ? image[(plane * shape.rows.input + y) * shape.columns.input + x] : T(0);
  }
}

/// The reverse: adds to each element of the image all that was unfolded from it. `touched` holds
/// the pixels of the image that the chunk's windows reach.
template <class T>
__global__ void fold(Fault fault, Convolution shape, Chunk chunk, Chunk touched, Pixels pixels,
                     int64_t count, T* image, const T* unfolded) {
  if (fault.is_raised()) return;
  const int64_t size = chunk.size.divisor();
  for (const int64_t i : grid_stride(count)) {
    const auto [channel, column] = touched.size.divide(i);
    const Pixel pixel = pixels[touched.first + column];
    const T* rows = unfolded + channel * shape.rows.taps * shape.columns.taps * size;
    T sum = 0;
    for_each_window_on(shape.rows, pixel.y, [&](int64_t y, int64_t u) {
      const int64_t start =
          (pixel.plane * shape.rows.output + y) * shape.columns.output - chunk.first;
      for_each_window_on(shape.columns, pixel.x, [&](int64_t x, int64_t v) {
        const int64_t p = start + x;
        if (p >= 0 && p < size) sum += rows[(u * shape.columns.taps + v) * size + p];
      });
    });
    const int64_t plane = pixel.plane * shape.groups * shape.inputs + channel;
    image[(plane * shape.rows.input + pixel.y) * shape.columns.input + pixel.x] += sum;
  }
}

template <class T>
__global__ void fill_with_bias(Fault fault, Pixels planes, int64_t count, T* image, const T* bias) {
  if (fault.is_raised()) return;
  for (const int64_t i : grid_stride(count)) image[i] = bias != nullptr ? bias[planes[i].y] : T(0);
}

/// Copies the chunk's features to `rows` of [channel, pixel], or back with a bias.
template <class T>
__global__ void move_features(Fault fault, Convolution shape, Chunk chunk, Divider plane,
                              int64_t count, T* rows, T* features, const T* bias) {
  if (fault.is_raised()) return;
  for (const int64_t i : grid_stride(count)) {
    const auto [channel, column] = chunk.size.divide(i);
    const auto [n, pixel] = plane.divide(chunk.first + column);
    T& feature = features[(n * shape.groups * shape.outputs + channel) * plane.divisor() + pixel];
    if (shape.computed != Convolution::kFeatures) {
      rows[i] = feature;
    } else {
      feature = bias != nullptr ? rows[i] + bias[channel] : rows[i];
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
                    T* unfolded_rows, T* feature_rows) {
  const int64_t size = chunk.size.divisor();
  const int64_t depth = shape.depth();
  const int64_t groups = shape.groups;
  const Matrices<T> unfolded{unfolded_rows, size, 1, depth * size};
  const Matrices<T> features{feature_rows, size, 1, shape.outputs * size};
  const Matrices<T> weight{data.weight, depth, 1, shape.outputs * depth};

  const auto move = [&] {
    const int64_t count = groups * shape.outputs * size;
    enqueue(move_features<T>, grid_for(count), shape, chunk, Divider(shape.feature_pixels()), count,
            feature_rows, data.features, data.bias);
  };
  if (shape.computed != Convolution::kFeatures) move();
  if (shape.computed == Convolution::kImage) {
    gemm<T>({depth, size, shape.outputs, unfolded, weight.transposed().read_only(),
             features.read_only(), 1, 0, groups});
    const Chunk touched = touched_by(shape, chunk.first, chunk.first + size - 1);
    const int64_t count = groups * shape.inputs * touched.size.divisor();
    return enqueue(fold<T>, grid_for(count), shape, chunk, touched,
                   Pixels(shape.rows.input, shape.columns.input), count, data.image, unfolded_rows);
  }

  const int64_t count = groups * depth * size;
  enqueue(unfold<T>, grid_for(count), shape, chunk, Pixels(shape.rows.taps, shape.columns.taps),
          Pixels(shape.rows.output, shape.columns.output), count, unfolded_rows, data.image);
  if (shape.computed == Convolution::kWeight) {
    const T keeps_earlier = chunk.first > 0 ? 1 : 0;
    return gemm<T>({shape.outputs, depth, size, weight, features.read_only(),
                    unfolded.transposed().read_only(), 1, keeps_earlier, groups});
  }
  gemm<T>({shape.outputs, size, depth, features, weight.read_only(), unfolded.read_only(), 1, 0,
           groups});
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
  const int64_t group_bytes = shape.groups * static_cast<int64_t>(sizeof(T));
  int64_t size =
      std::max<int64_t>(scratch_bytes / group_bytes / (shape.depth() + shape.outputs), 1);
  if (size > kWarpSize) size -= size % kWarpSize;  // cuBLAS is fastest on aligned rows
  size = std::min(size, pixels);
  const Scratch unfolded(group_bytes * shape.depth() * size);
  const Scratch features(group_bytes * shape.outputs * size);
  for (int64_t first = 0; first < pixels; first += size) {
    convolve_chunk(shape, data, {first, Divider(std::min(size, pixels - first))}, unfolded.get<T>(),
                   features.get<T>());
  }
}

template void convolve_by_unfolding(const Convolution&, const ConvolutionData<float>&, int64_t);
template void convolve_by_unfolding(const Convolution&, const ConvolutionData<double>&, int64_t);

}  // namespace spoolgrad::cuda
