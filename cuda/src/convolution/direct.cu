#include <algorithm>

#include "cuda/src/convolution/algorithms.h"
#include "cuda/src/elements.cuh"
#include "cuda/src/fold.cuh"
#include "cuda/src/windows.cuh"

// Each thread works out one sum as the definition has it. Neighbouring threads take neighbouring
// pixels, so they read the image side by side and all read the same weight.

namespace spoolgrad::cuda {
namespace {

using kernels::Convolution;
using kernels::Interval;

template <class T>
__device__ SumOf<T> add_product(SumOf<T> sum, T a, T b) {
  return fma(cuda::convert<SumOf<T>>(a), cuda::convert<SumOf<T>>(b), sum);
}

/// Where a plane of an image or of features belongs.
struct Channel {
  __device__ Channel(int64_t plane, const Divider& per_group, const Divider& groups) {
    const auto [both, index] = per_group.divide(plane);
    image_and_group = both;
    group = groups.divide(both).remainder;
    in_group = index;
    in_image = group * per_group.divisor() + index;
  }

  int64_t image_and_group, group, in_group, in_image;
};

template <class T>
__global__ void sum_features(Fault fault, Convolution shape, Pixels pixels, Divider outputs,
                             Divider groups, int64_t count, ConvolutionData<T> data) {
  if (fault.is_raised()) return;
  const int64_t taps = shape.rows.taps * shape.columns.taps;
  const int64_t plane = shape.image_pixels();
  for (const int64_t index : grid_stride(count)) {
    const Pixel pixel = pixels[index];
    const Channel channel(pixel.plane, outputs, groups);
    const T* image = data.image + channel.image_and_group * shape.inputs * plane;
    const T* weight = data.weight + channel.in_image * shape.depth();
    const Interval us = shape.rows.taps_inside(pixel.y);
    const Interval vs = shape.columns.taps_inside(pixel.x);
    SumOf<T> sum = 0;
    for (int64_t u = us.begin; u < us.end; ++u) {
      const T* row = image + shape.rows.source(pixel.y, u) * shape.columns.input;
      for (int64_t v = vs.begin; v < vs.end; ++v) {
        const T* x = row + shape.columns.source(pixel.x, v);
        const T* w = weight + u * shape.columns.taps + v;
        for (int64_t i = 0; i < shape.inputs; ++i)
          sum = add_product(sum, x[i * plane], w[i * taps]);
      }
    }
    data.features[index] = with_bias(sum, data.bias, channel.in_image);
  }
}

template <class T>
__global__ void sum_image(Fault fault, Convolution shape, Pixels pixels, Divider inputs,
                          Divider groups, int64_t count, ConvolutionData<T> data) {
  if (fault.is_raised()) return;
  const int64_t taps = shape.rows.taps * shape.columns.taps;
  const int64_t plane = shape.feature_pixels();
  const int64_t depth = shape.depth();
  for (const int64_t index : grid_stride(count)) {
    const Pixel pixel = pixels[index];
    const Channel channel(pixel.plane, inputs, groups);
    const T* features = data.features + channel.image_and_group * shape.outputs * plane;
    const T* weight = data.weight + channel.group * shape.outputs * depth + channel.in_group * taps;
    SumOf<T> sum = 0;
    for_each_window_on(shape.rows, pixel.y, [&](int64_t y, int64_t u) {
      for_each_window_on(shape.columns, pixel.x, [&](int64_t x, int64_t v) {
        const T* f = features + y * shape.columns.output + x;
        const T* w = weight + u * shape.columns.taps + v;
        for (int64_t o = 0; o < shape.outputs; ++o)
          sum = add_product(sum, f[o * plane], w[o * depth]);
      });
    });
    data.image[index] = with_bias(sum, data.bias, channel.in_image);
  }
}

/// How the long sum of each weight is shared out: slice s takes every `slices`-th pixel from s on.
struct WeightSlices {
  Divider slices, inputs, outputs;
  Pixels taps, pixels;
  int64_t weights;
};

/// Writes [slice, weight].
template <class T>
__global__ void sum_slices(Fault fault, Convolution shape, WeightSlices cut, SumOf<T>* partial,
                           const T* image, const T* features) {
  if (fault.is_raised()) return;
  const int64_t slices = cut.slices.divisor();
  for (const int64_t index : grid_stride(cut.weights * slices)) {
    const auto [weight, slice] = cut.slices.divide(index);
    const Pixel tap = cut.taps[weight];
    const auto [output, input_in_group] = cut.inputs.divide(tap.plane);
    const int64_t input = cut.outputs.divide(output).quotient * shape.inputs + input_in_group;
    SumOf<T> sum = 0;
    for (int64_t p = slice; p < shape.batch * shape.feature_pixels(); p += slices) {
      const Pixel pixel = cut.pixels[p];
      const int64_t y = shape.rows.source(pixel.y, tap.y);
      const int64_t x = shape.columns.source(pixel.x, tap.x);
      if (y < 0 || y >= shape.rows.input || x < 0 || x >= shape.columns.input) continue;
      const int64_t first_group = pixel.plane * shape.groups;
      const T* from = image + (first_group * shape.inputs + input) * shape.image_pixels();
      const T* to = features + (first_group * shape.outputs + output) * shape.feature_pixels();
      sum = add_product(sum, from[y * shape.columns.input + x],
                        to[pixel.y * shape.columns.output + pixel.x]);
    }
    partial[slice * cut.weights + weight] = sum;
  }
}

/// A source and a sink for fold_lines.
template <class T>
struct SlicesOfWeights {
  __device__ auto operator()(int64_t line) const {
    return [first = sums + line, step = count](int64_t slice) { return first[slice * step]; };
  }
  __device__ void operator()(int64_t line, SumOf<T> total) const {
    weight[line] = cuda::convert<T>(total);
  }

