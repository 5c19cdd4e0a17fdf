// Whatever fits in a GPU's memory as plain calls must fit under either form of capture too.
#include <cstdlib>
#include <sstream>
#include <vector>

#include "tests/cuda/gpu_test.h"

namespace spoolgrad {
namespace {

/// Leaves room for ten units, of which a step needs six.
class TightMemory : public test::NeedsGpus<> {
 protected:
  TightMemory() {
    if (!cuda::is_available()) return;
    ones({1}, kCUDA).sum().item();
    cuda::empty_cache();
#ifdef CUDA_EMULATOR
    limit_ = cuda_emulator::set_memory_limit(cuda::memory_reserved() + (10 << 20));
#endif
    size_t free = 0;
    size_t total = 0;
    EXPECT_EQ(cudaMemGetInfo(&free, &total), cudaSuccess);
    unit_ = static_cast<int64_t>(free / 10);
  }
  ~TightMemory() override {
    cuda::empty_cache();
#ifdef CUDA_EMULATOR
    if (limit_ > 0) cuda_emulator::set_memory_limit(limit_);
#endif
  }

  Tensor whole(int64_t units) const { return empty({units * unit_ / 4}, kCUDA); }
  /// Only its first elements are touched.
  Tensor hog(int64_t units) const { return whole(units).narrow(0, 0, 8); }

  /// The length of x decides how the six units are cut up, so that one call's are of no use to
  /// another.
  auto step() {
    return [this](const Tensor& x) {
      calls_.add_(1);
      std::vector<Tensor> held;
      for (int64_t i = 0; i < x.numel(); ++i) held.push_back(hog(6 / x.numel()).copy_(x[i]));
      return stack(held).sum();
    };
  }

  template <class Step>
  void expect_right(Step& captured, int64_t length) {
    ++expected_calls_;
    const Tensor x = full({length}, static_cast<double>(expected_calls_), kCUDA);
    EXPECT_EQ(captured(x).template item<float>(), 8 * length * expected_calls_);
    EXPECT_EQ(calls_.item<float>(), expected_calls_);
  }

 private:
  int64_t unit_ = 0;
  [[maybe_unused]] size_t limit_ = 0;
  Tensor calls_ = cuda::is_available() ? zeros({}, kCUDA) : Tensor();
  int64_t expected_calls_ = 0;
};

constexpr StaticCaptureOptions kNoChecks{.first_checks = 0, .later_checks = false};

TEST_F(TightMemory, ArgumentsThatCannotBeCopiedAreNotCopiedAgain) {
  const Tensor x = whole(6);
  const auto first = capture_static([](const Tensor& given) { return given[0] + 1; });
  x[0].zero_();
  EXPECT_ERROR(first(x), "out of memory");
  for (int call = 0; call < 8; ++call) EXPECT_EQ(first(x).item<float>(), 1);
}

TEST_F(TightMemory, HeldKernelsGiveUpTheMemoryOfDeadTensors) {
  auto held = capture([first = step()](const Tensor& x) {
    const Tensor result = first(x);
    first(x.repeat(2));
    return result;
  });
  for (int call = 0; call < 4; ++call) {
    EXPECT_EQ(held(full({1}, 1.0 * call, kCUDA)).item<float>(), 8 * call);
  }
}

TEST_F(TightMemory, ACacheOfOtherSizesGivesWayAndTheStepIsReplayedLater) {
  if (std::getenv("SPOOLGRAD_CUDA_CACHE") != nullptr) GTEST_SKIP() << "needs the cache";
  auto captured = capture_static(step(), kNoChecks);
  expect_right(captured, 1);
  for (int i = 0; i < 6; ++i) expect_right(captured, 3);
  EXPECT_EQ(captured.replays(), 3);
}

TEST_F(TightMemory, ThePlanOfOneShapeGivesWayToAnother) {
  auto captured = capture_static(step(), kNoChecks);
  for (int i = 0; i < 24; ++i) expect_right(captured, 1 + i / 4 % 3);
  EXPECT_GT(captured.replays(), 0);
}

TEST_F(TightMemory, APlanGivesWayToItsOwnCheck) {
  auto captured = capture_static(step());
  for (int i = 0; i < 3; ++i) expect_right(captured, 1);
  std::ostringstream plan;
  plan << captured;
  EXPECT_NE(plan.str().find("no memory to spare"), std::string::npos) << plan.str();
  for (int i = 0; i < 12; ++i) expect_right(captured, 1);
}

TEST_F(TightMemory, APlanOnAnotherGpuStays) {
  if (cuda::device_count() < 2) GTEST_SKIP() << "needs 2 GPUs";
  const Tensor x = ones({2}, Device("cuda:1"));
  auto elsewhere = capture_static([&] { x.add_(1); }, kNoChecks);
  for (int i = 0; i < 2; ++i) elsewhere();
  EXPECT_ERROR(hog(11), "out of memory");
  elsewhere();
  EXPECT_EQ(elsewhere.replays(), 1);
}

TEST_F(TightMemory, APlanGivesWayToOtherWork) {
  auto captured = capture_static(step(), kNoChecks);
  auto another = capture_static(step(), kNoChecks);
  for (int i = 0; i < 3; ++i) expect_right(captured, 2);
  EXPECT_EQ(captured.replays(), 1);
  EXPECT_NO_THROW(hog(7));
  for (int i = 0; i < 4; ++i) expect_right(another, 3);
  for (int i = 0; i < 4; ++i) expect_right(captured, 2);
  EXPECT_ERROR(hog(11), "out of memory");
  expect_right(captured, 2);
}

}  // namespace
}  // namespace spoolgrad
