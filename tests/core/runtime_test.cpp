#include <spoolgrad/spoolgrad.h>

#include <atomic>
#include <mutex>
#include <set>
#include <thread>

#include "core/src/allocator.h"
#include "core/src/launch.h"
#include "core/src/parallel.h"
#include "core/src/thread_ledger.h"
#include "tests/support/expect.h"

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

TEST(Allocator, TheCacheStaysBoundedWhenShapesKeepChanging) {
  if (!detail::kPoolIsOn) GTEST_SKIP() << "the pool is off under AddressSanitizer";
  for (int64_t bytes = 10'000; bytes < 400'000'000; bytes += bytes / 10) {
    const Tensor block = empty({bytes}, kUInt8);
    ASSERT_EQ(reinterpret_cast<uintptr_t>(block.data_ptr()) % detail::kAlignment, 0U);
  }
  EXPECT_GT(detail::cached_bytes(), 0U);
  EXPECT_LE(detail::cached_bytes(), size_t{512} << 20);
}

TEST(Allocator, ATensorMayOutliveItsThread) {
  Tensor made;
  std::thread([&] { made = arange(4) * 2; }).join();
  EXPECT_EQ(made.to_vector<int>(), (std::vector{0, 2, 4, 6}));
}

TEST(ParallelFor, CoversEachItemOnce) {
  const Threads threads(3);
  std::vector<std::atomic<int>> visits(10);
  std::mutex mutex;
  std::set<std::thread::id> workers;
  detail::parallel_for(10, 1, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) ++visits[i];
    const std::lock_guard lock(mutex);
    workers.insert(std::this_thread::get_id());
  });
  for (const auto& count : visits) EXPECT_EQ(count, 1);
  EXPECT_EQ(std::ssize(workers), get_num_threads());
  EXPECT_ERROR(set_num_threads(0), "set_num_threads");
}

TEST(ParallelFor, CarriesOutTheEarliestException) {
  const Threads threads(3);
  const auto body = [](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) SPOOLGRAD_CHECK(i < 4, "item ", i);
  };
  EXPECT_ERROR(detail::parallel_for(9, 1, body), "item 4");
}

TEST(ThreadLedger, PausesThreadsOnlyOnceTheyHaveLostMoreThanTheySaved) {
  using namespace std::chrono_literals;
  detail::ThreadLedger ledger;
  const auto start = detail::ThreadLedger::Clock::now();
  ledger.book(0ms, start, start + 8ms);  // one late wake-up
  EXPECT_TRUE(ledger.allows_threads(start + 8ms));
  ledger.book(20ms, start + 8ms, start + 18ms);
  ledger.book(0ms, start + 18ms, start + 26ms);
  EXPECT_TRUE(ledger.allows_threads(start + 26ms));
  ledger.book(0ms, start + 26ms, start + 34ms);
  EXPECT_FALSE(ledger.allows_threads(start + 300ms));
  EXPECT_TRUE(ledger.allows_threads(start + 400ms));
}

TEST(Launch, AnObserverSeesEveryKernelAndCanKeepIt) {
  struct Recorder : detail::LaunchObserver {
    void on_launch(const detail::KernelCall& call) override {
      const auto* bytes = static_cast<const std::byte*>(call.arguments);
      arguments.assign(bytes, bytes + call.argument_bytes);
      operands = call.operands.vec();
      kept = {call.name, call.kernel, arguments.data(), arguments.size(), operands};
    }
    void on_host_access(const char* operation) override { detail::fail("closed to ", operation); }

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
