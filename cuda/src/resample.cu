#include "ops/src/kernels/resample.h"

#include <type_traits>

#include "cuda/src/elements.cuh"
#include "cuda/src/windows.cuh"

namespace spoolgrad::cuda {
namespace {

using kernels::Interval;
using kernels::Resample;
using kernels::Sources;

template <class T>
__global__ void take_from_inputs(Fault fault, Resample map, Pixels pixels, int64_t count,
                                 T* outputs, const T* inputs) {
  if (fault.is_raised()) return;
  const int64_t width = map.columns.slide.input;
  for (const int64_t i : grid_stride(count)) {
    const Pixel pixel = pixels[i];
    const T* plane = inputs + pixel.plane * map.rows.slide.input * width;
    const Interval ys = map.rows.inputs(pixel.y);
    const Interval xs = map.columns.inputs(pixel.x);
    if (map.copies()) {
      outputs[i] = plane[ys.begin * width + xs.begin];
      continue;
    }
    T total = 0;
    for (int64_t y = ys.begin; y < ys.end; ++y) {
      T row = 0;
      for (int64_t x = xs.begin; x < xs.end; ++x) row += plane[y * width + x];
      total += row;
    }
    outputs[i] = total / static_cast<T>(
                             map.divisor_of(map.rows.count(pixel.y) * map.columns.count(pixel.x)));
  }
}

/// The outputs that draw on one input.
class Users {
 public:
  __device__ Users(const Sources& sources, int64_t input) : sources_(sources), input_(input) {
    if (sources.kind >= Sources::kReflect) return;
    const int64_t outputs = sources.slide.output;
    run_ = {
        first_index_where(0, outputs, [&](int64_t i) { return sources.inputs(i).end > input; }),
        first_index_where(0, outputs, [&](int64_t i) { return sources.inputs(i).begin > input; })};
  }

  template <class Body>
  __device__ void for_each(const Body& body) const {
    for (int64_t output = run_.begin; output < run_.end; ++output) body(output);
    if (sources_.kind < Sources::kReflect) return;

    // The input itself, and its copies before and after. The two ends are their own reflections.
    const kernels::Slide& slide = sources_.slide;
    for (int side = -1; side <= 1; ++side) {
      int64_t place = input_ + side * slide.input;
      if (sources_.kind == Sources::kReflect && side != 0) {
        place = (side + 1) * (slide.input - 1) - input_;
        if (place == input_) continue;
      }
      const int64_t output = place + slide.padding;
      if (output >= 0 && output < slide.output) body(output);
    }
  }

 private:
  const Sources& sources_;
  int64_t input_;
  Interval run_ = {0, 0};
};

template <class T>
__global__ void give_to_inputs(Fault fault, Resample map, Pixels pixels, int64_t count, T* inputs,
                               const T* outputs) {
  if (fault.is_raised()) return;
  const int64_t width = map.columns.slide.output;
  for (const int64_t i : grid_stride(count)) {
    const Pixel pixel = pixels[i];
    const T* plane = outputs + pixel.plane * map.rows.slide.output * width;
    const Users columns(map.columns, pixel.x);
    T sum = 0;
    Users(map.rows, pixel.y).for_each([&](int64_t y) {
      const int64_t height = map.rows.count(y);
      columns.for_each([&](int64_t x) {
        sum += plane[y * width + x] / static_cast<T>(map.divisor_of(height * map.columns.count(x)));
      });
    });
    inputs[i] = sum;
  }
}

}  // namespace

template <>
void run(const Resample& kernel, Pointers data) {
  const int64_t rows = kernel.adjoint ? kernel.rows.slide.input : kernel.rows.slide.output;
  const int64_t columns = kernel.adjoint ? kernel.columns.slide.input : kernel.columns.slide.output;
  const int64_t count = kernel.planes * rows * columns;
  const auto start = [&]<class T>(void (*pass)(Fault, Resample, Pixels, int64_t, T*, const T*)) {
    enqueue(pass, grid_for(count), kernel, Pixels(rows, columns), count, data.get<T>(0),
            data.get<T>(1));
  };
  if (kernel.adjoint) {
    cuda::dispatch<float, double>("resample", kernel.dtype, [&]<class T>(std::type_identity<T>) {
      start(give_to_inputs<T>);
    });
  } else {
    cuda::dispatch<float, double, int32_t, int64_t>(
        "resample", kernel.dtype,
        [&]<class T>(std::type_identity<T>) { start(take_from_inputs<T>); });
  }
}

}  // namespace spoolgrad::cuda
