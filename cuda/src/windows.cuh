#pragma once

#include <algorithm>
#include <cstdint>
#include <numeric>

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

/// The taps that meet something along one axis, and the positions of what they meet: the first of
/// each, and how many. Both are evenly spaced, so a loop over them needs no test of bounds.
struct Meetings {
  __device__ static Meetings of(int64_t tap, int64_t position, int64_t count) {
    if (count <= 0) return {0, 0, 0};
    return {static_cast<int>(tap), static_cast<int>(position), static_cast<int>(count)};
  }

  int tap, position, count;
};

/// Finds the elements of the input that a window holds.
struct Covering {
  /// From one meeting to the next.
  constexpr int64_t tap_step() const { return 1; }
  constexpr int64_t position_step() const { return slide.dilation; }

  __device__ Meetings operator()(int64_t window) const {
    const auto [begin, end] = slide.taps_inside(window);
    return Meetings::of(begin, slide.source(window, begin), end - begin);
  }

  kernels::Slide slide;
};

/// The other way: finds the windows that hold an element of the input.
class Gathering {
 public:
  explicit Gathering(const kernels::Slide& slide)
      : slide_(slide),
        stride_(slide.stride),
        dilation_(slide.dilation),
        taps_apart_(slide.stride / std::gcd(slide.stride, slide.dilation)),
        windows_apart_(slide.dilation / std::gcd(slide.stride, slide.dilation)) {}

  constexpr int64_t tap_step() const { return taps_apart_.divisor(); }
  constexpr int64_t position_step() const { return -windows_apart_.divisor(); }

  __device__ Meetings operator()(int64_t element) const {
    const int64_t padded = element + slide_.padding;
    // Earlier taps would belong to windows after the last.
    int64_t tap = std::max<int64_t>(padded - (slide_.output - 1) * slide_.stride, 0);
    if (slide_.stride == 1 && slide_.dilation == 1) {
      return Meetings::of(tap, padded - tap, std::min(slide_.taps, padded + 1) - tap);
    }
    tap = dilation_.divide(tap + slide_.dilation - 1).quotient;
    while (tap < slide_.taps && tap * slide_.dilation <= padded) {
      const auto [window, off] = stride_.divide(padded - tap * slide_.dilation);
      if (off == 0) {
        return Meetings::of(tap, window,
                            1 + std::min(windows_apart_.divide(window).quotient,
                                         taps_apart_.divide(slide_.taps - 1 - tap).quotient));
      }
      tap += slide_.dilation == 1 ? off : 1;
    }
    return {0, 0, 0};
  }

 private:
  kernels::Slide slide_;
  Divider stride_, dilation_, taps_apart_, windows_apart_;
};

/// Adds `term(0)` to `term(count - 1)` to `sum` in order. A few of them load their numbers at once.
template <class T, class Term>
__device__ void add_terms(T& sum, int count, Term term) {
  constexpr int kBatch = 3;
#pragma unroll 1
  for (int first = 0; first < count; first += kBatch) {
    T batch[kBatch];
#pragma unroll
    for (int i = 0; i < kBatch; ++i) batch[i] = term(first + i < count ? first + i : first);
#pragma unroll
    for (int i = 0; i < kBatch; ++i) sum += first + i < count ? batch[i] : T(0);
  }
}

}  // namespace spoolgrad::cuda
