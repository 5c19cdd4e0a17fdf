#pragma once

#include <cmath>
#include <cstdint>

#include "cuda/src/attention/call.cuh"

// What the fused kernels of attention share: the two products that a block computes on a tile.
//
// The threads of a block form rows of 16, and each holds a patch of the tile in registers: 4 rows
// of 4 scores, or of a few sums. Factors pass through shared memory, a few steps of the sum at a
// time, so one load from there feeds four multiply-adds and a head can be of any width.

namespace spoolgrad::cuda {

inline constexpr int kTile = Attention::kTile;
inline constexpr int kPatch = 4;
inline constexpr int kThreadsAcross = kTile / kPatch;

/// Enough threads for a tile of `count` rows, and to load it in a few rounds.
constexpr int threads_for_rows(int64_t count) {
  return count <= kTile / 2 ? kBlockSize / 2 : kBlockSize;
}

/// The positions in a tile of this thread's row `i`, and of its column `j` of `kColumns`.
__device__ inline int patch_row(int i) { return threadIdx.x / kThreadsAcross * kPatch + i; }
template <int kColumns = kPatch>
__device__ int patch_column(int j) {
  return threadIdx.x % kThreadsAcross * kColumns + j;
}

/// Combines a value of each of the threads that share a row of the tile, and gives it to them all.
template <class T, class Combine>
__device__ T across_row(T value, Combine combine) {
#pragma unroll
  for (int distance = kThreadsAcross / 2; distance > 0; distance /= 2) {
    value = combine(value, __shfl_xor_sync(~0U, value, distance));
  }
  return value;
}

template <class T, int kColumns = kPatch>
struct Patch {
  T at[kPatch][kColumns] = {};
};

/// At most a tile's height of contiguous rows in device memory, to be read times `scale`.
template <class T>
struct Rows {
  /// Calls `keep(row, i, element)` for `rows` rows from `top` and `kWidth` columns from `start`,
  /// with 0 outside. The block's threads share them out, and ask for a batch before they keep any.
  template <int kWidth, class Keep>
  __device__ void read(int top, int rows, int64_t start, Keep keep) const {
    constexpr int kBatch = 4;
    const auto read_as = [&](const auto* elements, auto widen) {
      const int i = threadIdx.x % kWidth;
      const int apart = blockDim.x / kWidth;
      const int inside = start + i < width ? count - top : 0;
#pragma unroll 1
      for (int lowest = threadIdx.x / kWidth; lowest < rows; lowest += kBatch * apart) {
        std::remove_cvref_t<decltype(*elements)> batch[kBatch] = {};
#pragma unroll
        for (int k = 0; k < kBatch; ++k) {
          const int row = lowest + k * apart;
          if (row < rows && row < inside) batch[k] = elements[(top + row) * stride + start + i];
        }
#pragma unroll
        for (int k = 0; k < kBatch; ++k) {
          const int row = lowest + k * apart;
          if (row < rows) keep(row, i, row < inside ? widen(batch[k]) * scale : T{0});
        }
      }
    };
    if (!is_narrow()) return read_as(static_cast<const T*>(first), [](T x) { return x; });
    read_as(static_cast<const uint16_t*>(first),
            [&](uint16_t x) { return from_16_bits(x, dtype); });
  }

  /// Writes this thread's sums to the columns from `start` on.
  template <int kColumns>
  __device__ void write(const Patch<T, kColumns>& sums, int64_t start) const {
#pragma unroll
    for (int i = 0; i < kPatch; ++i) {
#pragma unroll
      for (int j = 0; j < kColumns; ++j) {
        const int64_t column = start + patch_column<kColumns>(j);
        if (patch_row(i) >= count || column >= width) continue;
        const int64_t at = patch_row(i) * stride + column;
        if (is_narrow()) {
          static_cast<uint16_t*>(first)[at] =
              to_16_bits(static_cast<float>(sums.at[i][j] * scale), dtype);
        } else {
          static_cast<T*>(first)[at] = sums.at[i][j] * scale;
        }
      }
    }
  }

  __device__ bool is_narrow() const { return sizeof(T) == 4 && dtype != kFloat32; }

  void* first;
  ScalarType dtype;
  int64_t stride;
  int count;
  int64_t width;
  T scale;
};

/// A block's shared memory. All threads call each method together, and leave the memory free.
template <class T>
class TileProducts {
 public:
  /// The dot product of each row of `a` with each row of `b`.
  __device__ Patch<T> dots(const Rows<T>& a, const Rows<T>& b) {
    Patch<T> sums;
    for (int64_t start = 0; start < a.width; start += kDepth) {
      const int depth = a.width - start < kDepth ? static_cast<int>(a.width - start) : kDepth;
      a.template read<kDepth>(0, kTile, start,
                              [&](int row, int step, T x) { left_[step][row] = x; });
      b.template read<kDepth>(0, kTile, start,
                              [&](int row, int step, T x) { right_[step][row] = x; });
      add_product(sums, left_, depth);
    }
    return sums;
  }

