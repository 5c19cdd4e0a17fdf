#include "core/src/parallel.h"

#include <spoolgrad/core/error.h>
#include <spoolgrad/core/process.h>

#include <chrono>
#include <exception>
#include <mutex>

#ifdef _OPENMP
#include <dlfcn.h>
#include <omp.h>
#endif

#include "core/src/thread_ledger.h"

namespace spoolgrad {
namespace {

constexpr int kMostThreads = 1024;
std::atomic<int> chosen_threads{0};  // 0 until the user chooses

}  // namespace

void set_num_threads(int count) {
  SPOOLGRAD_CHECK(count >= 1 && count <= kMostThreads, "set_num_threads: ", count,
                  " is not between 1 and ", kMostThreads);
  chosen_threads = count;
}

namespace detail {
std::atomic<int64_t> parallel_grain{32768};
}

#ifdef _OPENMP

namespace {

/// OpenMP's threads outlive a plugin that started them. Unloading the plugin would take away the
/// code that they wait in, so this opens that library once more, and never closes it.
[[gnu::constructor]] void keep_openmp_loaded() {
  Dl_info library{};
  if (dladdr(reinterpret_cast<void*>(&omp_get_max_threads), &library) == 0) return;
  // If it is part of the program, this fails, and the host is not to find our error later.
  if (dlopen(library.dli_fname, RTLD_LAZY | RTLD_NOLOAD) == nullptr) dlerror();
}

}  // namespace

int get_num_threads() {
  const int chosen = chosen_threads.load(std::memory_order_relaxed);
  return chosen > 0 ? chosen : omp_get_max_threads();
}

void detail::run_on_threads(int64_t count, int64_t most_threads, RangeBody body,
                            const void* closure) {
  const auto threads = static_cast<int>(std::min<int64_t>(most_threads, get_num_threads()));
  if (threads < 2 || omp_in_parallel() != 0) return body(closure, 0, count);

  using Clock = ThreadLedger::Clock;
  static constinit thread_local ThreadLedger ledger;
  const Clock::time_point start = Clock::now();
  if (!ledger.allows_threads(start) && parallel_grain > 1) return body(closure, 0, count);

  Clock::rep work = 0;
  std::mutex mutex;
  std::exception_ptr error;
  int64_t error_begin = count;
#pragma omp parallel num_threads(threads) reduction(+ : work)
  {
    const Clock::time_point own_start = Clock::now();
    // OpenMP may grant fewer threads than were asked for.
    const int64_t team = omp_get_num_threads();
    const int64_t rank = omp_get_thread_num();
    const auto boundary = [&](int64_t i) { return count / team * i + std::min(i, count % team); };
    try {
      body(closure, boundary(rank), boundary(rank + 1));
    } catch (...) {
      const std::lock_guard lock(mutex);
      if (boundary(rank) < error_begin) {
        error_begin = boundary(rank);
        error = std::current_exception();
      }
    }
    work += (Clock::now() - own_start).count();
  }
  ledger.book(Clock::duration(work), start, Clock::now());
  if (error) std::rethrow_exception(error);
}

#else

int get_num_threads() { return 1; }

void detail::run_on_threads(int64_t count, int64_t /*most_threads*/, RangeBody body,
                            const void* closure) {
  body(closure, 0, count);
}

#endif

}  // namespace spoolgrad
