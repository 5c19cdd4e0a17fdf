#include "ops/src/kernels/matrix.h"

#include <algorithm>
#include <climits>

#include "cuda/src/blas.h"
#include "cuda/src/elements.cuh"
#include "cuda/src/enqueue.cuh"
#include "cuda/src/gemm.h"
#include "cuda/src/gpu.h"
#include "cuda/src/walk.cuh"
#include "ops/src/lane/lane.h"

// A small product takes less time than a call of cuBLAS does, so it has a kernel here. That also
// serves what cuBLAS lacks, such as integers.

namespace spoolgrad::cuda {
namespace {

using kernels::Lane;
using kernels::MatrixProduct;

using kernels::SmallProducts;

constexpr int kTile = 16;
constexpr int kDepth = 64;
constexpr int kLoads = kTile * kDepth / kBlockSize;

/// One product of a launch.
template <class In>
struct Part {
  int64_t m, n, k;
  MatrixProduct::Strides strides[4];
  void* out;
  /// A factor that is null holds ones.
  const In *a, *b;
  const void* addend;
  /// The tiles in one matrix and in one row of tiles, and the number of the part's first.
  Divider per_matrix = {}, per_row = {};
  int64_t first_tile = 0;
};

template <class In>
struct Parts {
  Parts(ScalarType result_dtype, const LoopPlan& batches)
      : result(result_dtype), matrices(batches.numel), batch(batches) {}

  void add(Part<In> part) {
    part.per_row = Divider(divide_up(part.n, kTile));
    part.per_matrix = Divider(divide_up(part.m, kTile) * part.per_row.divisor());
    part.first_tile = tiles;
    tiles += matrices * part.per_matrix.divisor();
    at[count++] = part;
  }

  Part<In> at[SmallProducts::kCount] = {};
  int count = 0;
  ScalarType result;
  int64_t tiles = 0;
  int64_t matrices;
  SumOf<In> alpha = 1, beta = 1;
  Walk<4> batch;
};

/// In shared memory, kDepth steps of the sum for a tile's rows of a, or its columns of b. The
/// padding spreads the lines over the banks of the memory.
template <class T>
struct alignas(Pack<T, 4>) Panel {
  T lines[kTile][kDepth + 4];
};

/// A thread's share in filling a Panel. Neighbouring threads take neighbouring elements.
template <class In>
class PanelReader {
 public:
  __device__ PanelReader(const In* data, int64_t offset, int64_t lines, int64_t line_stride,
                         int64_t step_stride)
      : line_(step_stride == 1 ? threadIdx.x / kDepth : threadIdx.x % kTile),
        step_(step_stride == 1 ? threadIdx.x % kDepth : threadIdx.x / kTile),
        lines_apart_(step_stride == 1 ? kBlockSize / kDepth : 0),
        steps_apart_(step_stride == 1 ? 0 : kBlockSize / kTile),
        lines_(lines < kTile ? static_cast<int>(lines) : kTile),
        data_(data),
        offset_(offset + line_ * line_stride + step_ * step_stride),
        to_next_load_(lines_apart_ * line_stride + steps_apart_ * step_stride),
        to_next_panel_(kDepth * step_stride) {}

  /// Asks for the next panel, of which `depth` steps are part of the sum.
  __device__ void fetch(int depth) {
#pragma unroll
    for (int i = 0; i < kLoads; ++i) {
      const bool is_inside = line(i) < lines_ && step(i) < depth;
      fetched_[i] = is_inside ? cuda::convert<In>(1) : cuda::convert<In>(0);
      if (is_inside && data_ != nullptr) fetched_[i] = data_[offset_ + i * to_next_load_];
    }
    offset_ += to_next_panel_;
  }

  __device__ void store(Panel<SumOf<In>>& panel) const {
#pragma unroll
    for (int i = 0; i < kLoads; ++i) {
      panel.lines[line(i)][step(i)] = cuda::convert<SumOf<In>>(fetched_[i]);
    }
  }

 private:
  __device__ int line(int i) const { return line_ + i * lines_apart_; }
  __device__ int step(int i) const { return step_ + i * steps_apart_; }

