#include "cuda/src/allocator.h"

#include <cstdlib>
#include <optional>

#include "tests/cuda/gpu_test.h"

namespace spoolgrad {
namespace {

constexpr int64_t kMiB = int64_t{1} << 20;

class GpuMemory : public test::NeedsGpus<1> {
 protected:
  GpuMemory() { cuda::empty_cache(); }

  static Tensor bytes(int64_t count) { return empty({count}, dtype(kUInt8).device(kCUDA)); }
};

class GpuCache : public GpuMemory {
  void SetUp() override {
    if (!cuda::is_available() || std::getenv("SPOOLGRAD_CUDA_CACHE") != nullptr) GTEST_SKIP();
  }
};

TEST_F(GpuMemory, IsCountedWithLittleWaste) {
  const int64_t before = cuda::memory_allocated();
  for (const int64_t count : {int64_t{1}, int64_t{5000}, kMiB + 1, 3 * kMiB - 1}) {
    const Tensor x = bytes(count);
    EXPECT_GE(cuda::memory_allocated() - before, count);
    EXPECT_LE(cuda::memory_allocated() - before, count + count / 8 + 512);
  }
  EXPECT_EQ(cuda::memory_allocated(), before);
  cuda::empty_cache();
  EXPECT_EQ(cuda::memory_reserved(), before);
}

TEST_F(GpuMemory, RunningOutGivesTheSizesAndLosesNothing) {
  const Tensor kept = ones({3}, kCUDA);
  EXPECT_ERROR(empty({1 << 20, 1 << 20}, kCUDA), "empty: cuda:0 is out of memory", "MiB free of",
               "4194304.0 MiB", "[1048576, 1048576]");
  EXPECT_EQ(cudaGetLastError(), cudaSuccess);
  EXPECT_SAME_BITS(kept + 1, full({3}, 2.0));
}

TEST_F(GpuMemory, TheCacheIsEmptiedToMakeRoom) {
#ifdef CUDA_EMULATOR
  const size_t limit = cuda_emulator::set_memory_limit(cuda::memory_reserved() + 16 * kMiB);
#endif
  size_t free = 0;
  size_t total = 0;
  EXPECT_EQ(cudaMemGetInfo(&free, &total), cudaSuccess);
  const auto tenth = static_cast<int64_t>(free / 10);
  EXPECT_NO_THROW(bytes(5 * tenth));
  EXPECT_NO_THROW(bytes(7 * tenth));
  cuda::empty_cache();
#ifdef CUDA_EMULATOR
  cuda_emulator::set_memory_limit(limit);
#endif
}

TEST_F(GpuCache, AWarmLoopAsksTheDriverForNothing) {
  const Tensor x = ones({5000}, kCUDA).requires_grad_();
  const auto step = [&] { (x.exp() * x).sum().backward(); };
  step();
  step();
  const int64_t reserved = cuda::memory_reserved();
#ifdef CUDA_EMULATOR
  const cuda_emulator::Counts before = cuda_emulator::counts();
#endif
  for (int i = 0; i < 5; ++i) step();
  EXPECT_EQ(cuda::memory_reserved(), reserved);
#ifdef CUDA_EMULATOR
  EXPECT_EQ(cuda_emulator::counts().allocations, before.allocations);
  EXPECT_EQ(cuda_emulator::counts().synchronizations, before.synchronizations);
#endif
}

TEST_F(GpuCache, StaysBoundedWhenShapesKeepChanging) {
  const int64_t before = cuda::memory_reserved();
  for (int64_t size = 16 * kMiB; size <= 48 * kMiB; size += kMiB) {
    bytes(size);
    EXPECT_LE(cuda::memory_reserved() - before, before + 2 * (size + size / 8) + 256 * kMiB);
  }
  cuda::empty_cache();
}

TEST_F(GpuCache, APrivatePoolKeepsItsBlocksToItself) {
  std::optional<cuda::PrivatePool> pool(std::in_place, kCUDA);
  const void* address = nullptr;
  {
    const cuda::PrivatePool::Use use(*pool);
    address = bytes(kMiB).data_ptr();
    EXPECT_EQ(bytes(kMiB).data_ptr(), address);
  }
  cuda::empty_cache();
  const Tensor outside = bytes(kMiB);
  EXPECT_NE(outside.data_ptr(), address);
  pool.reset();
  EXPECT_EQ(bytes(kMiB).data_ptr(), address);
}

TEST_F(GpuMemory, MayBeBorrowed) {
  const Tensor owner = arange(6.0, kCUDA);
  const Tensor borrowed = from_blob(owner.data_ptr<float>() + 2, {2, 2}, kCUDA);
  borrowed.neg_();
  EXPECT_SAME_BITS(owner, tensor({0.0, 1.0, -2.0, -3.0, -4.0, -5.0}));
  float on_host[2] = {};
  EXPECT_ERROR(from_blob(on_host, {2}, kCUDA), "from_blob", "not in the memory of cuda:0");
}

TEST_F(GpuMemory, BorrowedComplexNumbersNeedOnlyTheAlignmentOfTheirParts) {
  for (const ScalarType dtype : {kComplexFloat, kComplexDouble}) {
    const Tensor parts = arange(9, TensorOptions(kCUDA).dtype(toRealValueType(dtype)));
    const Tensor z = from_blob(parts[1].data_ptr(), {2, 2}, TensorOptions(kCUDA).dtype(dtype));
    const Tensor on_cpu = z.cpu();
    const Tensor rows = tensor({1, 0});
    EXPECT_SAME_BITS(z.mm(z), on_cpu.mm(on_cpu));
    EXPECT_SAME_BITS(z.index({rows}), on_cpu.flip({0}));
    z.index_put_({rows}, on_cpu.cuda());
    EXPECT_SAME_BITS(z, on_cpu.flip({0}));
  }
}

}  // namespace
}  // namespace spoolgrad
