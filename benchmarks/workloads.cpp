// Runs the workloads that speed is judged on. benchmarks/compare builds this one source against
// both libtorch and spoolgrad. It prints a line per workload: the name, the median microseconds of
// a step, and a check value that is the same on both sides, to rounding.
//
// usage: workloads [--cuda] [--replay] THREADS [NAME_PREFIX...]
//        workloads [--cuda] [--replay] --serve THREADS NAME
//        workloads --save NAME FILE.npz
//        workloads --list
//
// With --replay, each step goes through spoolgrad::capture_static. With --serve it prints the check
// value, and then answers each number of seconds on its input with a timing of that length. --save
// writes a workload's inputs and weights, for the peers.
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <iostream>
#include <string>
#include <vector>

#include "catalogue.h"
#include "timer.h"

namespace benchmarks {
namespace {

#ifdef SPOOLGRAD_CHECK
Step captured(const Step& step) { return spoolgrad::capture_static(step); }
void save(const Tensors& tensors, const std::string& path) {
  nn::StateDict named;
  for (const auto& [name, tensor] : tensors) named.insert(name, tensor);
  spoolgrad::save_tensors(named, path);
}
#else
[[noreturn]] void needs_spoolgrad(const char* flag) {
  std::cerr << flag << " needs spoolgrad\n";
  std::exit(2);
}
Step captured(const Step& /*step*/) { needs_spoolgrad("--replay"); }
void save(const Tensors& /*tensors*/, const std::string& /*path*/) { needs_spoolgrad("--save"); }
#endif

// Taken at the tenth step, so that it also shows whether the gradients and the optimizer agree.
// The running sum gives each position another weight, so that the order matters too.
double check_value(const Step& step) {
  for (int i = 0; i < 9; ++i) step();
  const Tensor result = step().flatten();
  Tensor sample = result.slice(0, 0, result.numel(), result.numel() / 997 + 1);
  if (sample.is_complex()) sample = torch::view_as_real(sample).flatten();
  return sample.to(torch::kDouble).cumsum(0).mean().item<double>();
}

Timer timer_of(const Step& step, double sample_seconds) {
  const auto repeat = [step](int repeats) {
    for (int i = 0; i < repeats; ++i) step();
    if (device.is_cuda()) torch::cuda::synchronize();
  };
  return {repeat, sample_seconds};
}

void report(const std::string& name, const Step& step) {
  const double check = check_value(step);
  const double microseconds = timer_of(step, 0.02).microseconds(0.2);
  std::printf("%-24s %12.2f %14.7g\n", name.c_str(), microseconds, check);
  std::fflush(stdout);
}

void serve(const Step& step) {
  const double check = check_value(step);
  const Timer timer = timer_of(step, 0.001);
  std::cout << check << '\n';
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
  const bool saves = take_flag("--save");
  const int threads = saves ? 1 : argc > 1 ? std::atoi(argv[1]) : 0;
  if (threads < 1 || ((serves || saves) && argc != 3)) {
    std::cerr << "usage: workloads [--cuda] [--replay] THREADS [NAME_PREFIX...]\n"
                 "       workloads [--cuda] [--replay] --serve THREADS NAME\n"
                 "       workloads --save NAME FILE.npz\n"
                 "       workloads --list\n";
    return 2;
  }
  torch::set_num_threads(threads);
  const auto is_chosen = [&](const std::string& name) {
    if (serves || saves) return name == argv[saves ? 1 : 2];
    return argc == 2 || std::any_of(argv + 2, argv + argc,
                                    [&](char* prefix) { return name.starts_with(prefix); });
  };
  bool found = false;
  for (const Workload& workload : workloads()) {
    if (!is_chosen(workload.name)) continue;
    found = true;
    const Job job = workload.start();
    const Step step = replays ? captured(job.step) : job.step;
    if (saves) {
      save(job.tensors, argv[2]);
    } else if (serves) {
      serve(step);
    } else {
      report(workload.name, step);
    }
  }
  if (!found) std::cerr << "there is no such workload; see --list\n";
  return found ? 0 : 2;
}
