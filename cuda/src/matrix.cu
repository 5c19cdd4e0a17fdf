#include "ops/src/kernels/matrix.h"

#include <algorithm>
#include <climits>

#include "cuda/src/blas.h"
#include "cuda/src/elements.cuh"
#include "cuda/src/enqueue.cuh"
#include "cuda/src/gemm.h"
#include "cuda/src/walk.cuh"
#include "ops/src/lane/lane.h"

namespace spoolgrad::cuda {
namespace {

using kernels::Lane;
using kernels::MatrixProduct;

constexpr int kTile = 16;

template <class T>
struct TiledProduct {
  int64_t m, n, k;
  MatrixProduct::Strides strides[4];
  Walk<4> batch;
  /// Tiles in all, in one matrix, and in one row of tiles.
  int64_t tiles;
  Divider per_matrix, per_row;
  T* out;
  const T *a, *b, *addend;
  T alpha, beta;
};

/// The product that cuBLAS does not offer. A block computes a tile of the result, an element for
/// each thread. It walks along k a tile at a time, and holds the two factors' tiles in shared
/// memory, so each element that it loads serves a whole row or column of threads.
template <class T>
__global__ void multiply_tiles(Fault fault, const __grid_constant__ TiledProduct<T> p) {
  if (fault.is_raised()) return;
  __shared__ T a_tile[kTile][kTile], b_tile[kTile][kTile];
  const int y = static_cast<int>(threadIdx.x) / kTile;
  const int x = static_cast<int>(threadIdx.x) % kTile;
  for (const int64_t tile : block_stride(p.tiles)) {
    const Division<int64_t> matrix = p.per_matrix.divide(tile);
    const Division<int64_t> place = p.per_row.divide(matrix.remainder);
    const int64_t row = place.quotient * kTile + y;
    const int64_t column = place.remainder * kTile + x;
    const Offsets<4> first = p.batch(matrix.quotient);
    const auto at = [&](int operand, int64_t i, int64_t j) {
      return first[operand] + i * p.strides[operand].row + j * p.strides[operand].column;
    };

    Lane<T> sum = 0;
    for (int64_t start = 0; start < p.k; start += kTile) {
      a_tile[y][x] = row < p.m && start + x < p.k ? p.a[at(1, row, start + x)] : T(0);
      b_tile[y][x] = start + y < p.k && column < p.n ? p.b[at(2, start + y, column)] : T(0);
      __syncthreads();
      for (int i = 0; i < kTile; ++i) sum = fma(Lane<T>(a_tile[y][i]), Lane<T>(b_tile[i][x]), sum);
      __syncthreads();
    }
    if (row >= p.m || column >= p.n) continue;
    // A complex infinity would not survive a multiplication by 1.
    const auto scaled = [](T factor, Lane<T> value) {
      return factor == T(1) ? value : Lane<T>(factor) * value;
    };
    sum = scaled(p.alpha, sum);
    if (p.addend != nullptr) sum += scaled(p.beta, p.addend[at(3, row, column)]);
    p.out[at(0, row, column)] = sum.value();
  }
}

template <class T>
void multiply(const Product<T>& p) {
  const MatrixProduct& s = p.shape;
  if constexpr (!std::is_integral_v<T>) {
    if (s.k > 0 && std::max({s.m, s.n, s.k, s.batch.numel}) <= INT_MAX) {
      return multiply_with_blas(p);
    }
  }
  const int64_t per_row = divide_up(s.n, kTile);
  const int64_t per_matrix = divide_up(s.m, kTile) * per_row;
  const int64_t tiles = s.batch.numel * per_matrix;
  enqueue(multiply_tiles<T>, {blocks_for(tiles), kTile * kTile},
          TiledProduct<T>{s.m,
                          s.n,
                          s.k,
                          {s.strides[0], s.strides[1], s.strides[2], s.strides[3]},
                          Walk<4>(s.batch),
                          tiles,
                          Divider(per_matrix),
                          Divider(per_row),
                          p.out,
                          p.a,
                          p.b,
                          p.addend,
                          p.alpha,
                          p.beta});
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

template <class T>
void gemm(const Gemm<T>& product) {
  const auto& [m, n, k, out, a, b, alpha, beta, count] = product;
  if (m == 0 || n == 0 || count == 0) return;
  MatrixProduct shape{kDtypeOf<T>, m, n, k, {}, LoopPlan(count, 4)};
  const Matrices<const T> operands[] = {out.read_only(), a, b, out.read_only()};
  for (int i = 0; i < 4; ++i) {
    shape.strides[i] = {operands[i].row_stride, operands[i].column_stride};
    shape.batch.strides[0][i] = operands[i].batch_stride;
  }
  multiply<T>({shape, out.data, a.data, b.data, beta == 0 ? nullptr : out.data, alpha, beta});
}

template void gemm(const Gemm<float>&);
template void gemm(const Gemm<double>&);

template <>
void run(const MatrixProduct& kernel, Pointers data) {
  dispatch_compute("matmul", kernel.dtype, [&]<class T>(std::type_identity<T>) {
    multiply<T>({kernel, data.get<T>(0), data.get<T>(1), data.get<T>(2), data.get<T>(3),
                 kernel.scaled ? value_of<T>(kernel.alpha) : T(1),
                 kernel.scaled ? value_of<T>(kernel.beta) : T(1)});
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
