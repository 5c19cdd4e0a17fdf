#pragma once

#include <cstdint>

#include "cuda/src/elements.cuh"
#include "cuda/src/enqueue.cuh"
#include "cuda/src/walk.cuh"
#include "ops/src/kernels/slide.h"

// What kernels on images share. No thread adds to another's element, so a gradient is gathered: a
// thread takes one input, and looks for the windows that hold it.

namespace spoolgrad::cuda {

struct Pixel {
  int64_t plane, y, x;
};

/// From a position in row-major [planes, rows, columns] to its coordinates.
class Pixels {
 public:
  Pixels(int64_t rows, int64_t columns) : rows_(rows), columns_(columns) {}

  __device__ Pixel operator[](int64_t position) const {
    const auto [row, x] = columns_.divide(position);
    const auto [plane, y] = rows_.divide(row);
    return {plane, y, x};
  }

 private:
  Divider rows_, columns_;
};

/// A channel's sum, with its bias if there is one, rounded once.
template <class T>
__device__ T with_bias(SumOf<T> sum, const T* bias, int64_t channel) {
  return cuda::convert<T>(bias != nullptr ? sum + cuda::convert<SumOf<T>>(bias[channel]) : sum);
}

/// Calls `body(window, tap)` for each window that has a tap on this position of the input.
template <class Body>
__device__ void for_each_window_on(const kernels::Slide& slide, int64_t position,
                                   const Body& body) {
  // A GPU divides 32 bits much sooner than 64. Only a dilation can make the padding need more.
  const auto stride = static_cast<uint32_t>(slide.stride);
  const int64_t padded = position + slide.padding;
  if (slide.dilation == 1) {
    int64_t window = std::min<int64_t>(static_cast<uint32_t>(padded) / stride, slide.output - 1);
    for (; window >= 0 && padded - window * stride < slide.taps; --window) {
      body(window, padded - window * stride);
    }
    return;
  }
  for (int64_t tap = 0; tap < slide.taps && tap * slide.dilation <= padded; ++tap) {
    const int64_t start = padded - tap * slide.dilation;
    const int64_t window =
        start <= UINT32_MAX ? static_cast<uint32_t>(start) / stride : start / stride;
    if (window * stride == start && window < slide.output) body(window, tap);
  }
}

}  // namespace spoolgrad::cuda
