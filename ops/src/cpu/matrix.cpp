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
#include "ops/src/kernels/fused_run.h"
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

/// How many threads that much work can keep busy. The smallest products that could be shared are
/// not, since their operands would take longer to pass between the cores.
int64_t threads_for(int64_t cost) {
  const int64_t grain = detail::parallel_grain.load(std::memory_order_relaxed);
  return cost < 3 * grain ? 1 : std::min<int64_t>(get_num_threads(), cost / grain);
}

/// A range that is cut into `count` pieces, at multiples of `unit`.
struct Cuts {
  int64_t start(int64_t piece) const {
    return std::min(size, divide_up(size, unit) * piece / count * unit);
  }
  int64_t length(int64_t piece) const { return start(piece + 1) - start(piece); }
  int64_t longest() const { return std::min(size, divide_up(size, unit * count) * unit); }

  int64_t size;
  int64_t count;
  int64_t unit = 16;  // whole vectors and cache lines
};

/// A grid of blocks over a result.
struct Grid {
  Cuts rows, columns;
};

/// The grid of at most `count` blocks whose largest should be done soonest. Each block reads its
/// own part of a and packs its own part of b, so flat ones repeat much work. But whole rows stay in
/// the cache of one core, where the next kernel will look for them.
Grid choose_grid(int64_t m, int64_t n, int64_t k, const ProductMethod& method, int64_t count) {
  // For each element, in multiply-adds.
  constexpr double kReadCost = 6, kPackCost = 16, kMoveCost = 8;
  const auto time = [&](const Grid& grid) {
    const auto rows = static_cast<double>(grid.rows.longest());
    const auto columns = static_cast<double>(grid.columns.longest());
    const double operands = method.transposed ? kPackCost * rows + kReadCost * columns
                                              : kReadCost * rows + kPackCost * columns;
    return k * (rows * columns + operands) +
           (grid.columns.count > 1 ? kMoveCost * rows * columns : 0);
  };
  const auto with_rows = [&](int64_t rows) {
    Grid grid{{m, rows}, {n, count / rows}};
    if (!method.transposed) grid.rows.unit = 2;  // no vector runs down a column
    return grid;
  };
  Grid best = with_rows(1);
  for (int64_t rows = 2; rows <= count; ++rows) {
    if (time(with_rows(rows)) < time(best)) best = with_rows(rows);
  }
  return best;
}

