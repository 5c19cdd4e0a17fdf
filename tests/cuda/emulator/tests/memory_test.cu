#include <cstdlib>

#include "tests/cuda/emulator/tests/support.h"

namespace cuda_emulator::test {
namespace {

using ::testing::Each;
using ::testing::ElementsAre;
using Memory = OnStream;

__global__ void store(int* values, int index) { values[index] = 1; }

TEST_F(Memory, NewMemoryIsPoisonedEvenWhenReused) {
  int* first = nullptr;
  ASSERT_OK(cudaMalloc(&first, 40));
  ASSERT_OK(cudaMemsetAsync(first, 0, 40, stream));
  ASSERT_OK(cudaFree(first));
  const float* second = allocate<float>(10);
  ASSERT_EQ(static_cast<const void*>(second), first);
  EXPECT_THAT(download(second, 10), Each(::testing::IsNan()));
}

void read_on_host(cudaStream_t stream, const volatile int* value) {
  cudaStreamSynchronize(stream);
  std::exit(*value);
}

TEST_F(Memory, TheHostCannotTouchDeviceMemory) {
  int* value = upload({0});
  EXPECT_FAULT(read_on_host(stream, value), "the host touched memory of device 0");
  EXPECT_FAULT(*static_cast<volatile int*>(value) = 1, "the host touched");
  const auto touch = [](void* pointer) { *static_cast<volatile int*>(pointer) = 1; };
  EXPECT_FAULT((cudaLaunchHostFunc(stream, touch, value), cudaStreamSynchronize(stream)),
               "the host touched");
}

TEST_F(Memory, AWriteOutOfBoundsIsAFault) {
  // The last of these sizes ends where a page does.
  for (const int count : {1, 100, 1024}) {
    int* values = allocate(count);
    run(store, 1, 1, values, count - 1);
    EXPECT_FAULT(run(store, 1, 1, values, count), "out of bounds");
    EXPECT_FAULT(run(store, 1, 1, values, count + 50), "out of bounds");
    EXPECT_FAULT(run(store, 1, 1, values, -1), "out of bounds, before an allocation");
  }
}

__global__ void store_through(int* const* table, int index) { table[0][index] = 1; }

TEST_F(Memory, AWriteOutOfBoundsThroughATableIsFoundWhenItIsFreed) {
  int* values = allocate(3);
  int** table = upload<int*>({values});
  EXPECT_FAULT((run(store_through, 1, 1, table, 3), cudaFree(values)),
               "after an allocation of 12 bytes");
}

TEST_F(Memory, AWriteAfterFreeIsAFault) {
  int* values = nullptr;
  ASSERT_OK(cudaMalloc(&values, 40));
  ASSERT_OK(cudaFree(values));
  EXPECT_EQ(cudaFree(values), cudaErrorInvalidValue);
  EXPECT_FAULT((run(store, 1, 1, values, 0), allocate(10)), "written after cudaFree");
}

TEST_F(Memory, CopiesAndFillsAreChecked) {
  int* values = allocate(4);
  int host[5] = {};
  const auto copy = [&](void* to, const void* from, size_t bytes, cudaMemcpyKind kind) {
    return cudaMemcpyAsync(to, from, bytes, kind, stream);
  };
  EXPECT_EQ(copy(values, host, 20, cudaMemcpyHostToDevice), cudaErrorInvalidValue);
  EXPECT_EQ(copy(host, values + 1, 16, cudaMemcpyDeviceToHost), cudaErrorInvalidValue);
  EXPECT_EQ(copy(values, host, 16, cudaMemcpyDeviceToHost), cudaErrorInvalidValue);
  EXPECT_EQ(cudaMemsetAsync(values, 0, 17, stream), cudaErrorInvalidValue);
  EXPECT_EQ(cudaMemsetAsync(host, 0, 4, stream), cudaErrorInvalidValue);
  EXPECT_FAULT(copy(values, values + 1, 8, cudaMemcpyDefault), "a copy overlaps itself");
}

TEST_F(Memory, PageableMemoryIsReadAtOnceAndPinnedMemoryLater) {
  int* values = allocate(2);
  int pageable = 1;
  int* pinned = nullptr;
  ASSERT_OK(cudaMallocHost(&pinned, sizeof(int)));
  *pinned = 1;
  ASSERT_OK(cudaMemcpyAsync(values, &pageable, sizeof(int), cudaMemcpyHostToDevice, stream));
  ASSERT_OK(cudaMemcpyAsync(values + 1, pinned, sizeof(int), cudaMemcpyHostToDevice, stream));
  pageable = *pinned = 2;
  EXPECT_THAT(download(values, 2), ElementsAre(1, 2));
  EXPECT_OK(cudaFreeHost(pinned));
}

TEST_F(Memory, RunsOutAtTheLimit) {
  const size_t limit = set_memory_limit(1000);
  allocate<char>(600);
  void* more = nullptr;
  EXPECT_EQ(cudaMalloc(&more, 401), cudaErrorMemoryAllocation);
  EXPECT_EQ(cudaMalloc(&more, SIZE_MAX), cudaErrorMemoryAllocation);
  size_t free = 0, total = 0;
  EXPECT_OK(cudaMemGetInfo(&free, &total));
  EXPECT_EQ(free, 400U);
  EXPECT_EQ(total, 1000U);
  allocate<char>(400);
  set_memory_limit(limit);
}

TEST_F(Memory, EachDeviceHasItsOwn) {
  int* on_first = upload({5});
  ASSERT_OK(cudaStreamSynchronize(stream));
  EXPECT_EQ(cudaSetDevice(2), cudaErrorInvalidDevice);
  ASSERT_OK(cudaSetDevice(1));
  int* on_second = allocate(1);
  EXPECT_EQ(launch(add, 1, 1, on_second, 0, 1), cudaErrorInvalidResourceHandle);
  stream = new_stream();
  ASSERT_OK(cudaMemcpyPeerAsync(on_second, 1, on_first, 0, sizeof(int), stream));
  run(add, 1, 1, on_second, 0, 1);
  EXPECT_THAT(download(on_second, 1), ElementsAre(6));
  EXPECT_FAULT(run(add, 1, 1, on_first, 0, 1), "on device 1 touched memory of device 0");
}

}  // namespace
}  // namespace cuda_emulator::test
