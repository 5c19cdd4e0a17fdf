#include <algorithm>
#include <numeric>
#include <set>

#include "tests/cuda/emulator/tests/support.h"

// Right kernels give right results in any order; planted faults are caught.

namespace cuda_emulator::test {
namespace {

using ::testing::Each;
using ::testing::ElementsAre;
using Kernels = OnStream;

__global__ void take_tickets(int* next, int* tickets) {
  const unsigned block = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
  const unsigned thread = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
  tickets[block * blockDim.x * blockDim.y * blockDim.z + thread] = atomicAdd(next, 1);
}

TEST_F(Kernels, EveryThreadRunsOnceInAnOrderThatTheSeedDecides) {
  constexpr int kCount = 2 * 3 * 2 * 5 * 7 * 3;
  const auto order = [&](uint64_t seed) {
    set_seed(seed);
    int* tickets = allocate(kCount);
    run(take_tickets, {2, 3, 2}, {5, 7, 3}, upload({0}), tickets);
    return download(tickets, kCount);
  };
  std::vector<int> all(kCount);
  std::iota(all.begin(), all.end(), 0);
  std::set<ptrdiff_t> first_blocks, first_threads;
  for (uint64_t seed = 0; seed < 8; ++seed) {
    std::vector<int> tickets = order(seed);
    EXPECT_EQ(tickets, order(seed));
    const ptrdiff_t first = std::find(tickets.begin(), tickets.end(), 0) - tickets.begin();
    first_blocks.insert(first / 105);
    first_threads.insert(first % 105);
    std::sort(tickets.begin(), tickets.end());
    EXPECT_EQ(tickets, all);
  }
  EXPECT_GT(first_blocks.size(), 2U);
  EXPECT_GT(first_threads.size(), 2U);
}

/// Twice sums the block's thread numbers, leaving out barrier number `skipped`.
__global__ void sum_twice(int* sums, int skipped) {
  __shared__ int of_warp[32];
  int total = 0;
  for (int round = 1; round <= 2; ++round) {
    int sum = round * static_cast<int>(threadIdx.x);
    for (int step = 16; step > 0; step /= 2) sum += __shfl_xor_sync(kAllLanes, sum, step);
    if (threadIdx.x % 32 == 0) of_warp[threadIdx.x / 32] = sum;
    if (skipped != 1) __syncthreads();
    for (unsigned warp = 0; warp < blockDim.x / 32; ++warp) total += of_warp[warp];
    if (skipped != 2) __syncthreads();
  }
  sums[blockIdx.x * blockDim.x + threadIdx.x] = total;
}

TEST_F(Kernels, AMissingBarrierGivesWrongValuesAtEverySeed) {
  for (const int threads : {64, 1024}) {
    const std::vector<int> right(3 * threads, 3 * threads * (threads - 1) / 2);
    int* sums = allocate(right.size());
    for (uint64_t seed = 0; seed < 5; ++seed) {
      set_seed(seed);
      for (const int skipped : {0, 1, 2}) {
        run(sum_twice, 3, threads, sums, skipped);
        EXPECT_EQ(download(sums, right.size()) == right, skipped == 0) << skipped << " " << seed;
      }
    }
  }
}

__global__ void rotate_in_warp(int* out, bool wait) {
  __shared__ int slots[32];
  slots[threadIdx.x] = 7;
  if (wait) __syncwarp();
  out[threadIdx.x] = slots[(threadIdx.x + 1) % 32];
}

TEST_F(Kernels, LanesDoNotRunInLockstep) {
  int* out = allocate(32);
  run(rotate_in_warp, 1, 32, out, true);
  EXPECT_THAT(download(out, 32), Each(7));
  run(rotate_in_warp, 1, 32, out, false);
  EXPECT_THAT(download(out, 32), ::testing::Contains(-1));
}

template <class T>
__global__ void read_shared_first(T* out) {
  __shared__ T fixed;
  T& dynamic = *static_cast<T*>(dynamic_shared_memory());
  out[2 * blockIdx.x] = fixed;
  out[2 * blockIdx.x + 1] = dynamic;
  fixed = dynamic = 1;
}

TEST_F(Kernels, SharedMemoryIsPoisonedForEachBlock) {
  float* out = allocate<float>(14);
  shared_bytes = sizeof(float);
  run(read_shared_first<float>, 7, 1, out);
  EXPECT_THAT(download(out, 14), Each(::testing::IsNan()));
}

__global__ void write_shared(int* out, int fixed_index, int dynamic_index) {
  __shared__ int fixed[4];
  fixed[fixed_index] = 1;
  static_cast<int*>(dynamic_shared_memory())[dynamic_index] = 1;
  *out = fixed[0];
}

TEST_F(Kernels, AWritePastSharedMemoryIsAFault) {
  int* out = allocate(1);
  shared_bytes = 4 * sizeof(int);
  run(write_shared, 1, 1, out, 3, 3);
  EXPECT_FAULT(run(write_shared, 1, 1, out, 4, 3), "past the end of an array");
  EXPECT_FAULT(run(write_shared, 1, 1, out, 3, 4), "out of bounds of 16 bytes of dynamic shared");
}

__global__ void use_warp_calls(int* out) {
  const int lane = static_cast<int>(threadIdx.x);
  int* row = out + 8 * lane;
  row[0] = __shfl_sync(kAllLanes, lane, 9, 8);
  row[1] = __shfl_up_sync(kAllLanes, lane, 2, 8);
  row[2] = __shfl_down_sync(kAllLanes, lane, 2, 8);
  row[3] = static_cast<int>(__shfl_xor_sync(kAllLanes, lane + 0.5, 8, 8) * 2);
  row[4] = static_cast<int>(__ballot_sync(lane < 16 ? 0xffff : 0xffff0000, lane % 16 == 1));
  row[5] = __any_sync(kAllLanes, lane == 3) + 2 * __all_sync(kAllLanes, lane != 3);
  row[6] = __syncthreads_count(lane % 4 == 0);
  row[7] = lane < 16 ? __shfl_down_sync(0xffff, lane, 8) : 0;
}

TEST_F(Kernels, WarpCallsFollowTheManual) {
  int* out = allocate(8 * 32);
  run(use_warp_calls, 1, 32, out);
  EXPECT_THAT(download(out + 8 * 1, 8), ElementsAre(1, 1, 3, 3, 2, 1, 8, 9));
  // Its last source is not in the mask, so the value is undefined.
  EXPECT_THAT(download(out + 8 * 14, 8), ElementsAre(9, 12, 14, 13, 2, 1, 8, -1));
  EXPECT_THAT(download(out + 8 * 18, 8), ElementsAre(17, 16, 20, 37, 1 << 17, 1, 8, 0));
}

__global__ void leave_before_barrier() {
  if (threadIdx.x == 40) return;
  __syncthreads();
}

__global__ void wait_at_two_barriers() {
  if (threadIdx.x < 32) {
    __syncthreads();
  } else {
    __syncthreads();
  }
}

__global__ void leave_before_shuffle() {
  if (threadIdx.x != 5) __shfl_sync(kAllLanes, 1, 0);
}

__global__ void mix_warp_calls() {
  if (threadIdx.x < 16) {
    __shfl_up_sync(kAllLanes, 1, 1);
  } else {
    __shfl_down_sync(kAllLanes, 1, 1);
  }
}

__global__ void leave_self_out() { __syncwarp(1); }

TEST_F(Kernels, MismatchedBarriersAreFaults) {
  EXPECT_FAULT(run(leave_before_barrier, 1, 64), "63 of 64 threads wait at .*kernel_test.cu");
  EXPECT_FAULT(run(wait_at_two_barriers, 1, 64), "threads wait both at");
  EXPECT_FAULT(run(leave_before_shuffle, 1, 64), "31 of 64 threads wait");
  EXPECT_FAULT(run(mix_warp_calls, 1, 32), "32 of 32 threads wait");
  EXPECT_FAULT(run(leave_self_out, 1, 2), "lane 1 has the mask 00000001");
}

struct alignas(16) Pack {
  float values[4];
};

template <class Vector>
__global__ void copy_vector(float* to, const float* from) {
  *reinterpret_cast<Vector*>(to) = *reinterpret_cast<const Vector*>(from);
}

TEST_F(Kernels, AMisalignedVectorAccessIsAFault) {
  float* values = allocate<float>(16);
  run(copy_vector<float4>, 1, 1, values, values + 4);
  run(copy_vector<float2>, 1, 1, values, values + 6);
  EXPECT_FAULT(run(copy_vector<float4>, 1, 1, values, values + 6), "misaligned");
  EXPECT_FAULT(run(copy_vector<Pack>, 1, 1, values + 1, values + 8), "misaligned");
}

__global__ void do_nothing() {}

TEST_F(Kernels, LaunchesPastTheLimitsFail) {
  for (const dim3 grid : {dim3(0), dim3(1U << 31), dim3(1, 65536), dim3(1, 1, 65536)}) {
    EXPECT_EQ(launch(do_nothing, grid, 1), cudaErrorInvalidConfiguration);
  }
  for (const dim3 block : {dim3(0), dim3(1025), dim3(33, 32), dim3(1, 1, 65)}) {
    EXPECT_EQ(launch(do_nothing, 1, block), cudaErrorInvalidConfiguration);
  }
  EXPECT_EQ(cudaGetLastError(), cudaErrorInvalidConfiguration);
  EXPECT_OK(cudaGetLastError());

  shared_bytes = 64 << 10;
  EXPECT_EQ(launch(do_nothing, 1, 1), cudaErrorInvalidValue);
  ASSERT_OK(
      cudaFuncSetAttribute(do_nothing, cudaFuncAttributeMaxDynamicSharedMemorySize, 64 << 10));
  run(do_nothing, 1, 1);
}

}  // namespace
}  // namespace cuda_emulator::test
