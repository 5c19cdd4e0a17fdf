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
__global__ void collect_wins(Fault fault, MaxPool pool, Pixels pixels, int64_t count, T* result,
                             const int32_t* positions, const T* grad) {
  if (fault.is_raised()) return;
  for (const int64_t i : grid_stride(count)) {
    const Pixel pixel = pixels[i];
    const int64_t own = pixel.y * pool.columns.input + pixel.x;
    T sum = 0;
    for_each_window_on(pool.rows, pixel.y, [&](int64_t y, int64_t /*tap*/) {
      const int64_t row = (pixel.plane * pool.rows.output + y) * pool.columns.output;
      for_each_window_on(pool.columns, pixel.x, [&](int64_t x, int64_t /*tap*/) {
        if (positions[row + x] == own) sum += grad[row + x];
      });
    });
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
    enqueue(collect_wins<T>, grid_for(count), pool, Pixels(pool.rows.input, pool.columns.input),
            count, data.get<T>(0), data.get<int32_t>(1), data.get<T>(2));
  });
}

}  // namespace spoolgrad::cuda
