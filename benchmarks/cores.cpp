// Shows how a workload's step would divide among more threads than this machine has cores. The
// kernels cut their work for THREADS threads, but the shares run in turn, and each is timed.
//
// usage: cores THREADS NAME
//
// It prints a line for each kernel, the costliest first, after one for the whole step:
//   serial    the microseconds that run on one thread
//   shared    the sum of all the shares
//   longest   the sum of each loop's longest share, which is what the caller would wait for
//   alone     the time of the same when it is cut for one thread
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <numeric>
#include <string>
#include <utility>
#include <vector>

#include "catalogue.h"
#include "core/src/launch.h"
#include "core/src/thread_pool.h"

namespace benchmarks {
namespace {

namespace detail = spoolgrad::detail;
using Clock = std::chrono::steady_clock;

constexpr const char* kBetweenKernels = "(between kernels)";

// A stretch of a step: one time if it runs on one thread, or else a time for each share.
struct Stretch {
  const char* kernel;
  std::vector<double> microseconds;
};

// Cuts all the time of its life into stretches. Its own work is left out.
class Timeline final : public detail::Observer {
 public:
  Timeline() : usual_runner_(std::exchange(detail::share_runner, run_in_turn)) { active = this; }
  ~Timeline() override { detail::share_runner = usual_runner_; }

  std::vector<Stretch> finish() {
    add({lap()});
    return std::move(stretches_);
  }

 private:
  void on_launch(const detail::KernelCall& call) override {
    add({lap()});
    kernel_ = call.name;
    proceed(call);
    add({lap()});
    kernel_ = kBetweenKernels;
  }

  static void run_in_turn(int shares, detail::Task task, void* job) {
    active->add({active->lap()});
    std::vector<double> times(shares);
    for (int share = 0; share < shares; ++share) {
      task(job, share);
      times[share] = active->lap();
    }
    active->add(std::move(times));
  }

  double lap() {
    const Clock::time_point start = std::exchange(start_, Clock::now());
    return std::chrono::duration<double, std::micro>(start_ - start).count();
  }
  void add(std::vector<double> microseconds) {
    stretches_.push_back({kernel_, std::move(microseconds)});
    start_ = Clock::now();
  }

  static inline Timeline* active = nullptr;
  detail::ShareRunner usual_runner_;
  std::vector<Stretch> stretches_;
  const char* kernel_ = kBetweenKernels;
  Clock::time_point start_ = Clock::now();
};

std::vector<Stretch> time_once(const Step& step, int threads) {
  torch::set_num_threads(threads);
  Timeline timeline;
  step();
  return timeline.finish();
}

// Each time is its least over several steps, because one interruption would pass for a long share.
void keep_least(std::vector<Stretch>& least, std::vector<Stretch> latest) {
  // A first step differs from the rest, as when it makes the optimizer's state.
  const auto is_alike = [](const Stretch& a, const Stretch& b) {
    return a.microseconds.size() == b.microseconds.size();
  };
  if (std::ranges::equal(least, latest, is_alike)) {
    for (size_t i = 0; i < least.size(); ++i) {
      std::vector<double>& times = latest[i].microseconds;
      std::ranges::transform(times, least[i].microseconds, times.begin(), std::ranges::min);
    }
  }
  least = std::move(latest);
}

struct Totals {
  double serial = 0, shared = 0, longest = 0, alone = 0;
};

void report(const Step& step, int threads) {
  std::vector<Stretch> alone, divided;
  const Clock::time_point end = Clock::now() + std::chrono::seconds(1);
  for (int round = 0; round < 6 || Clock::now() < end; ++round) {
    keep_least(alone, time_once(step, 1));
    keep_least(divided, time_once(step, threads));
  }

  std::map<std::string, Totals> totals;
  for (const auto& [kernel, times] : alone) {
    for (const char* name : {kernel, "(step)"}) totals[name].alone += times[0];
  }
  for (const auto& [kernel, times] : divided) {
    for (const char* name : {kernel, "(step)"}) {
      if (times.size() == 1) {
        totals[name].serial += times[0];
      } else {
        totals[name].shared += std::accumulate(times.begin(), times.end(), 0.0);
        totals[name].longest += std::ranges::max(times);
      }
    }
  }

  std::vector<std::pair<std::string, Totals>> rows(totals.begin(), totals.end());
  std::ranges::sort(rows, {},
                    [](const auto& row) { return -row.second.serial - row.second.longest; });
  std::printf("%-32s %10s %10s %10s %10s\n", "kernel", "serial", "shared", "longest", "alone");
  for (const auto& [name, sum] : rows) {
    std::printf("%-32s %10.1f %10.1f %10.1f %10.1f\n", name.c_str(), sum.serial, sum.shared,
                sum.longest, sum.alone);
  }
}

}  // namespace
}  // namespace benchmarks

int main(int argc, char** argv) {
  const int threads = argc == 3 ? std::atoi(argv[1]) : 0;
  if (threads < 2 || threads > spoolgrad::detail::kMaxThreads) {
    std::fprintf(stderr, "usage: cores THREADS NAME, with 2 to %d threads\n",
                 spoolgrad::detail::kMaxThreads);
    return 2;
  }
  for (const benchmarks::Workload& workload : benchmarks::model_workloads()) {
    if (workload.name != argv[2]) continue;
    benchmarks::report(workload.start().step, threads);
    return 0;
  }
  std::fprintf(stderr, "there is no model named %s; see workloads --list\n", argv[2]);
  return 2;
}
