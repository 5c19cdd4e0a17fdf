#include <gtest/gtest.h>
#include <spoolgrad/core/cuda.h>
#include <spoolgrad/core/generator.h>
#include <spoolgrad/ops/random.h>

#include <cstdint>
#include <cstdlib>

#include "core/src/allocator.h"

namespace {

// Seeds each test, and fails one that leaves a tensor, a storage or a tape entry behind.
class LeakCheck : public ::testing::EmptyTestEventListener {
  void OnTestStart(const ::testing::TestInfo& /*test*/) override {
    spoolgrad::manual_seed(0);
    blocks_before_ = spoolgrad::detail::blocks_in_use();
  }
  void OnTestEnd(const ::testing::TestInfo& /*test*/) override {
    EXPECT_LE(spoolgrad::detail::blocks_in_use() - blocks_before_, 0) << "blocks were leaked";
  }

  int64_t blocks_before_ = 0;
};

}  // namespace

int main(int argc, char** argv) {
  ::testing::InitGoogleTest(&argc, argv);
  // A GPU's default generator takes its memory at the first draw and keeps it, which is no leak.
  const bool stays_cold = std::getenv("SPOOLGRAD_TEST_COLD_GPU") != nullptr;
  for (int gpu = 0; !stays_cold && gpu < spoolgrad::cuda::device_count(); ++gpu) {
    spoolgrad::rand({1}, spoolgrad::Device(spoolgrad::kCUDA, gpu));
    spoolgrad::cuda::synchronize(gpu);
  }
  ::testing::UnitTest::GetInstance()->listeners().Append(new LeakCheck);
  return RUN_ALL_TESTS();
}