  int line_, step_, lines_apart_, steps_apart_, lines_;
  const In* data_;
  int64_t offset_, to_next_load_, to_next_panel_;
  In fetched_[kLoads];
};

/// A block computes a tile of a result, an element for each thread. It walks along k with the two
/// factors' panels in shared memory, so each element that it loads serves 16 threads. The next
/// panels are on their way while it works on these.
template <class In>
__global__ void __launch_bounds__(kBlockSize)
    multiply_tiles(Fault fault, const __grid_constant__ Parts<In> parts) {
  if (fault.is_raised()) return;
  using T = SumOf<In>;
  using V = Lane<T>;
  __shared__ Panel<T> a_panel, b_panel;
  const int y = static_cast<int>(threadIdx.x) / kTile;
  const int x = static_cast<int>(threadIdx.x) % kTile;
  for (const int64_t tile : block_stride(parts.tiles)) {
    int which = parts.count - 1;
    while (tile < parts.at[which].first_tile) --which;
    const Part<In>& p = parts.at[which];
    const Division<int64_t> matrix = p.per_matrix.divide(tile - p.first_tile);
    const Division<int64_t> place = p.per_row.divide(matrix.remainder);
    const int64_t top = place.quotient * kTile;
    const int64_t left = place.remainder * kTile;
    const Offsets<4> first = parts.batch(matrix.quotient);
    const auto at = [&](int operand, int64_t i, int64_t j) {
      return first[operand] + i * p.strides[operand].row + j * p.strides[operand].column;
    };

    PanelReader<In> a(p.a, at(1, top, 0), p.m - top, p.strides[1].row, p.strides[1].column);
    PanelReader<In> b(p.b, at(2, 0, left), p.n - left, p.strides[2].column, p.strides[2].row);
    const int64_t k = p.k;
    const auto depth_from = [k](int64_t start) {
      return k - start < kDepth ? static_cast<int>(k - start) : kDepth;
    };
    a.fetch(depth_from(0));
    b.fetch(depth_from(0));
    const bool is_inside = top + y < p.m && left + x < p.n;
    const bool adds = is_inside && p.addend != nullptr;
    const T addend = adds ? load_as<T>(p.addend, at(3, top + y, left + x), parts.result) : T(0);
    V sums[4] = {0, 0, 0, 0};
    for (int64_t start = 0; start < k; start += kDepth) {
      a.store(a_panel);
      b.store(b_panel);
      __syncthreads();
      a.fetch(depth_from(start + kDepth));
      b.fetch(depth_from(start + kDepth));
      const int depth = depth_from(start);
#pragma unroll 4
      for (int four = 0; 4 * four < depth; ++four) {
        const auto us = Pack<T, 4>::load(a_panel.lines[y], four);
        const auto vs = Pack<T, 4>::load(b_panel.lines[x], four);
#pragma unroll
        for (int i = 0; i < 4; ++i) sums[i] = fma(V(us.values[i]), V(vs.values[i]), sums[i]);
      }
      __syncthreads();
    }
    if (!is_inside) continue;
    // A complex infinity would not survive a multiplication by 1.
    const auto scaled = [](T factor, V value) {
      return factor == T(1) ? value : V(factor) * value;
    };
    V sum = scaled(parts.alpha, (sums[0] + sums[1]) + (sums[2] + sums[3]));
    if (adds) sum += scaled(parts.beta, addend);
    store_as(p.out, at(0, top + y, left + x), parts.result, sum.value());
  }
}

template <class Body>
void dispatch_factors(ScalarType dtype, const Body& body) {
  if (!is_16_bits(dtype)) return dispatch_compute("matmul", dtype, body);
  cuda::dispatch<Half, BFloat16>("matmul", dtype, body);
}

bool is_small(const Gpu& gpu, int64_t m, int64_t n, int64_t k, int64_t count) {
  // In about the time that the host takes to call cuBLAS, a multiprocessor goes through this many
  // panels of tiles that lie side by side, or this many of one tile.
  constexpr int64_t kPanels = 16, kPanelsInTurn = 16;
  const int64_t panels = divide_up(k, kDepth);
  const int64_t tiles = count * divide_up(m, kTile) * divide_up(n, kTile);
  return panels <= kPanelsInTurn && tiles * panels <= kPanels * gpu.multiprocessors;
}

void multiply(const Product& p) {
  const MatrixProduct& s = p.shape;
  const bool suits_blas = !isIntegralType(s.dtype, true) &&
                          std::max({s.m, s.n, s.k, s.batch.numel}) <= INT_MAX &&
                          !is_small(DeviceScope::current().gpu(), s.m, s.n, s.k, s.batch.numel);
  if (suits_blas && multiply_with_blas(p)) return;
  dispatch_factors(s.dtype, [&]<class In>(std::type_identity<In>) {
    Parts<In> parts(p.result, s.batch);
    parts.add({s.m,
               s.n,
               s.k,
               {s.strides[0], s.strides[1], s.strides[2], s.strides[3]},
               p.out,
               static_cast<const In*>(p.a),
               static_cast<const In*>(p.b),
               p.addend});
    if (s.scaled) {
      parts.alpha = value_of<SumOf<In>>(s.alpha);
      parts.beta = value_of<SumOf<In>>(s.beta);
    }
    enqueue(multiply_tiles<In>, Grid{blocks_for(parts.tiles)}, parts);
  });
}

template <class T>
__global__ void cross_vectors(Fault fault, Walk<3> walk, int64_t count, Offsets<3> step, T* out,
                              const T* a, const T* b) {
  if (fault.is_raised()) return;
  for (const int64_t vector : grid_stride(count)) {
    const Offsets<3> at = walk(vector);
    const Lane<T> u[3] = {a[at[1]], a[at[1] + step[1]], a[at[1] + 2 * step[1]]};
    const Lane<T> v[3] = {b[at[2]], b[at[2] + step[2]], b[at[2] + 2 * step[2]]};
    for (int i = 0; i < 3; ++i) out[at[0] + i * step[0]] = kernels::cross(u, v, i).value();
  }
}

}  // namespace

bool is_small_product(Device device, int64_t m, int64_t n, int64_t k) {
  return is_small(find_gpu("matmul", device.index()), m, n, k, 1);
}

void gemm(const Gemm& product) {
  const auto& [m, n, k, count, out, a, b, addend, alpha] = product;
  if (m == 0 || n == 0 || count == 0) return;
  const ScalarType wide = detail::compute_dtype(a.dtype);
  MatrixProduct shape{a.dtype,
                      m,
                      n,
                      k,
                      {},
                      LoopPlan(count, 4),
                      alpha != 1,
                      detail::to_element(alpha, wide),
                      detail::to_element(1, wide)};
  const Matrices operands[] = {out, a, b, addend};
  for (int i = 0; i < 4; ++i) {
    shape.strides[i] = {operands[i].row_stride, operands[i].column_stride};
    shape.batch.strides[0][i] = operands[i].batch_stride;
  }
  multiply({shape, out.dtype, out.data, a.data, b.data, addend.data});
}

template <>
void run(const MatrixProduct& kernel, Pointers data) {
  multiply({kernel, kernel.dtype, data.get(0), data.get(1), data.get(2), data.get(3)});
}

template <>
void run(const SmallProducts& kernel, Pointers data) {
  dispatch_factors(kernel.dtype, [&]<class In>(std::type_identity<In>) {
    Parts<In> parts(kernel.dtype, LoopPlan(1, 4));
    for (size_t i = 0; i < SmallProducts::kCount; ++i) {
      const auto& [m, n, k, a, b, adds] = kernel.shapes[i];
      void* const out = data.get(3 * i);
      if (out == nullptr) continue;
      parts.add({m,
                 n,
                 k,
                 {{n, 1}, a, b, {n, 1}},
                 out,
                 data.get<In>(3 * i + 1),
                 data.get<In>(3 * i + 2),
                 adds ? out : nullptr});
    }
    enqueue(multiply_tiles<In>, Grid{blocks_for(parts.tiles)}, parts);
  });
}

template <>
void run(const kernels::Cross& kernel, Pointers data) {
  dispatch_compute("cross", kernel.dtype, [&]<class T>(std::type_identity<T>) {
    const int64_t count = kernel.vectors.numel;
    enqueue(cross_vectors<T>, grid_for(count), Walk<3>(kernel.vectors), count,
            Offsets<3>{{kernel.strides[0], kernel.strides[1], kernel.strides[2]}}, data.get<T>(0),
            data.get<T>(1), data.get<T>(2));
  });
}

}  // namespace spoolgrad::cuda
