#pragma once

#include <cuda_runtime.h>
#include <gtest/gtest.h>
#include <spoolgrad/spoolgrad.h>

#include <cstdlib>

#include "tests/support/expect.h"

#ifdef CUDA_EMULATOR
#include <cuda_emulator.h>
#endif

namespace spoolgrad::test {

/// The fixture of a test that needs this many GPUs, real or emulated, and is skipped without them.
template <int kCount = 1>
class NeedsGpus : public ::testing::Test {
  void SetUp() override {
    if (cuda::device_count() < kCount) GTEST_SKIP() << "needs " << kCount << " GPUs";
  }
  /// No test may leave a failed check behind for the next one.
  void TearDown() override {
    for (int index = 0; index < cuda::device_count(); ++index) cuda::synchronize(index);
  }
};

/// Runs `check` in a process in which nothing has used a GPU yet, and expects it to return true.
template <class Check>
void expect_in_new_process(const Check& check) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  setenv("SPOOLGRAD_TEST_COLD_GPU", "1", 1);
  EXPECT_EXIT(std::exit(check() ? 0 : 1), ::testing::ExitedWithCode(0), "");
  unsetenv("SPOOLGRAD_TEST_COLD_GPU");
}

#ifdef CUDA_EMULATOR
/// What `work` adds to one of the emulator's counts.
template <class Work>
int64_t counted(int64_t cuda_emulator::Counts::*what, const Work& work) {
  const int64_t before = cuda_emulator::counts().*what;
  work();
  return cuda_emulator::counts().*what - before;
}
template <class Work>
int64_t launches_of(const Work& work) {
  return counted(&cuda_emulator::Counts::kernels_launched, work);
}
template <class Work>
int64_t waits_of(const Work& work) {
  return counted(&cuda_emulator::Counts::synchronizations, work);
}
#endif

}  // namespace spoolgrad::test
