#include "distributed/src/cores.h"

#include <spoolgrad/core/error.h>
#include <spoolgrad/core/process.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <numeric>
#include <thread>

#include "core/src/log.h"
#include "core/src/processors.h"

#if defined(__linux__)
#include <sched.h>
#endif

namespace spoolgrad::detail::mpi {
namespace {

constexpr int kMaxProcessors = 1024;

/// 1 for each processor that the process may use.
std::vector<int> processors_of([[maybe_unused]] pid_t process) {
  std::vector<int> allowed(kMaxProcessors);
#if defined(__linux__)
  if (cpu_set_t set; sched_getaffinity(process, sizeof(set), &set) == 0) {
    for (int i = 0; i < kMaxProcessors; ++i) allowed[i] = CPU_ISSET(i, &set) ? 1 : 0;
    return allowed;
  }
#endif
  const auto count = static_cast<int>(std::thread::hardware_concurrency());
  std::fill_n(allowed.begin(), std::clamp(count, 1, kMaxProcessors), 1);
  return allowed;
}

int count_of(const std::vector<int>& allowed) {
  return std::accumulate(allowed.begin(), allowed.end(), 0);
}

}  // namespace

int fair_threads(const std::vector<int>& mine, const std::vector<int>& ranks) {
  double share = 1e-6;  // so that three thirds make a whole
  for (size_t i = 0; i < mine.size(); ++i) share += mine[i] != 0 ? 1.0 / ranks[i] : 0;
  return std::max(1, static_cast<int>(share));
}

void share_cores(const Communicator& ranks) {
  const std::vector<int> mine = processors_of(getpid());
  const int paid_for = std::max(1, cpu_quota().value_or(kMaxProcessors) / ranks.local_size());
  const int threads = std::min(fair_threads(mine, ranks.local_sum(mine)), paid_for);
  if (!ranks.allows_threads()) {
    if (get_num_threads() > 1 && ranks.rank() == 0) {
      warn(
          "distributed::run: MPI has granted only MPI_THREAD_SINGLE, so each rank uses one thread; "
          "if the program starts MPI, ask MPI_Init_thread for MPI_THREAD_FUNNELED");
    }
    return set_num_threads(1);
  }
  // Any other number than the default is the user's choice.
  if (std::getenv("OMP_NUM_THREADS") != nullptr || get_num_threads() != usable_processors()) return;
  set_num_threads(threads);

  // The parent is the launcher, which has all that the job was given.
  const int bound = count_of(mine);
  const int share = std::min(count_of(processors_of(getppid())) / ranks.local_size(), paid_for);
  static bool has_warned = false;
  if (bound >= share || ranks.local_rank() != 0 || has_warned) return;
  has_warned = true;
  warn(str("distributed::run: rank ", ranks.rank(), " is bound to ", bound, " of the ", share,
           " processors that it could have; give mpirun --bind-to none, or set OMP_NUM_THREADS ",
           "if that is meant"));
}

}  // namespace spoolgrad::detail::mpi
