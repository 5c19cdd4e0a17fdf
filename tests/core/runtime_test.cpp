#include <spoolgrad/spoolgrad.h>

#include <random>
#include <thread>

#include "core/src/allocator.h"
#include "core/src/block_cache.h"
#include "core/src/launch.h"
#include "core/src/per_thread.h"
#include "tests/support/expect.h"
#include "tests/support/system.h"

namespace spoolgrad::test {
namespace {

TEST(Allocator, AWarmOperationAsksTheSystemForNothing) {
  if (!detail::kPoolIsOn) GTEST_SKIP() << "the pool is off under AddressSanitizer";
  const Tensor small = ones({3}, requires_grad());
  const Tensor large = ones({100'000}, requires_grad());
  const auto step = [&] { ((small * 2).sum() + large.exp().sum()).backward(); };
  step();
  step();
  const int64_t before = detail::allocator_counts().from_system;
  step();
  EXPECT_EQ(detail::allocator_counts().from_system, before);
}

TEST(Allocator, ALongTapeAsksTheSystemOnlyOnce) {
  if (!detail::kPoolIsOn) GTEST_SKIP() << "the pool is off under AddressSanitizer";
  const auto step = [] {
    const int64_t before = detail::allocator_counts().from_system;
    Tensor x = ones({1}, requires_grad());
    for (int i = 0; i < 50'000; ++i) x = x + 1;
    return detail::allocator_counts().from_system - before;
  };
  step();
  EXPECT_EQ(step(), 0);
  empty_cache();
  EXPECT_GE(step(), 50'000);
}

TEST(Allocator, TheCacheStaysBoundedWhenShapesKeepChanging) {
  if (!detail::kPoolIsOn) GTEST_SKIP() << "the pool is off under AddressSanitizer";
  constexpr int64_t kLargest = sizeof(size_t) == 8 ? 400'000'000 : 250'000'000;
  for (int64_t bytes = 10'000; bytes < kLargest; bytes += bytes / 10) {
    const Tensor block = empty({bytes}, kUInt8);
    ASSERT_EQ(reinterpret_cast<uintptr_t>(block.data_ptr()) % detail::kAlignment, 0U);
  }
  EXPECT_GT(detail::cached_bytes(), 0U);
  EXPECT_LE(detail::cached_bytes(), size_t{512} << 20);
}

TEST(Allocator, TheCacheFollowsRealUseAndStillServesVariedSizes) {
  if (!detail::kPoolIsOn) GTEST_SKIP() << "the pool is off under AddressSanitizer";
  empty_cache();
  constexpr int64_t kLargest = 4'000'000;
  std::mt19937 sizes(1);
  const auto steps = [&](int count) {
    const int64_t before = detail::allocator_counts().from_system;
    for (int step = 0; step < count; ++step) {
      const int64_t bytes = kLargest / 8 + static_cast<int64_t>(sizes() % (kLargest * 7 / 8));
      std::vector<Tensor> layers(10);
      for (Tensor& layer : layers) layer = empty({bytes}, kUInt8);
    }
    return detail::allocator_counts().from_system - before;
  };
  EXPECT_LT(steps(300), 300 * 10 / 2);
  EXPECT_GT(detail::cached_bytes(), 0U);
  EXPECT_LE(detail::cached_bytes(), 18U * kLargest);

  empty_cache();
  EXPECT_EQ(detail::cached_bytes(), 0U);
  EXPECT_GE(steps(1), 10);
}

TEST(Allocator, ATensorMayOutliveItsThread) {
  SKIP_WITHOUT_THREADS();
  Tensor made;
  std::thread([&] { made = arange(4) * 2; }).join();
  EXPECT_EQ(made.to_vector<int>(), (std::vector{0, 2, 4, 6}));
}

TEST(PerThread, AnObjectEndsWithItsThread) {
  SKIP_WITHOUT_THREADS();
  const auto counted = std::make_shared<int>();
  std::thread([&] {
    detail::per_thread<std::shared_ptr<int>>() = counted;
    EXPECT_EQ(counted.use_count(), 2);
  }).join();
  EXPECT_EQ(counted.use_count(), 1);
}

TEST(Launch, AnObserverSeesEveryKernelAndCanKeepIt) {
  struct Recorder : detail::Observer {
    void on_launch(const detail::KernelCall& call) override {
      const auto* bytes = static_cast<const std::byte*>(call.arguments);
      arguments.assign(bytes, bytes + call.argument_bytes);
      operands = call.operands.vec();
      kept = {call.name, call.kernel, arguments.data(), arguments.size(), operands};
    }
    void on_host_access(const char* operation, spoolgrad::detail::Storage* /*storage*/) override {
      detail::fail("closed to ", operation);
    }

    std::vector<std::byte> arguments;
    std::vector<detail::Operand> operands;
    detail::KernelCall kept{};
  };
  const Tensor x = ones({2});
  {
    Recorder recorder;
    x.mul_(3);
    EXPECT_STREQ(recorder.kept.name, "mul");
    EXPECT_ERROR(x[0].item(), "closed to item");
    recorder.kept.run();
    recorder.kept.run();
  }
  EXPECT_CLOSE(x, full({2}, 9.0));
}

TEST(BuildInfo, NamesTheLibrary) { EXPECT_TRUE(build_info().starts_with("spoolgrad 0.")); }

}  // namespace
}  // namespace spoolgrad::test
