#include <algorithm>
#include <concepts>
#include <numeric>
#include <utility>

#include "core/src/dtypes.h"
#include "ops/src/cpu/convolution/blocks.h"
#include "ops/src/cpu/convolution/depthwise.h"
#include "ops/src/cpu/convolution/pointwise.h"
#include "ops/src/cpu/convolution/winograd.h"
#include "ops/src/cpu/loop.h"
#include "ops/src/kernels/run.h"

// Chooses a kernel for the forward pass, the input gradient or the weight gradient, by the shape:
// the depthwise one, plain products, Winograd's, or the direct one, which serves any shape. The
// input gradient is a forward pass with the weight flipped and its channels swapped.

namespace spoolgrad::cpu {
namespace {

using kernels::Convolution;
using kernels::Slide;

/// The same work with longer rows, where the memory allows that.
Convolution with_long_rows(Convolution shape) {
  if (!shape.columns.is_pointwise()) return shape;
  if (shape.columns.input == 1) {
    std::swap(shape.rows, shape.columns);
  } else if (shape.rows.is_pointwise()) {
    shape.columns.input = shape.columns.output = shape.image_pixels();
    shape.rows = {};
  }
  return shape;
}

/// With a stride of s, only certain taps ever touch every s-th position of the input. Those
/// positions are a "phase", and each phase is a convolution of the output with a stride of 1.
struct Phase {
  /// How far apart the taps of one phase are.
  static int64_t period(const Slide& s) { return s.stride / std::gcd(s.stride, s.dilation); }
  /// How many phases have a tap.
  static int64_t count(const Slide& s) { return std::min(period(s), s.taps); }

  Phase(const Slide& s, int64_t first_tap) : tap_step(period(s)) {
    const int64_t taps = (s.taps - 1 - first_tap) / tap_step + 1;
    last_tap = first_tap + (taps - 1) * tap_step;
    first = (s.source(0, first_tap) % s.stride + s.stride) % s.stride;
    slide = {.input = s.output,
             .output = divide_up(s.input - first, s.stride),
             .taps = taps,
             .padding = (s.source(0, last_tap) - first) / s.stride,
             .dilation = tap_step * s.dilation / s.stride};
  }

