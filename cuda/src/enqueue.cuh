#pragma once

#include <cuda_runtime.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "cuda/src/fault_record.h"
#include "cuda/src/runtime.h"
#include "ops/src/kernels/divide_up.h"
#include "ops/src/kernels/run.h"

// How a kernel is written and launched:
//
//   __global__ void halve(Fault fault, float* x, int64_t count) {
//     if (fault.is_raised()) return;
//     for (const int64_t i : grid_stride(count)) x[i] /= 2;
//   }
//
//   enqueue(halve, grid_for(count), x, count);

namespace spoolgrad::cuda {

inline constexpr int kWarpSize = 32;
inline constexpr int kBlockSize = 256;
/// Enough to fill any GPU several times over; past it, each block does more. It is the same on all
/// GPUs, so that how a sum is split depends on the shapes alone.
inline constexpr int64_t kMaxBlocks = 8192;

/// The first parameter of every kernel. Once a check on values has failed, a kernel must write
/// nothing. All threads of a launch get the same answer.
struct Fault {
  __device__ bool is_raised() const { return record->raised != 0; }

  FaultRecord* record;
};

/// For a kernel's last act, which must wait until no thread needs what it changes. All threads of
/// all blocks call this once, and it is true for one: a thread of the block that gets here last.
__device__ inline bool is_last_at_work(Fault fault) {
  __syncthreads();
  if (threadIdx.x != 0) return false;
  if (gridDim.x == 1) return true;
  __threadfence();
  if (atomicInc(&fault.record->blocks_done, gridDim.x - 1) + 1 < gridDim.x) return false;
  __threadfence();
  return true;
}

/// The shape of a launch, along x alone.
struct Grid {
  int64_t blocks;
  int threads = kBlockSize;
};

/// Whole warps for `count` threads' work, up to `limit` threads.
constexpr int threads_for(int64_t count, int limit = kBlockSize) {
  return static_cast<int>(
      std::clamp<int64_t>(divide_up(count, kWarpSize) * kWarpSize, kWarpSize, limit));
}

/// A block for each of `count` items, for a kernel that walks them with block_stride.
constexpr int64_t blocks_for(int64_t count) { return count < kMaxBlocks ? count : kMaxBlocks; }

/// A thread for each of `count` items, for a kernel that walks them with grid_stride.
constexpr Grid grid_for(int64_t count) {
  return {blocks_for(divide_up(count, kBlockSize)), threads_for(count)};
}

/// Enqueues `kernel(fault, arguments...)` on the stream of the GPU in scope; an empty grid is
/// nothing to do. Call it in the file that defines the kernel.
template <class... Parameters, class... Arguments>
void enqueue(void (*kernel)(Fault, Parameters...), const Grid& grid,
             const Arguments&... arguments) {
  if (grid.blocks == 0) return;
  cudaLaunchConfig_t config = {};
  config.gridDim = dim3(static_cast<unsigned>(std::min<int64_t>(grid.blocks, UINT32_MAX)));
  config.blockDim = dim3(grid.threads);
  config.stream = stream();
  check(cudaLaunchKernelEx(&config, kernel, Fault{fault_record()}, arguments...),
        "cudaLaunchKernelEx");
}

/// The numbers from `next` up to `limit`, `step` apart, for a range-based loop.
struct Strided {
  struct End {};

  __device__ Strided begin() const { return *this; }
  __device__ End end() const { return {}; }
  __device__ int64_t operator*() const { return next; }
  __device__ void operator++() { next += step; }
  __device__ bool operator!=(End /*end*/) const { return next < limit; }

  int64_t next;
  int64_t limit;
  int64_t step;
};

/// This thread's share of `count` items that all threads of the grid divide among them.
/// Neighbouring threads get neighbouring items, so their accesses merge into few.
__device__ inline Strided grid_stride(int64_t count) {
  return {int64_t{blockIdx.x} * blockDim.x + threadIdx.x, count, int64_t{gridDim.x} * blockDim.x};
}

/// This block's share of `count` items that the blocks divide among them.
__device__ inline Strided block_stride(int64_t count) { return {blockIdx.x, count, gridDim.x}; }

/// This thread's share of `count` items that the threads of its block divide among them.
__device__ inline Strided thread_stride(int64_t count) { return {threadIdx.x, count, blockDim.x}; }

}  // namespace spoolgrad::cuda
