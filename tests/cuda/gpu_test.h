#pragma once

#include <cuda_runtime.h>
#include <gtest/gtest.h>
#include <spoolgrad/spoolgrad.h>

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

}  // namespace spoolgrad::test
