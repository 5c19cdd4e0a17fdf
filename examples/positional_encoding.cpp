// The frequencies of a transformer's positional encoding are 10000^(-i / d). They are usually
// computed as exp(i * -log(10000) / d). This times both forms, and shows that they agree.

#include <spoolgrad/spoolgrad.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <vector>

#include "common/training.h"

using namespace spoolgrad;

namespace {

// The logarithm is taken once, on the host. pow takes it again for each element.
Tensor by_exp(const Tensor& i, int64_t d) { return exp(i * (-std::log(10000.0) / d)); }
Tensor by_pow(const Tensor& i, int64_t d) { return pow(10000.0, i * (-1.0 / d)); }

/// The time of one call, in the quickest of a few rounds.
double microseconds(Tensor (*form)(const Tensor&, int64_t), const Tensor& i, int64_t d, int calls) {
  using Clock = std::chrono::steady_clock;
  double best = INFINITY;
  for (int round = 0; round < 5; ++round) {
    const Clock::time_point start = Clock::now();
    for (int call = 0; call < calls; ++call) form(i, d);
    // A GPU has only been told what to do so far.
    if (i.is_cuda()) cuda::synchronize(i.device().index());
    best = std::min(best, std::chrono::duration<double, std::micro>(Clock::now() - start).count());
  }
  return best / calls;
}

void compare(const examples::Flags& flags) {
  constexpr double kRounding = 5e-6;
  std::vector<Device> devices = {kCPU};
  if (!flags.device.is_cpu()) devices.push_back(flags.device);
  std::vector<int64_t> widths = {65, 512, 4096};
  if (!flags.quick) widths.push_back(1 << 20);

  double worst = 0;
  std::printf("%-8s %8s %13s %10s %20s\n", "device", "d", "exp-log (us)", "pow (us)",
              "relative difference");
  for (const Device device : devices) {
    for (const int64_t d : widths) {
      const Tensor i = arange(0, d, 2, TensorOptions(kFloat32).device(device));
      const auto difference = (by_exp(i, d) / by_pow(i, d) - 1).abs().max().item<double>();
      SPOOLGRAD_CHECK(difference < kRounding, "the two forms differ by ", difference, " on ",
                      device);
      worst = std::max(worst, difference);
      const int calls = flags.quick ? 2 : 100;
      std::printf("%-8s %8d %13.2f %10.2f %20.1e\n", device.str().c_str(), static_cast<int>(d),
                  microseconds(by_exp, i, d, calls), microseconds(by_pow, i, d, calls), difference);
    }
  }
  std::printf("the two forms agree to %.1e, which is float32's rounding\n", worst);
}

}  // namespace

int main(int argc, char** argv) {
  return examples::run(
      argc, argv,
      "Times two forms of a positional encoding's frequencies, on the CPU and --device.",
      {.epochs = 0, .device = cuda::is_available() ? kCUDA : kCPU, .logs = false}, compare);
}