  /// Adds `weights` times `b` to `sums`, which stand for the columns of `b` from `start` on.
  template <int kColumns>
  __device__ void add_weighted(Patch<T, kColumns>& sums, const Patch<T>& weights, const Rows<T>& b,
                               int64_t start) {
    constexpr int kWidth = kColumns * kThreadsAcross;
    if (start >= b.width) return;
#pragma unroll
    for (int j = 0; j < kPatch; ++j) {
      const Pack<T, kPatch> column{
          {weights.at[0][j], weights.at[1][j], weights.at[2][j], weights.at[3][j]}};
      column.store(weights_[patch_column(j)], threadIdx.x / kThreadsAcross);
    }
    for (int row = 0; row < b.count; row += kDepth) {
      const int depth = b.count - row < kDepth ? b.count - row : kDepth;
      b.template read<kWidth>(row, depth, start,
                              [&](int step, int i, T x) { right_[step][i] = x; });
      add_product(sums, weights_ + row, depth);
    }
  }

 private:
  // As deep as 48 KiB allow. The padding spreads a column over the banks of the memory.
  static constexpr int kDepth = sizeof(T) == 4 ? 32 : 8;
  using Line = T[kTile + kPatch];

  template <int kColumns>
  __device__ void add_product(Patch<T, kColumns>& sums, const Line* left, int depth) const {
    __syncthreads();
    for (int step = 0; step < depth; ++step) {
      const auto a = Pack<T, kPatch>::load(left[step], threadIdx.x / kThreadsAcross);
      const auto b = Pack<T, kColumns>::load(right_[step], threadIdx.x % kThreadsAcross);
#pragma unroll
      for (int i = 0; i < kPatch; ++i) {
#pragma unroll
        for (int j = 0; j < kColumns; ++j) {
          sums.at[i][j] = std::fma(a.values[i], b.values[j], sums.at[i][j]);
        }
      }
    }
    __syncthreads();
  }

  alignas(Pack<T, kPatch>) Line left_[kDepth];
  Line right_[kDepth];
  Line weights_[kTile];
};

/// One block's piece of work: a head, a tile of its queries or keys, and some columns of the sums.
/// The blocks that share a tile each compute its scores.
template <class T>
struct AttentionPiece : AttentionHead<T> {
  using AttentionHead<T>::call;

  __device__ AttentionPiece(const AttentionCall<T>& of_call, int64_t index, int64_t tiles,
                            int64_t slices, int slice_width)
      : AttentionHead<T>(of_call, index / slices / tiles),
        first(index / slices % tiles * kTile),
        first_column(index % slices * slice_width) {}

  /// A tile of rows from `start` on, of the `count` that this head has.
  __device__ Rows<T> rows(const HeadTensor& tensor, int64_t start, int64_t count, int64_t width,
                          double scale = 1) const {
    const int64_t element_size = is_16_bits(call.job.dtype) ? 2 : sizeof(T);
    return {static_cast<std::byte*>(tensor.elements) +
                this->offset(tensor.strides, start) * element_size,
            call.job.dtype,
            tensor.strides.row,
            count - start < kTile ? static_cast<int>(count - start) : kTile,
            width,
            static_cast<T>(scale)};
  }
  /// The queries come scaled.
  __device__ Rows<T> queries(int64_t start) const {
    return rows(call.query, start, call.job.queries, call.job.key_width, call.job.scale);
  }
  __device__ Rows<T> keys(int64_t start) const {
    return rows(call.key, start, call.job.keys, call.job.key_width);
  }
  __device__ Rows<T> values(int64_t start) const {
    return rows(call.value, start, call.job.keys, call.job.value_width);
  }

  int64_t first, first_column;
};

/// Calls `body(T, columns)` with the element type, and with how many columns of sums `width` wide
/// each thread should hold.
template <class Body>
void dispatch_attention(ScalarType dtype, int64_t width, const Body& body) {
  cuda::dispatch<float, double>("attention", detail::compute_dtype(dtype), [&](auto type) {
    if (width <= 2 * kThreadsAcross) return body(type, std::integral_constant<int, 2>());
    body(type, std::integral_constant<int, 4>());
  });
}

}  // namespace spoolgrad::cuda