  int64_t tap_step, last_tap;
  int64_t first;  // position in the input
  Slide slide;
};

/// Calls `body(part, y, x)` for each phase of an image, with the convolution that gives it.
template <class Body>
void for_each_phase(const Convolution& shape, const Body& body) {
  Convolution part = shape;
  std::swap(part.inputs, part.outputs);
  for (int64_t i = 0; i < Phase::count(shape.rows); ++i) {
    for (int64_t j = 0; j < Phase::count(shape.columns); ++j) {
      const Phase y(shape.rows, i);
      const Phase x(shape.columns, j);
      part.rows = y.slide;
      part.columns = x.slide;
      if (y.slide.output > 0 && x.slide.output > 0) body(part, y, x);
    }
  }
}

template <class T>
void compute_features(const Convolution& shape, const Correlated<T>& operands, T* scratch) {
  if (pointwise::suits<T>(shape)) return pointwise::correlate(shape, operands);
  if constexpr (std::same_as<T, float>) {
    if (winograd::correlate(shape, operands, scratch)) return;
    if (operands.epilogue != nullptr) operands.epilogue->restart();
  }
  correlate(shape, operands, scratch);
}

template <class T>
int64_t scratch_for_features(const Convolution& shape) {
  if (pointwise::suits<T>(shape)) return 0;
  return std::max(correlation_scratch<T>(shape), winograd::correlation_scratch(shape));
}

template <class T>
void compute_weight(const Convolution& shape, const T* image, const T* features, T* weight,
                    T* scratch) {
  if (depthwise::suits<T>(shape)) {
    return depthwise::weight_gradient(shape, image, features, weight, scratch);
  }
  if (pointwise::suits<T>(shape)) {
    return pointwise::weight_gradient(shape, image, features, weight, scratch);
  }
  if constexpr (std::same_as<T, float>) {
    if (winograd::weight_gradient(shape, image, features, weight, scratch)) return;
  }
  weight_gradient(shape, image, features, weight, scratch);
}

template <class T>
int64_t slices_for_weight(const Convolution& shape) {
  if (depthwise::suits<T>(shape)) return depthwise::count_slices<T>(shape);
  if (pointwise::suits<T>(shape)) return pointwise::count_slices<T>(shape);
  return std::max(count_slices<T>(shape), winograd::count_slices(shape));
}

template <class T>
void fill_with_bias(const Convolution& shape, const T* bias, T* image) {
  const int64_t channels = shape.groups * shape.inputs;
  const int64_t pixels = shape.image_pixels();
  parallel_for_each(shape.batch * channels, pixels, [&](int64_t i) {
    std::fill_n(image + i * pixels, pixels, bias ? bias[i % channels] : T(0));
  });
}

template <class T>
void compute_image(const Convolution& shape, T* image, const Planes<const T>& weight,
                   const T* features, const T* bias, T* scratch) {
  const Slide& rows = shape.rows;
  const Slide& columns = shape.columns;
  const Planes<T> whole = image_planes(shape, image);
  const int64_t group_stride = shape.outputs * shape.depth();
  if constexpr (std::same_as<T, float>) {
    const Planes<const T> swapped{weight.data,
                                  {weight.strides[1], weight.strides[0], columns.taps, 1}};
    const Correlated<T> operands{features, swapped, group_stride, bias, whole};
    if (winograd::correlate(winograd::transposed(shape), operands, scratch, true)) return;
  }
  if (Phase::count(rows) < rows.stride || Phase::count(columns) < columns.stride) {
    fill_with_bias(shape, bias, image);
  }
  for_each_phase(shape, [&](const Convolution& part, const Phase& y, const Phase& x) {
    const Planes<const T> mirrored{
        weight.at(0, 0, y.last_tap, x.last_tap),
        {weight.strides[1], weight.strides[0], -y.tap_step * columns.taps, -x.tap_step}};
    const Planes<T> phase{
        whole.at(0, 0, y.first, x.first),
        {whole.strides[0], whole.strides[1], rows.stride * columns.input, columns.stride}};
    compute_features(part, {features, mirrored, group_stride, bias, phase}, scratch);
  });
}

template <class T>
void convolve(const Convolution& shape, Pointers data, ImageEpilogue* epilogue = nullptr) {
  T* image = data.get<T>(0);
  T* features = data.get<T>(2);
  const T* bias = data.get<T>(3);
  T* scratch = data.get<T>(4);
  const auto weight =
      Planes<const T>::row_major(data.get<T>(1), shape.inputs, shape.rows.taps, shape.columns.taps);
  if (shape.computed == Convolution::kWeight) {
    compute_weight(shape, image, features, data.get<T>(1), scratch);
  } else if (depthwise::suits<T>(shape)) {
    if (shape.computed == Convolution::kImage) std::swap(image, features);
    depthwise::filter(shape, image, weight.data, bias, features);
  } else if (shape.computed == Convolution::kImage) {
    compute_image(shape, image, weight, features, bias, scratch);
  } else {
    compute_features(shape,
                     {image, weight, shape.outputs * shape.depth(), bias,
                      feature_planes(shape, features), epilogue},
                     scratch);
  }
}

}  // namespace

int64_t scratch_size(const Convolution& convolution) {
  const Convolution shape = with_long_rows(convolution);
  return detail::dispatch<float, double>(
      "convolution", shape.dtype, [&]<class T>(std::type_identity<T>) {
        if (shape.computed == Convolution::kWeight) {
          const int64_t slices = slices_for_weight<T>(shape);
          return slices > 1 ? slices * weight_size(shape) : 0;
        }
        if (depthwise::suits<T>(shape)) return int64_t{0};
        if (shape.computed == Convolution::kFeatures) return scratch_for_features<T>(shape);
        int64_t largest = winograd::correlation_scratch(winograd::transposed(shape), true);
        for_each_phase(shape, [&](const Convolution& part, const Phase&, const Phase&) {
          largest = std::max(largest, scratch_for_features<T>(part));
        });
        return largest;
      });
}

template <>
void run(const Convolution& kernel, Pointers data) {
  detail::dispatch<float, double>("convolution", kernel.dtype, [&]<class T>(std::type_identity<T>) {
    convolve<T>(with_long_rows(kernel), data);
  });
}

template <>
void run_with_epilogue(const Convolution& kernel, Pointers data, const FusedRun& epilogue) {
  detail::dispatch<float, double>("convolution", kernel.dtype, [&]<class T>(std::type_identity<T>) {
    const Convolution shape = with_long_rows(kernel);
    // One thread takes a whole image, so there must be enough of those.
    if (depthwise::suits<T>(shape) || shape.batch < 2 * get_num_threads()) {
      convolve<T>(shape, data);
      return epilogue.run();
    }
    ImageEpilogue of_images(epilogue, shape.batch);
    convolve<T>(shape, data, &of_images);
  });
}

}  // namespace spoolgrad::cpu
