#include "core/src/parallel.h"

#include <spoolgrad/spoolgrad.h>

#include <atomic>
#include <cfenv>
#include <chrono>
#include <filesystem>
#include <fstream>
#include <set>
#include <thread>
#include <utility>

#include "core/src/allocator.h"
#include "core/src/processors.h"
#include "core/src/thread_pool.h"
#include "tests/support/expect.h"
#include "tests/support/system.h"
#include "tests/support/temp_folder.h"

#if defined(SPOOLGRAD_TEST_POSIX)
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>
#endif

namespace spoolgrad::test {
namespace {

/// Runs `count` shares that wait for each other, and so need a thread each.
bool runs_side_by_side(
    int count, const std::function<void()>& in_each = [] {}) {
  const Threads threads(count);
  std::atomic<int> arrived = 0;
  std::atomic<bool> has_met = true;
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(20);
  detail::parallel_for(count, 1, [&](int64_t /*begin*/, int64_t /*end*/) {
    in_each();
    for (++arrived; arrived < count && has_met; std::this_thread::yield()) {
      if (std::chrono::steady_clock::now() > deadline) has_met = false;
    }
  });
  return has_met;
}

TEST(ParallelFor, LetsABenchmarkRunTheShares) {
  const Threads threads(3);
  const detail::ShareRunner backwards = [](int shares, detail::Task task, void* job) {
    while (shares-- > 0) task(job, shares);
  };
  const detail::ShareRunner usual = std::exchange(detail::share_runner, backwards);
  std::vector<int64_t> starts;
  detail::parallel_for(6, 1, [&](int64_t begin, int64_t /*end*/) { starts.push_back(begin); });
  detail::share_runner = usual;
  EXPECT_EQ(starts, (std::vector<int64_t>{4, 2, 0}));
}

TEST(ParallelFor, CoversEachItemOnceForCallersOnManyThreads) {
  SKIP_WITHOUT_THREADS();
  const Threads threads(5);
  const auto call = [] {
    for (int count = 1; count < 300; ++count) {
      std::vector<int> visits(count);
      detail::parallel_for(count, 1, [&](int64_t begin, int64_t end) {
        detail::parallel_for(end - begin, 1, [&](int64_t first, int64_t last) {
          for (int64_t i = first; i < last; ++i) ++visits[begin + i];
        });
      });
      ASSERT_EQ(visits, std::vector(count, 1));
    }
  };
  std::thread first(call), second(call);
  call();
  first.join();
  second.join();
  EXPECT_ERROR(set_num_threads(0), "set_num_threads");
}

TEST(ParallelFor, UsesEveryThreadAlsoOnceTheyHaveGoneToSleep) {
  SKIP_WITHOUT_THREADS();
  EXPECT_TRUE(runs_side_by_side(4));
  std::this_thread::sleep_for(std::chrono::milliseconds(50));
  EXPECT_TRUE(runs_side_by_side(4));
}

TEST(ParallelFor, CarriesOutTheEarliestException) {
  const Threads threads(3);
  const auto body = [](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) SPOOLGRAD_CHECK(i < 4, "item ", i);
  };
  EXPECT_ERROR(detail::parallel_for(9, 1, body), "item 4");
}

TEST(ParallelFor, WorkersRoundAsTheCallerDoes) {
  SKIP_WITHOUT_THREADS();
  ASSERT_TRUE(runs_side_by_side(3));
  std::atomic<int> rounding_up = 0;
  std::fesetround(FE_UPWARD);
  const volatile float tiny = 1e-20F;
  runs_side_by_side(3, [&] { rounding_up += 1 + tiny > 1 ? 1 : 0; });
  std::fesetround(FE_TONEAREST);
  EXPECT_EQ(rounding_up, 3);
}

#if defined(SPOOLGRAD_TEST_POSIX)

bool succeeds_in_a_child(const std::function<bool()>& work) {
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    _exit(work() ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  return status == 0;
}

TEST(Workers, TheChildOfAForkStartsItsOwn) {
  ASSERT_TRUE(runs_side_by_side(3));
  EXPECT_TRUE(succeeds_in_a_child([] { return runs_side_by_side(3); }));
  EXPECT_TRUE(runs_side_by_side(3));
}

TEST(Workers, TheChildOfAForkDrawsThoughAnotherThreadWasDrawing) {
  std::atomic<bool> has_drawn = false, stops = false;
  std::thread drawer([&] {
    for (; !stops; has_drawn = true) randn({300, 300});
  });
  while (!has_drawn) std::this_thread::yield();
  for (int i = 0; i < 3; ++i) {
    EXPECT_TRUE(succeeds_in_a_child([] { return rand({1}).item<float>() < 1; }));
  }
  stops = true;
  drawer.join();
}

#endif
#if defined(__linux__)

TEST(Workers, APinnedThreadCountsTheProcessorsOfTheProcess) {
  const int all = detail::usable_processors();
  std::thread([&] {
    cpu_set_t set;
    CPU_ZERO(&set);
    CPU_SET(sched_getcpu(), &set);
    ASSERT_EQ(sched_setaffinity(0, sizeof(set), &set), 0);
    EXPECT_EQ(detail::usable_processors(), all);
    detail::unpin_thread();
    ASSERT_EQ(sched_getaffinity(0, sizeof(set), &set), 0);
    EXPECT_GE(CPU_COUNT(&set), all);
  }).join();
}

std::set<std::string> threads_of_the_process() {
  std::set<std::string> ids;
  for (const auto& task : std::filesystem::directory_iterator("/proc/self/task")) {
    ids.insert(task.path().filename());
  }
  return ids;
}

TEST(Workers, WarmStepsAtSixteenThreadsStartNone) {
  const int threads_before = get_num_threads();
  set_num_threads(16);
  nn::TransformerEncoderLayer layer(nn::TransformerEncoderLayerOptions(64, 4).dim_feedforward(256));
  optim::Adam optimizer(layer->parameters());
  const auto step = [&] {
    optimizer.zero_grad();
    layer(randn({32, 16, 64})).square().mean().backward();
    optimizer.step();
  };
  step();
  const std::set<std::string> warm = threads_of_the_process();
  EXPECT_GE(warm.size(), 16U);
  for (int i = 0; i < 3; ++i) {
    step();
    EXPECT_EQ(threads_of_the_process(), warm);
  }
  set_num_threads(threads_before);
}

TEST(Workers, AKernelMakesDoWhenNoThreadCanStart) {
  if (!detail::kPoolIsOn) GTEST_SKIP() << "AddressSanitizer needs all of the address space";
  EXPECT_TRUE(succeeds_in_a_child([] {
    const Threads threads(500);
    // Room for a few more stacks at most.
    rlim_t pages = 0;
    std::ifstream("/proc/self/statm") >> pages;
    const rlim_t bytes = pages * sysconf(_SC_PAGESIZE) + (rlim_t{20} << 20);
    const rlimit limit{bytes, bytes};
    setrlimit(RLIMIT_AS, &limit);
    int64_t total = 0;
    std::vector<int64_t> items(4000);
    detail::parallel_for(4000, 1, [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) items[i] = i;
    });
    for (const int64_t item : items) total += item;
    rlimit granted{};
    getrlimit(RLIMIT_AS, &granted);  // qemu ignores the limit
    return total == 4000 * 3999 / 2 &&
           (granted.rlim_cur != bytes || threads_of_the_process().size() < 500);
  }));
}

TEST(Workers, TheTightestCpuQuotaCounts) {
  const TempFolder folder;
  const std::string root = folder.path();
  const auto write = [&](const std::string& path, const char* text) {
    std::filesystem::create_directories(std::filesystem::path(root + path).parent_path());
    std::ofstream(root + path) << text;
  };
  EXPECT_EQ(detail::cpu_quota(root), std::nullopt);

  write("/proc/self/cgroup", "0::/pods/one\n");
  write("/sys/fs/cgroup/pods/one/cpu.max", "max 100000\n");
  EXPECT_EQ(detail::cpu_quota(root), std::nullopt);
  write("/sys/fs/cgroup/pods/one/cpu.max", "800000 100000\n");
  EXPECT_EQ(detail::cpu_quota(root), 8);
  write("/sys/fs/cgroup/pods/cpu.max", "250000 100000\n");
  EXPECT_EQ(detail::cpu_quota(root), 3);

  // Version 1, in a container that sees the host's path but only its own group.
  write("/proc/self/cgroup", "5:cpuset:/pods\n4:cpu,cpuacct:/docker/abc\n");
  write("/sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n");
  write("/sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1\n");
  EXPECT_EQ(detail::cpu_quota(root), std::nullopt);
  write("/sys/fs/cgroup/cpu/cpu.cfs_quota_us", "50000\n");
  EXPECT_EQ(detail::cpu_quota(root), 1);
}

#endif

// CTest runs this with the variable set.
TEST(Workers, FollowOmpNumThreads) {
  const char* setting = std::getenv("OMP_NUM_THREADS");
  if (setting == nullptr) GTEST_SKIP() << "OMP_NUM_THREADS is not set";
  EXPECT_EQ(get_num_threads(), std::stoi(setting));
}

}  // namespace
}  // namespace spoolgrad::test
