// Runs the workloads that speed is judged on. benchmarks/compare builds this one source against
// both libtorch and spoolgrad. It prints a line per workload: the name, the median microseconds of
// a step, and a check value that is the same on both sides, to rounding.
//
// usage: workloads [--cuda] [--replay] THREADS [NAME_PREFIX...]
//        workloads [--cuda] [--replay] --serve THREADS NAME
//        workloads --list
//
// With --replay, each step goes through spoolgrad::capture_static. With --serve it prints the check
// value and the Cost, and then answers each number of seconds on its input with a timing of that
// length.
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <iostream>
#include <string>
#include <vector>

#include "kernels.h"
#include "timer.h"
#include "training.h"

namespace benchmarks {
namespace {

std::vector<Workload> workloads() {
  std::vector<Workload> all = training_workloads();
  const auto add = [&](const auto& more) { all.insert(all.end(), more.begin(), more.end()); };
  add(kernel_workloads());
  add(scaling_workloads());
  if (device.is_cuda()) add(bandwidth_workloads());
  return all;
}

Step captured([[maybe_unused]] const Step& step) {
#ifdef SPOOLGRAD_CHECK
  return spoolgrad::capture_static(step);
#else
  std::fputs("--replay needs spoolgrad\n", stderr);
  std::exit(2);
#endif
}

Job prepare(const Workload& workload, bool replays) {
  torch::manual_seed(0);
  Job job = workload.make();
  if (replays) job.step = captured(job.step);
  return job;
}

// Taken at the tenth step, so that it also shows whether the gradients and the optimizer agree.
// The running sum gives each position another weight, so that the order matters too.
double check_value(const Step& step) {
  for (int i = 0; i < 9; ++i) step();
  const Tensor result = step().flatten();
  const Tensor sample = result.slice(0, 0, result.numel(), result.numel() / 997 + 1);
  return sample.to(torch::kDouble).cumsum(0).mean().item<double>();
}

Timer timer_of(const Step& step, double sample_seconds) {
  const auto repeat = [step](int repeats) {
    for (int i = 0; i < repeats; ++i) step();
    if (device.is_cuda()) torch::cuda::synchronize();
  };
  return {repeat, sample_seconds};
}

void report(const std::string& name, const Job& job) {
  const double check = check_value(job.step);
  const double microseconds = timer_of(job.step, 0.02).microseconds(0.2);
  std::printf("%-24s %12.2f %14.7g\n", name.c_str(), microseconds, check);
  std::fflush(stdout);
}

void serve(const Job& job) {
  const double check = check_value(job.step);
  const Timer timer = timer_of(job.step, 0.001);
  const Cost& cost = job.cost;
  std::cout << check << ' ' << cost.operations << ' ' << cost.bytes_moved << ' ' << cost.working_set
            << ' ' << cost.element_size << '\n';
  // Reading flushes the output.
  for (double seconds = 0; std::cin >> seconds && seconds > 0;) {
    std::cout << timer.microseconds(seconds) << '\n';
  }
}

}  // namespace
}  // namespace benchmarks

int main(int argc, char** argv) {
  using namespace benchmarks;
  const auto take_flag = [&](const std::string& flag) {
    if (argc < 2 || argv[1] != flag) return false;
    ++argv;
    --argc;
    return true;
  };
  if (take_flag("--cuda")) device = torch::kCUDA;
  const bool replays = take_flag("--replay");
  const bool serves = take_flag("--serve");
  if (take_flag("--list")) {
    for (const Workload& workload : workloads()) std::puts(workload.name.c_str());
    return 0;
  }
  const int threads = argc > 1 ? std::atoi(argv[1]) : 0;
  if (threads < 1 || (serves && argc != 3)) {
    std::cerr << "usage: workloads [--cuda] [--replay] THREADS [NAME_PREFIX...]\n"
                 "       workloads [--cuda] [--replay] --serve THREADS NAME\n"
                 "       workloads --list\n";
    return 2;
  }
  torch::set_num_threads(threads);
  bool found = false;
  for (const Workload& workload : workloads()) {
    const auto selects = [&](const char* name) {
      return serves ? workload.name == name : workload.name.starts_with(name);
    };
    if (argc > 2 && std::none_of(argv + 2, argv + argc, selects)) continue;
    found = true;
    const Job job = prepare(workload, replays);
    serves ? serve(job) : report(workload.name, job);
  }
  if (!found) std::cerr << "there is no such workload; see --list\n";
  return found ? 0 : 2;
}
