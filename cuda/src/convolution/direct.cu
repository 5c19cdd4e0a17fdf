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
__device__ SumOf<T> product_of(T a, T b) {
  return cuda::convert<SumOf<T>>(a) * cuda::convert<SumOf<T>>(b);
}

/// Features from the image, with Covering; or with Gathering, the image from the features.
template <class Search>
struct Correlation {
  Search rows, columns;
  /// The result's pixels, its channels in a group, and the groups.
  Pixels pixels;
  Divider channels, groups;
  /// The source's channels in a group, the elements in one of them, and those in one of its rows.
  int64_t sources, plane, width;
  /// In the weight: from one group, channel of the result, channel of the source and row to the
  /// next.
  int64_t to_group, to_channel, to_source, to_row;
};

template <class T, class Search>
__global__ void correlate(Fault fault, const __grid_constant__ Correlation<Search> c, int64_t count,
                          T* result, const T* source, const T* weight, const T* bias) {
  if (fault.is_raised()) return;
  for (const int64_t index : grid_stride(count)) {
    const Pixel pixel = c.pixels[index];
    const auto [image_and_group, channel] = c.channels.divide(pixel.plane);
    const int64_t group = c.groups.divide(image_and_group).remainder;
    const Meetings us = c.rows(pixel.y);
    const Meetings vs = c.columns(pixel.x);
    int64_t first_x = image_and_group * c.sources * c.plane + us.position * c.width + vs.position;
    int64_t first_w = group * c.to_group + channel * c.to_channel + us.tap * c.to_row + vs.tap;
    SumOf<T> sum = 0;
#pragma unroll 1
    for (int64_t i = 0; i < c.sources; ++i, first_x += c.plane, first_w += c.to_source) {
#pragma unroll 1
      for (int u = 0; u < us.count; ++u) {
        const T* x = source + first_x + u * (c.rows.position_step() * c.width);
        const T* w = weight + first_w + u * (c.rows.tap_step() * c.to_row);
        add_terms(sum, vs.count, [&](int v) {
          return product_of(x[v * c.columns.position_step()], w[v * c.columns.tap_step()]);
        });
      }
    }
    result[index] = with_bias(sum, bias, group * c.channels.divisor() + channel);
  }
}

/// How the long sum of each weight is shared out. It runs over the columns of features of all
/// images, and slice s takes every `slices`-th of those from s on.
struct WeightSlices {
  Divider slices, inputs, outputs, columns;
  Pixels taps;
  int64_t weights;
};

/// Writes [slice, weight].
template <class T>
__global__ void sum_slices(Fault fault, Convolution shape, WeightSlices cut, SumOf<T>* partial,
                           const T* image, const T* features) {
  if (fault.is_raised()) return;
  const int64_t slices = cut.slices.divisor();
  const kernels::Slide &rows = shape.rows, &columns = shape.columns;
  for (const int64_t index : grid_stride(cut.weights * slices)) {
    const auto [weight, slice] = cut.slices.divide(index);
    const Pixel tap = cut.taps[weight];
    const auto [output, input_in_group] = cut.inputs.divide(tap.plane);
    const int64_t input = cut.outputs.divide(output).quotient * shape.inputs + input_in_group;
    const Interval ys =
        kernels::steps_inside(rows.source(0, tap.y), rows.stride, rows.output, rows.input);
    SumOf<T> sum = 0;
    for (int64_t column = slice; column < shape.batch * columns.output; column += slices) {
      const auto [n, window] = cut.columns.divide(column);
      const int64_t x = columns.source(window, tap.x);
      if (x < 0 || x >= columns.input || ys.begin >= ys.end) continue;
      const T* from = image + (n * shape.groups * shape.inputs + input) * shape.image_pixels() +
                      rows.source(ys.begin, tap.y) * columns.input + x;
      const T* to = features +
                    (n * shape.groups * shape.outputs + output) * shape.feature_pixels() +
                    ys.begin * columns.output + window;
      SumOf<T> own = 0;
      add_terms(own, static_cast<int>(ys.end - ys.begin), [&](int y) {
        return product_of(from[y * (rows.stride * columns.input)], to[y * columns.output]);
      });
      sum += own;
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
  constexpr int64_t kMaxSlices = 2048;
  constexpr int64_t kEnoughThreads = 1 << 20;
  const int64_t weights = shape.groups * shape.outputs * shape.depth();
  const int64_t slices = std::min(
      {shape.batch * shape.columns.output, divide_up(kEnoughThreads, weights), kMaxSlices});
  const WeightSlices cut{Divider(slices),
                         Divider(shape.inputs),
                         Divider(shape.outputs),
                         Divider(shape.columns.output),
                         Pixels(shape.rows.taps, shape.columns.taps),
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
  const kernels::Slide &rows = shape.rows, &columns = shape.columns;
  const int64_t taps = rows.taps * columns.taps;
  const int64_t to_group = shape.outputs * shape.depth();
  const int64_t all_groups = shape.batch * shape.groups;
  const auto start = [&]<class Search>(const Correlation<Search>& c, int64_t count, T* result,
                                       const T* source) {
    enqueue(correlate<T, Search>, grid_for(count), c, count, result, source, data.weight,
            data.bias);
  };
  if (shape.computed == Convolution::kImage) {
    start(Correlation<Gathering>{Gathering(rows), Gathering(columns),
                                 Pixels(rows.input, columns.input), Divider(shape.inputs),
                                 Divider(shape.groups), shape.outputs, shape.feature_pixels(),
                                 columns.output, to_group, taps, shape.depth(), columns.taps},
          all_groups * shape.inputs * shape.image_pixels(), data.image, data.features);
  } else {
    start(Correlation<Covering>{{rows},
                                {columns},
                                Pixels(rows.output, columns.output),
                                Divider(shape.outputs),
                                Divider(shape.groups),
                                shape.inputs,
                                shape.image_pixels(),
                                columns.input,
                                to_group,
                                shape.depth(),
                                taps,
                                columns.taps},
          all_groups * shape.outputs * shape.feature_pixels(), data.features, data.image);
  }
}

#define SPOOLGRAD_INSTANTIATE(T)                                                  \
  template void convolve_directly(const Convolution&, const ConvolutionData<T>&); \
  template void add_slices(int64_t, int64_t, T*, const void*);
SPOOLGRAD_CONVOLUTION_TYPES(SPOOLGRAD_INSTANTIATE)

}  // namespace spoolgrad::cuda
