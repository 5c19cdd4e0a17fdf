#include "ops/src/kernels/copy.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "core/src/parallel.h"
#include "ops/src/cpu/convert.h"
#include "ops/src/cpu/loop.h"
#include "ops/src/cpu/simd/vec.h"
#include "ops/src/kernels/run.h"

namespace spoolgrad::cpu {
namespace {

// Turns over one tile of at most kLanes by kLanes elements. T only carries the bits.
template <class T>
void transpose_tile(T* to, int64_t to_stride, const T* from, int64_t from_stride, int64_t rows,
                    int64_t columns) {
  using V = Vec<T>;
  V tile[V::kLanes];
  if (rows == V::kLanes && columns == V::kLanes) {
    for (int i = 0; i < V::kLanes; ++i) tile[i] = V::load(from + i * from_stride);
    transpose(tile);
    for (int i = 0; i < V::kLanes; ++i) tile[i].store(to + i * to_stride);
    return;
  }
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t i = 0; i < columns; ++i) {
      std::memcpy(to + row * to_stride + i, from + i * from_stride + row, sizeof(T));
    }
  }
}

// A copy that reads along one loop and writes along another goes tile by tile, so that both
// sides use whole cache lines.
template <class T>
void copy_transposed(const LoopPlan& plan, int across, T* to, const T* from) {
  constexpr int64_t kTile = Vec<T>::kLanes;
  constexpr int64_t kBand = 128 / sizeof(T);
  const int64_t rows = plan.sizes[across];
  const int64_t columns = plan.sizes[0];
  const int64_t to_stride = plan.strides[across][0];
  const int64_t from_stride = plan.strides[0][1];
  const int64_t bands = (rows + kBand - 1) / kBand;

  LoopPlan matrices = plan;
  matrices.sizes[0] = matrices.sizes[across] = 1;
  const auto copy_band = [&](const int64_t* at, int64_t first_row) {
    for (int64_t column = 0; column < columns; column += kTile) {
      for (int64_t row = first_row; row < std::min(first_row + kBand, rows); row += kTile) {
        transpose_tile(to + at[0] + row * to_stride + column, to_stride,
                       from + at[1] + column * from_stride + row, from_stride,
                       std::min(kTile, rows - row), std::min(kTile, columns - column));
      }
    }
  };
  const int64_t count = plan.numel / (rows * columns) * bands;
  detail::parallel_for(count, kBand * columns, [&](int64_t begin, int64_t end) {
    for (int64_t item = begin; item < end; ++item) {
      for_each_run(matrices, item / bands, item / bands + 1,
                   [&](const int64_t* at, int64_t) { copy_band(at, item % bands * kBand); });
    }
  });
}

void copy_runs(const kernels::Copy& kernel, Pointers data) {
  const LoopPlan& plan = kernel.plan;
  std::byte* to = data.get(0);
  const std::byte* from = data.get(1) != nullptr ? data.get(1) : kernel.constant.bytes;
  const auto to_size = static_cast<int64_t>(elementSize(kernel.to));
  const auto from_size = static_cast<int64_t>(elementSize(kernel.from));
  const ConvertRun convert = converter(kernel.to, kernel.from);
  detail::parallel_for(plan.numel, 1, [&](int64_t begin, int64_t end) {
    for_each_run(plan, begin, end, [&](const int64_t* at, int64_t count) {
      convert(to + at[0] * to_size, plan.strides[0][0], from + at[1] * from_size,
              plan.strides[0][1], count);
    });
  });
}

}  // namespace

template <>
void run(const kernels::Copy& kernel, Pointers data) {
  const LoopPlan& plan = kernel.plan;
  const size_t to_size = elementSize(kernel.to);
  // Complex numbers may be aligned to half their size only, so they take the general way.
  if (const int across = kernel.transposed_loop(); across != 0) {
    if (to_size == sizeof(float)) {
      return copy_transposed(plan, across, data.get<float>(0), data.get<float>(1));
    }
    if (to_size == sizeof(double) && !isComplexType(kernel.to)) {
      return copy_transposed(plan, across, data.get<double>(0), data.get<double>(1));
    }
  }
  // Each run costs a call, so a very short innermost loop changes places with a longer one.
  constexpr int64_t kShortRun = 4;
  if (plan.dims > 1 && plan.sizes[0] <= kShortRun && plan.sizes[1] > kShortRun * kShortRun) {
    kernels::Copy swapped = kernel;
    std::swap(swapped.plan.sizes[0], swapped.plan.sizes[1]);
    std::swap(swapped.plan.strides[0], swapped.plan.strides[1]);
    return copy_runs(swapped, data);
  }
  copy_runs(kernel, data);
}

}  // namespace spoolgrad::cpu
