#pragma once

#include <algorithm>
#include <chrono>
#include <functional>
#include <vector>

namespace benchmarks {

// Times some work, in samples that are long enough for the clock.
class Timer {
 public:
  // `work(n)` does it n times. A sample takes at least `sample_seconds`.
  Timer(std::function<void(int)> work, double sample_seconds)
      : work_(std::move(work)), sample_seconds_(sample_seconds) {
    while (seconds() < sample_seconds) repeats_ *= 2;
  }

  // The median time of doing it once, over as many samples as it takes to fill `total_seconds`.
  double microseconds(double total_seconds) const {
    std::vector<double> samples;
    for (double spent = 0; spent < total_seconds;) {
      const double sample = seconds();
      // An interruption, such as a thread that woke late, may have made too few repeats look
      // enough.
      if (sample < sample_seconds_ / 2) {
        repeats_ *= 2;
        continue;
      }
      samples.push_back(sample / repeats_);
      spent += sample;
    }
    std::sort(samples.begin(), samples.end());
    return samples[(samples.size() - 1) / 2] * 1e6;
  }

 private:
  double seconds() const {
    const auto start = std::chrono::steady_clock::now();
    work_(repeats_);
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  }

  std::function<void(int)> work_;
  double sample_seconds_;
  mutable int repeats_ = 1;
};

}  // namespace benchmarks
