#include "core/src/thread_pool.h"

#include <array>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <exception>
#include <memory>
#include <mutex>
#include <thread>

#include "core/src/floating_point_mode.h"
#include "core/src/fork.h"
#include "core/src/per_thread.h"
#include "core/src/processors.h"

namespace spoolgrad::detail {
namespace {

/// What the shares of one kernel have in common.
struct Work {
  Task task;
  void* job;
  /// The caller's mode, so that it does not matter who runs a share.
  FloatingPointMode floating_point;
};

void relax() {
#if defined(__x86_64__) || defined(__i386__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

/// A thread, and the one share that it has been offered. It is aligned to avoid false sharing.
class alignas(128) Worker {
 public:
  Worker() : thread_([this] { serve(); }) {}
  ~Worker() {
    announce(kStopped);
    thread_.join();
  }

  /// False if another caller has this worker. Else it is the caller's until take_back() returns
  /// true, or wait() returns.
  bool offer(const Work& work, int share) {
    if (!change(kFree, kReserved)) return false;
    work_ = &work;
    share_ = share;
    announce(kOffered);
    return true;
  }
  bool take_back() { return state_ == kOffered && change(kOffered, kFree); }
  void wait() {
    await([](State state) { return state == kDone; });
    state_.store(kFree, std::memory_order_release);
  }

 private:
  enum State : int { kFree, kReserved, kOffered, kRunning, kDone, kStopped };

  /// Kernels follow each other within microseconds, and waking a sleeper takes tens of them.
  static constexpr auto kSpinTime = std::chrono::milliseconds(1);
  static constexpr int kSpinsPerYield = 64;

  void serve() {
    unpin_thread();
    while (await([](State state) { return state == kOffered || state == kStopped; }) != kStopped) {
      if (!change(kOffered, kRunning)) continue;
      work_->floating_point.apply();
      work_->task(work_->job, share_);
      announce(kDone);
    }
  }

  bool change(State from, State to) { return state_.compare_exchange_strong(from, to); }

  void announce(State state) {
    state_ = state;
    if (sleepers_ == 0) return;
    // Once the lock has been free, a thread that saw the old state is waiting, and will hear this.
    { const std::lock_guard lock(mutex_); }
    changed_.notify_all();
  }

  /// Spins, yielding to any thread that wants the core, and then sleeps. A thread that wakes too
  /// late for its share spins again, so as to be there for the next.
  template <class Test>
  State await(Test is_awaited) {
    using Clock = std::chrono::steady_clock;
    for (Clock::time_point bedtime = Clock::now() + kSpinTime;;) {
      for (int i = 0; i < kSpinsPerYield; ++i, relax()) {
        if (const State state = state_; is_awaited(state)) return state;
      }
      if (Clock::now() < bedtime) {
        std::this_thread::yield();
        continue;
      }
      std::unique_lock lock(mutex_);
      ++sleepers_;
      if (!is_awaited(state_)) changed_.wait(lock);
      --sleepers_;
      bedtime = Clock::now() + kSpinTime;
    }
  }

  std::atomic<State> state_ = kFree;
  std::atomic<int> sleepers_ = 0;
  const Work* work_ = nullptr;
  int share_ = 0;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::thread thread_;
};

/// The workers, which all callers share. They start when first needed, and stop when the last
/// thread that has used them ends: so a plugin can be unloaded.
class Pool {
 public:
  /// The calling thread's hold on the pool.
  struct Membership {
    std::shared_ptr<Pool> pool = join();
  };

  /// Starts workers until there are `wanted`, and returns how many there are. If the system refuses
  /// a thread, the pool makes do with those that it has.
  int grow_to(int wanted) {
    if (size_ >= wanted || is_full_) return size_;
    const std::lock_guard lock(shared().mutex);
    try {
      for (; size_ < wanted; ++size_) workers_[size_] = std::make_unique<Worker>();
    } catch (const std::exception&) {
      is_full_ = true;
    }
    return size_;
  }

  Worker& operator[](int index) { return *workers_[index]; }

 private:
  struct Shared {
    std::mutex mutex;
    std::weak_ptr<Pool> pool;
  };

  // Never destroyed, since the destructors of static objects may compute.
  static Shared& shared() {
    static Shared* const instance = [] {
      around_fork([] { shared().mutex.lock(); }, [] { shared().mutex.unlock(); }, after_fork);
      return new Shared;
    }();
    return *instance;
  }

  static std::shared_ptr<Pool> join() {
    const std::lock_guard lock(shared().mutex);
    std::shared_ptr<Pool> pool = shared().pool.lock();
    if (!pool) shared().pool = pool = std::make_shared<Pool>();
#if defined(_WIN32)
    // A thread that is ending may hold the loader's lock, which a worker would need in order to
    // end.
    [[maybe_unused]] static const auto* const lasting = new std::shared_ptr<Pool>(pool);
#endif
    return pool;
  }

  // The child of a fork has none of the threads. It abandons their workers, and starts its own.
  static void after_fork() {
    if (const std::shared_ptr<Pool> pool = shared().pool.lock()) {
      // NOLINTNEXTLINE(bugprone-unused-return-value): to destroy one would wait for its thread
      for (auto& worker : pool->workers_) worker.release();
      pool->size_ = 0;
      pool->is_full_ = false;
    }
    shared().mutex.unlock();
  }

  std::array<std::unique_ptr<Worker>, kMaxThreads> workers_;
  std::atomic<int> size_ = 0;
  std::atomic<bool> is_full_ = !kHasThreads;
};

}  // namespace

void run_shares(int shares, Task task, void* job) {
  Pool& pool = *per_thread<Pool::Membership>().pool;
  const int workers = pool.grow_to(shares - 1);
  Work work{task, job, {}};
  work.floating_point.read();

  // Share i goes to the same worker each time if it can, and so finds its data in that one's cache.
  std::array<Worker*, kMaxThreads> helpers;
  int offered = 1;
  for (int i = 0; i < workers && offered < shares; ++i) {
    if (pool[i].offer(work, offered)) helpers[offered++] = &pool[i];
  }
  task(job, 0);
  for (int share = offered; share < shares; ++share) task(job, share);
  // The last to be asked are the likeliest not to have begun.
  for (int share = offered - 1; share > 0; --share) {
    if (!helpers[share]->take_back()) continue;
    helpers[share] = nullptr;
    task(job, share);
  }
  for (int share = 1; share < offered; ++share) {
    if (helpers[share] != nullptr) helpers[share]->wait();
  }
}

}  // namespace spoolgrad::detail