  int64_t count;
  T* weight;
  const SumOf<T>* sums;
};

template <class T>
void sum_weight(const Convolution& shape, const ConvolutionData<T>& data) {
  constexpr int64_t kPixelsPerSlice = 32;
  constexpr int64_t kMaxSlices = 512;
  constexpr int64_t kEnoughThreads = 1 << 20;
  const int64_t weights = shape.groups * shape.outputs * shape.depth();
  const int64_t slices = std::min({divide_up(shape.batch * shape.feature_pixels(), kPixelsPerSlice),
                                   divide_up(kEnoughThreads, weights), kMaxSlices});
  const WeightSlices cut{Divider(slices),
                         Divider(shape.inputs),
                         Divider(shape.outputs),
                         Pixels(shape.rows.taps, shape.columns.taps),
                         Pixels(shape.rows.output, shape.columns.output),
                         weights};
  const Scratch partial(weights * slices * sizeof(SumOf<T>));
  enqueue(sum_slices<T>, grid_for(weights * slices), shape, cut, partial.get<SumOf<T>>(),
          data.image, data.features);
  add_slices(slices, weights, data.weight, partial.get());
}

}  // namespace

template <class T>
void add_slices(int64_t slices, int64_t count, T* weight, const void* sums) {
  const SlicesOfWeights<T> both{count, weight, static_cast<const SumOf<T>*>(sums)};
  fold_lines({count, slices, count}, SumOf<T>(0), Plus(), both, both);
}

template <class T>
void convolve_directly(const Convolution& shape, const ConvolutionData<T>& data) {
  if (shape.computed == Convolution::kWeight) return sum_weight(shape, data);
  const auto start = [&](auto kernel, int64_t channels, int64_t rows, int64_t columns) {
    const int64_t count = shape.batch * shape.groups * channels * rows * columns;
    enqueue(kernel, grid_for(count), shape, Pixels(rows, columns), Divider(channels),
            Divider(shape.groups), count, data);
  };
  if (shape.computed == Convolution::kImage) {
    start(sum_image<T>, shape.inputs, shape.rows.input, shape.columns.input);
  } else {
    start(sum_features<T>, shape.outputs, shape.rows.output, shape.columns.output);
  }
}

#define SPOOLGRAD_INSTANTIATE(T)                                                  \
  template void convolve_directly(const Convolution&, const ConvolutionData<T>&); \
  template void add_slices(int64_t, int64_t, T*, const void*);
SPOOLGRAD_CONVOLUTION_TYPES(SPOOLGRAD_INSTANTIATE)

}  // namespace spoolgrad::cuda