/// Cuts the result into a block for each thread, and calls `body(row, column, rows, columns)`. No
/// sum is split, so the bits stay the same.
template <class T, class Body>
void for_each_block(const Product<T>& p, const ProductMethod& method, int64_t threads,
                    const Body& body) {
  const Grid grid = choose_grid(p.m, p.n, p.k, method, threads);
  const int64_t count = grid.rows.count * grid.columns.count;
  parallel_for_each(count, cost_of(p) / count, [&](int64_t index) {
    const int64_t i = index / grid.columns.count;
    const int64_t j = index % grid.columns.count;
    if (grid.rows.length(i) == 0 || grid.columns.length(j) == 0) return;
    body(grid.rows.start(i), grid.columns.start(j), grid.rows.length(i), grid.columns.length(j));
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
    const Cuts cuts{p.k, slices};
    const int64_t first = cuts.start(slice);
    const Matrix<W> out{&partial[slice * results], p.n, 1};
    multiply<W, T>({p.m, p.n, cuts.length(slice), out, p.a.from(0, first), p.b.from(first, 0)});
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
    for_each_block(p, method, threads, [&](auto... block) { multiply(p.block(block...), method); });
  } else {
    multiply(p, method);
  }
}

template <class T>
Product<T> first_product(const kernels::MatrixProduct& kernel, Pointers data) {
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
  return first;
}

template <class T>
ProductMethod method_of(const kernels::MatrixProduct& kernel, const Product<T>& first) {
  if (!kernel.b_was_transposed) return choose_method(first);
  Product<T> as_given = first;
  as_given.b = {first.b.data, 1, first.k};
  return choose_method(as_given);
}

/// Finishes the result in pieces that fit the second-level cache. Each packs b again, so it needs
/// many rows.
template <class T>
void multiply_with_epilogue(const kernels::MatrixProduct& kernel, Pointers data,
                            const FusedRun& epilogue) {
  constexpr int64_t kFewestRows = 240, kWidest = 2048 / sizeof(T), kElements = kFewestRows * 256;
  const Product<T> p = first_product<T>(kernel, data);
  const ProductMethod method = method_of(kernel, p);
  const auto finish = [&](int64_t top, int64_t left, int64_t rows, int64_t columns) {
    multiply(p.block(top, left, rows, columns), method);
    const int64_t together = columns == p.n ? rows : 1;
    for (int64_t row = top; row < top + rows; row += together) {
      epilogue.run_rows(row * p.n + left, row * p.n + left + together * columns);
    }
  };
  const int64_t threads = threads_for(cost_of(p) + p.m * p.n * epilogue.cost);
  for_each_block(p, method, threads, [&](int64_t top, int64_t left, int64_t m, int64_t n) {
    const Cuts across{n, divide_up(n, kWidest), 64};
    const Cuts down{m, std::max<int64_t>(1, m / std::max(kFewestRows, kElements / n)), 48};
    for (int64_t j = 0; j < across.count; ++j) {
      for (int64_t i = 0; i < down.count; ++i) {
        finish(top + down.start(i), left + across.start(j), down.length(i), across.length(j));
      }
    }
  });
}

template <class T>
void multiply_batch(const kernels::MatrixProduct& kernel, Pointers data) {
  const Product<T> first = first_product<T>(kernel, data);
  const ProductMethod method = method_of(kernel, first);
  const int64_t count = kernel.batch.numel;
  const int64_t cost = cost_of(first);
  if (count == 1) return multiply_on_threads(first, method, threads_for(cost));

  // Each thread takes whole matrices, unless they are large and too few to go round evenly.
  const int64_t threads = get_num_threads();
  const bool share_each = count < 4 * threads && count % threads != 0 && threads_for(cost) > 1;
  const auto multiply_range = [&](int64_t begin, int64_t end) {
    Product<T> p = first;
    for_each_item(kernel.batch, begin, end, [&](const auto& offset) {
      p.out.data = first.out.data + offset(0);
      p.a.data = first.a.data + offset(1);
      p.b.data = first.b.data + offset(2);
      p.addend.data = first.addend.data + offset(3);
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

bool transposes_b(const kernels::MatrixProduct& product, bool has_addend) {
  const auto [row, column] = product.strides[2];
  const bool has_plain_dtype = product.dtype == kFloat32 || product.dtype == kFloat64;
  if (!has_plain_dtype || row != 1 || column <= 1 || product.k < 2) return false;
  if (product.batch.numel > 1 || product.k >= 2 * kSliceDepth) return false;
  return detail::dispatch<float, double>(
      "matmul", product.dtype, [&]<class T>(std::type_identity<T>) {
        // The method depends on whether there is an addend, but on no address.
        const T element = 0;
        detail::Operand operands[4];
        if (has_addend) operands[3] = detail::Operand::at(&element);
        const ProductMethod method = choose_method(first_product<T>(product, Pointers(operands)));
        return !method.transposed && !method.by_dots;
      });
}

template <>
void run(const kernels::MatrixProduct& kernel, Pointers data) {
  if (kernel.dtype == kFloat16) return multiply_batch<Half>(kernel, data);
  if (kernel.dtype == kBFloat16) return multiply_batch<BFloat16>(kernel, data);
  detail::dispatch_compute("matmul", kernel.dtype, [&]<class T>(std::type_identity<T>) {
    multiply_batch<T>(kernel, data);
  });
}

template <>
void run_with_epilogue(const kernels::MatrixProduct& kernel, Pointers data,
                       const FusedRun& epilogue) {
  detail::dispatch<float, double, Half, BFloat16>(
      "matmul", kernel.dtype,
      [&]<class T>(std::type_identity<T>) { multiply_with_epilogue<T>(kernel, data, epilogue); });
}

template <>
void run(const kernels::Cross& kernel, Pointers data) {
  detail::dispatch_compute("matmul", kernel.dtype,
                           [&]<class T>(std::type_identity<T>) { cross_vectors<T>(kernel, data); });
}

}  // namespace spoolgrad::cpu
