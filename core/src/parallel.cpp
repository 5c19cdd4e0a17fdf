#include "core/src/parallel.h"

#include <spoolgrad/core/error.h>
#include <spoolgrad/core/process.h>

#include <cstdlib>
#include <exception>
#include <mutex>

#include "core/src/observer.h"
#include "core/src/processors.h"
#include "core/src/thread_pool.h"

namespace spoolgrad {
namespace {

std::atomic<int> chosen_threads{0};  // 0 until the user chooses
constinit thread_local bool is_in_share = false;

int default_threads() {
  // The variable may be a list, whose first number is for the outermost level.
  const char* setting = std::getenv("OMP_NUM_THREADS");
  const long asked = setting != nullptr ? std::strtol(setting, nullptr, 10) : 0;
  return static_cast<int>(
      std::min<long>(asked > 0 ? asked : detail::usable_processors(), detail::kMaxThreads));
}

/// A loop that is cut into ranges of equal length.
struct SharedLoop {
  static void run_share(void* job, int share) noexcept {
    SharedLoop& loop = *static_cast<SharedLoop*>(job);
    is_in_share = true;
    try {
      loop.body(loop.closure, loop.boundary(share), loop.boundary(share + 1));
    } catch (...) {
      const std::lock_guard lock(loop.mutex);
      if (!loop.error || share < loop.failed_share) {
        loop.error = std::current_exception();
        loop.failed_share = share;
      }
    }
    is_in_share = false;
  }

  int64_t boundary(int64_t share) const {
    return count / shares * share + std::min(share, count % shares);
  }

  detail::RangeBody body;
  const void* closure;
  int64_t count;
  int shares;
  std::mutex mutex = {};
  std::exception_ptr error = nullptr;
  int failed_share = 0;
};

}  // namespace

void set_num_threads(int count) {
  SPOOLGRAD_REQUIRE(count >= 1 && count <= detail::kMaxThreads, "set_num_threads", count,
                    " is not between 1 and ", detail::kMaxThreads);
  chosen_threads = count;
}

int get_num_threads() {
  if (const int chosen = chosen_threads.load(std::memory_order_relaxed); chosen > 0) return chosen;
  static const int by_default = default_threads();
  return by_default;
}

std::atomic<int64_t> detail::parallel_grain{32768};
constinit detail::ShareRunner detail::share_runner = run_shares;

void detail::run_on_threads(int64_t count, int64_t max_threads, RangeBody body,
                            const void* closure) {
  const auto threads = static_cast<int>(std::min<int64_t>(max_threads, get_num_threads()));
  if (threads < 2 || is_in_share) return body(closure, 0, count);
  SharedLoop loop{body, closure, count, threads};
  share_runner(threads, SharedLoop::run_share, &loop);
  if (loop.error) std::rethrow_exception(loop.error);
}

int& detail::running_part() {
  static constinit thread_local int part = -1;
  return part;
}

void detail::run_parts(int count, const std::function<void(int)>& part) {
  const auto run = [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) part(static_cast<int>(i));
  };
  if (Observer::first() != nullptr) return run(0, count);
  parallel_for(count, 2 * parallel_grain, run);
}

}  // namespace spoolgrad
