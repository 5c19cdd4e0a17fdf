#include "ops/src/kernels/max_pool.h"

#include "cuda/src/elements.cuh"
#include "cuda/src/windows.cuh"

namespace spoolgrad::cuda {
namespace {

using kernels::MaxPool;

template <class T>
__global__ void pool_maxima(Fault fault, MaxPool pool, Pixels windows, int64_t count, T* values,
                            int32_t* positions, const T* input) {
  if (fault.is_raised()) return;
  for (const int64_t i : grid_stride(count)) {
    const Pixel window = windows[i];
    const T* plane = input + window.plane * pool.rows.input * pool.columns.input;
    const int64_t winner = pool.winner(plane, window.y, window.x);
    values[i] = plane[winner];
    if (positions != nullptr) positions[i] = static_cast<int32_t>(winner);
  }
}

template <class T>
__global__ void collect_wins(Fault fault, MaxPool pool, Gathering rows, Gathering columns,
                             Pixels pixels, int64_t count, T* result, const int32_t* positions,
                             const T* grad) {
  if (fault.is_raised()) return;
  for (const int64_t i : grid_stride(count)) {
    const Pixel pixel = pixels[i];
    const int64_t own = pixel.y * pool.columns.input + pixel.x;
    T sum = 0;
    const Meetings us = rows(pixel.y);
    const Meetings vs = columns(pixel.x);
    for (int u = 0; u < us.count; ++u) {
      const int64_t row = pixel.plane * pool.rows.output + us.position + u * rows.position_step();
      for (int v = 0; v < vs.count; ++v) {
        const int64_t window =
            row * pool.columns.output + vs.position + v * columns.position_step();
        if (positions[window] == own) sum += grad[window];
      }
    }
    result[i] = sum;
  }
}

}  // namespace

template <>
void run(const MaxPool& kernel, Pointers data) {
  const int64_t count = kernel.planes * kernel.rows.output * kernel.columns.output;
  cuda::dispatch<float, double, int32_t, int64_t>(
      "max_pool", kernel.dtype, [&]<class T>(std::type_identity<T>) {
        enqueue(pool_maxima<T>, grid_for(count), kernel,
                Pixels(kernel.rows.output, kernel.columns.output), count, data.get<T>(0),
                data.get<int32_t>(1), data.get<T>(2));
      });
}

template <>
void run(const kernels::MaxPoolBackward& kernel, Pointers data) {
  const MaxPool& pool = kernel.forward;
  const int64_t count = pool.planes * pool.rows.input * pool.columns.input;
  cuda::dispatch<float, double>("max_pool", pool.dtype, [&]<class T>(std::type_identity<T>) {
    enqueue(collect_wins<T>, grid_for(count), pool, Gathering(pool.rows), Gathering(pool.columns),
            Pixels(pool.rows.input, pool.columns.input), count, data.get<T>(0),
            data.get<int32_t>(1), data.get<T>(2));
  });
}

}  // namespace spoolgrad::cuda
