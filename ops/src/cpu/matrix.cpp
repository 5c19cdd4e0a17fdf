#include "ops/src/kernels/matrix.h"

#include <spoolgrad/core/process.h>

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <vector>

#include "core/src/parallel.h"
#include "core/src/per_thread.h"
#include "ops/src/cpu/gemm/gemm.h"
#include "ops/src/cpu/loop.h"
#include "ops/src/kernels/dispatch.h"
#include "ops/src/kernels/divide_up.h"
#include "ops/src/kernels/run.h"
#include "ops/src/lane/lane.h"

// Shares a batch of matrix products among threads. gemm/ does the arithmetic.

namespace spoolgrad::cpu {
namespace {

using detail::parallel_for;

/// The work of a product in the units of parallel_for. Most is multiply-adds, which are cheaper
/// than those units, but a thin product spends its time on reading and writing.
template <class T>
int64_t cost_of(const Product<T>& p) {
  const auto m = static_cast<double>(p.m);
  const auto n = static_cast<double>(p.n);
  const auto k = static_cast<double>(p.k);
  const double elements = m * k + k * n + m * n;
  return static_cast<int64_t>(
      std::min(std::max(m * n * k / 8 + elements / 2, elements) + 64, 1e15));
}

/// How many threads that much work can keep busy.
int64_t threads_for(int64_t cost) {
  const int64_t grain = detail::parallel_grain.load(std::memory_order_relaxed);
  return cost < 2 * grain ? 1 : std::min<int64_t>(get_num_threads(), cost / grain);
}

/// A grid of blocks over a result.
struct Grid {
  int64_t rows = 1;
  int64_t columns = 1;
};

/// Cuts fall between whole vectors and cache lines.
constexpr int64_t kCutUnit = 16;

/// The grid of `count` blocks that should be fastest. Square blocks would read the least, but wide
/// ones are better: threads that write parts of the same rows take cache lines from each other.
Grid choose_grid(int64_t m, int64_t n, int64_t count) {
  const auto outline = [&](Grid grid) {
    return 8 * std::max(m / grid.rows, kCutUnit) + std::max(n / grid.columns, kCutUnit);
  };
  Grid best{1, count};
  for (int64_t rows = 2; rows <= count; ++rows) {
    const Grid grid{rows, count / rows};
    if (count % rows == 0 && outline(grid) < outline(best)) best = grid;
  }
  return best;
}

/// Where piece `index` of `count` starts.
int64_t cut(int64_t size, int64_t index, int64_t count) {
  return std::min(size, divide_up(size, kCutUnit) * index / count * kCutUnit);
}

/// Gives each thread a block of the result. No sum is split, so the bits stay the same.
template <class T>
void multiply_in_blocks(const Product<T>& p, const ProductMethod& method, int64_t count) {
  const Grid grid = choose_grid(p.m, p.n, count);
  parallel_for_each(count, cost_of(p) / count, [&](int64_t block) {
    const int64_t i = block / grid.columns;
    const int64_t j = block % grid.columns;
    const int64_t top = cut(p.m, i, grid.rows);
    const int64_t left = cut(p.n, j, grid.columns);
    const int64_t rows = cut(p.m, i + 1, grid.rows) - top;
    const int64_t columns = cut(p.n, j + 1, grid.columns) - left;
    if (rows > 0 && columns > 0) multiply(p.block(top, left, rows, columns), method);
  });
}

// A small result with a long k, such as a dot product, has too few blocks to share out. Its k is
// cut into slices instead, by the sizes alone. That also makes the long sum more accurate.
constexpr int64_t kSliceDepth = 4096;
constexpr int64_t kMaxSlices = 64;
constexpr int64_t kMaxSlicedResults = 64 * 64;

template <class T>
void multiply_in_slices(const Product<T>& p) {
  const int64_t slices = std::min(kMaxSlices, p.k / kSliceDepth);
  const int64_t results = p.m * p.n;
  using W = Wide<T>;
  // The thread keeps this, so that a warm call neither allocates nor locks.
  struct Partials : std::vector<W> {};
  auto& kept = detail::per_thread<Partials>();
  kept.resize(std::max<size_t>(kept.size(), (slices + 1) * results));
  W* const partial = kept.data();

  parallel_for_each(slices, cost_of(p) / slices, [&](int64_t slice) {
    const int64_t first = cut(p.k, slice, slices);
    const int64_t depth = cut(p.k, slice + 1, slices) - first;
    const Matrix<W> out{&partial[slice * results], p.n, 1};
    multiply<W, T>({p.m, p.n, depth, out, p.a.from(0, first), p.b.from(first, 0)});
  });

  // To add up the slices is to multiply them by a row of ones.
  const W one = 1;
  W* const sums = &partial[slices * results];
  multiply<W>({1, results, slices, {sums, 0, 1}, {&one, 0, 0}, {partial, results, 1}});
  write_sums(p, {sums, p.n, 1});
}

template <class T>
void multiply_on_threads(const Product<T>& p, const ProductMethod& method, int64_t threads) {
  if (p.k >= 2 * kSliceDepth && p.m * p.n <= kMaxSlicedResults) {
    multiply_in_slices(p);
  } else if (threads > 1) {
    multiply_in_blocks(p, method, threads);
  } else {
    multiply(p, method);
  }
}

template <class T>
void multiply_batch(const kernels::MatrixProduct& kernel, Pointers data) {
  const auto input = [&](int operand) {
    const auto [row, column] = kernel.strides[operand];
    return Matrix<const T>{data.get<T>(operand), row, column};
  };
  const Matrix<T> out{data.get<T>(0), kernel.strides[0].row, kernel.strides[0].column};
  Product<T> first{kernel.m, kernel.n, kernel.k, out, input(1), input(2), input(3)};
  if (kernel.scaled) {
    std::memcpy(&first.alpha, kernel.alpha.bytes, sizeof(Wide<T>));
    std::memcpy(&first.beta, kernel.beta.bytes, sizeof(Wide<T>));
  }
  const ProductMethod method = choose_method(first);
  const int64_t count = kernel.batch.numel;
  const int64_t cost = cost_of(first);
  if (count == 1) return multiply_on_threads(first, method, threads_for(cost));

  // Each thread takes whole matrices, unless they are large and too few to go round evenly.
  const int64_t threads = get_num_threads();
  const bool share_each = count < 4 * threads && count % threads != 0 && threads_for(cost) > 1;
  const auto multiply_range = [&](int64_t begin, int64_t end) {
    for_each_item(kernel.batch, begin, end, [&](const auto& offset) {
      Product<T> p = first;
      p.out.data += offset(0);
      p.a.data += offset(1);
      p.b.data += offset(2);
      p.addend.data += offset(3);
      multiply_on_threads(p, method, share_each ? threads_for(cost) : 1);
    });
  };
  if (share_each) return multiply_range(0, count);
  parallel_for(count, cost, multiply_range);
}

template <class T>
void cross_vectors(const kernels::Cross& kernel, Pointers data) {
  using Lane = kernels::Lane<T>;
  constexpr int64_t kCost = 64;
  parallel_for(kernel.vectors.numel, kCost, [&](int64_t begin, int64_t end) {
    for_each_item(kernel.vectors, begin, end, [&](const auto& offset) {
      const auto at = [&](int operand, int component) -> T& {
        return data.get<T>(operand)[offset(operand) + component * kernel.strides[operand]];
      };
      const Lane a[3] = {at(1, 0), at(1, 1), at(1, 2)};
      const Lane b[3] = {at(2, 0), at(2, 1), at(2, 2)};
      for (int i = 0; i < 3; ++i) at(0, i) = kernels::cross(a, b, i).value();
    });
  });
}

}  // namespace

template <>
void run(const kernels::MatrixProduct& kernel, Pointers data) {
  if (kernel.dtype == kFloat16) return multiply_batch<Half>(kernel, data);
  if (kernel.dtype == kBFloat16) return multiply_batch<BFloat16>(kernel, data);
  detail::dispatch_compute("matmul", kernel.dtype, [&]<class T>(std::type_identity<T>) {
    multiply_batch<T>(kernel, data);
  });
}

template <>
void run(const kernels::Cross& kernel, Pointers data) {
  detail::dispatch_compute("matmul", kernel.dtype,
                           [&]<class T>(std::type_identity<T>) { cross_vectors<T>(kernel, data); });
}

}  // namespace spoolgrad::cpu
