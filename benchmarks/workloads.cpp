// Runs the workloads that speed is judged on. benchmarks/compare builds this one source against
// both libtorch and spoolgrad. It prints a line per workload: the name, the median microseconds of
// a step, and a check value that is the same on both sides, to rounding.
//
// usage: workloads [--cuda] [--capture | --replay] THREADS [NAME_PREFIX...]
//        workloads [--cuda] [--capture | --replay] --serve THREADS NAME
//        workloads --cuda --answer THREADS
//        workloads --save NAME FILE.npz
//        workloads --list
//
// With --capture or --replay, each step goes through spoolgrad::capture or capture_static. With
// --serve it prints the check value, and then answers each number of seconds on its input with a
// timing of that length. --save writes a workload's inputs and weights, for the peers. --answer is
// for benchmarks/compare-gpu.
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <iostream>
#include <sstream>
#include <stdexcept>
#include <string>
#include <vector>

#include "catalogue.h"
#include "timer.h"

namespace benchmarks {
namespace {

#ifdef SPOOLGRAD_CHECK
std::string about() { return spoolgrad::cuda::device_name() + "; " + spoolgrad::build_info(); }
Step captured(const Step& step) { return spoolgrad::capture(step); }
Step replayed(const Step& step) { return spoolgrad::capture_static(step); }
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
std::string about() { needs_spoolgrad("--answer"); }
Step captured(const Step& /*step*/) { needs_spoolgrad("--capture"); }
Step replayed(const Step& /*step*/) { needs_spoolgrad("--replay"); }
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

// About a thousand elements, at an odd distance so that they fall in every lane and column.
void write_sample(std::ostream& out, const Tensor& result) {
  const Tensor flat = result.detach().flatten();
  const Tensor sample = flat.slice(0, 0, flat.numel(), flat.numel() / 997 | 1)
                            .to(torch::kCPU, torch::kDouble)
                            .contiguous();
  out << ';';
  for (int64_t i = 0; i < sample.numel(); ++i) out << ' ' << sample.data_ptr<double>()[i];
}

// about                    the GPU and the build
// save NAME FILE           nothing; it writes the inputs and weights
// eager|replay NAME STEPS  the microseconds of a step; a sample of each result of step STEPS
// cpu NAME STEPS           the same on the CPU, with no timing
std::string answer(const std::string& question, const std::vector<Workload>& all) {
  std::istringstream words(question);
  std::string verb, name, argument;
  words >> verb >> name >> std::ws;
  std::getline(words, argument);
  if (verb == "about") return about();
  const auto workload = std::ranges::find(all, name, &Workload::name);
  if (workload == all.end() ||
      (verb != "save" && verb != "eager" && verb != "replay" && verb != "cpu")) {
    throw std::invalid_argument("cannot answer '" + question + "'");
  }
  device = verb == "cpu" ? torch::kCPU : torch::kCUDA;
  const Job job = workload->start();
  if (verb == "save") {
    save(job.tensors, argument);
    return "";
  }
  const Step step = verb == "replay" ? replayed(job.step) : job.step;
  for (int left = std::stoi(argument); left > 1; --left) step();
  std::ostringstream samples;
  samples.precision(9);
  write_sample(samples, step());
  for (const Tensor& leaf : job.leaves) write_sample(samples, leaf.grad());
  return std::to_string(device.is_cpu() ? 0 : timer_of(step, 0.01).microseconds(0.1)) +
         samples.str();
}

// A line for each line of the input, so that one process, which is slow to start, does it all.
int answer_all() {
  const std::vector<Workload> all = workloads();
  try {
    for (std::string question; std::getline(std::cin, question);) {
      std::cout << answer(question, all) << '\n';
    }
    return 0;
  } catch (const std::exception& error) {
    // It ends, since CUDA recovers from few errors.
    std::cout << "error: " << error.what() << '\n' << std::flush;
    return 1;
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
  const bool captures = take_flag("--capture");
  const bool replays = take_flag("--replay");
  const bool serves = take_flag("--serve");
  const bool answers = take_flag("--answer");
  if (take_flag("--list")) {
    for (const Workload& workload : workloads()) std::puts(workload.name.c_str());
    return 0;
  }
  const bool saves = take_flag("--save");
  const int threads = saves ? 1 : argc > 1 ? std::atoi(argv[1]) : 0;
  if (threads < 1 || ((serves || saves) && argc != 3)) {
    std::cerr << "usage: workloads [--cuda] [--capture | --replay] THREADS [NAME_PREFIX...]\n"
                 "       workloads [--cuda] [--capture | --replay] --serve THREADS NAME\n"
                 "       workloads --cuda --answer THREADS\n"
                 "       workloads --save NAME FILE.npz\n"
                 "       workloads --list\n";
    return 2;
  }
  torch::set_num_threads(threads);
  if (answers) return answer_all();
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
    const Step step = replays ? replayed(job.step) : captures ? captured(job.step) : job.step;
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
