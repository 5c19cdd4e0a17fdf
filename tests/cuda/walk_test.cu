// Positions past 2^31 need more memory than a test should take, so the arithmetic is tried alone.
#include "cuda/src/walk.cuh"

#include <vector>

#include "cuda/src/check.cuh"
#include "tests/cuda/gpu_test.h"

namespace spoolgrad::cuda {
namespace {

using GpuIndexing = test::NeedsGpus<1>;

__global__ void locate(Fault /*fault*/, int64_t* positions, int64_t count, Walk<1> walk) {
  for (const int64_t i : grid_stride(count)) positions[i] = walk(positions[i])[0];
}

TEST_F(GpuIndexing, AWalkIsExactOnBothSidesOf32Bits) {
  const std::vector<int64_t> shapes[] = {{3, 7, 641},        {2, 3, 357913941},  {2, 2, 536870912},
                                         {5, 2, 2147483647}, {3, 2147483649, 5}, {46340, 2, 23170}};
  const std::vector<int64_t> all_strides[] = {{1, 5, 0}, {-3, 100000, 1}, {1, 1000, 1 << 20}};
  for (const auto& sizes : shapes) {
    for (const auto& strides : all_strides) {
      const LoopPlan plan(sizes, {LoopPlan::Layout{sizes, strides}}, LoopPlan::kRowMajor);
      const Tensor positions = cat({randint(plan.numel, {200}),
                                    tensor({int64_t{0}, plan.numel - 1, sizes[2], sizes[2] - 1})});
      const Tensor offsets = positions.cuda();
      const DeviceScope scope("locate", offsets.device());
      enqueue(locate, grid_for(offsets.numel()), offsets.data_ptr<int64_t>(), offsets.numel(),
              Walk<1>(plan));
      const Tensor rows = positions.div(sizes[2], "floor");
      EXPECT_SAME_BITS(offsets, rows.div(sizes[1], "floor") * strides[0] +
                                    rows % sizes[1] * strides[1] +
                                    positions % sizes[2] * strides[2])
          << IntArrayRef(sizes) << IntArrayRef(strides);
    }
  }
}

struct FromHereOn {
  struct Finding {
    void fail() const { detail::fail("position ", position, " failed"); }
    int64_t position;
  };

  __device__ bool fails(int64_t position) const { return position >= first; }
  __device__ Finding finding(int64_t position) const { return {position}; }

  int64_t first;
};

TEST_F(GpuIndexing, ACheckReportsItsFirstFailureWhicheverBlockFindsIt) {
  const DeviceScope scope("check", kCUDA);
  for (const int64_t first : {0, 255, 256, 1777, 2999}) {
    enqueue_check(3000, FromHereOn{3000});
    enqueue_check(3000, FromHereOn{first});
    EXPECT_ERROR(synchronize(), str("position ", first, " failed"));
  }
}

}  // namespace
}  // namespace spoolgrad::cuda
