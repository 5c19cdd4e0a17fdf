#pragma once

#include <algorithm>
#include <ctime>
#include <limits>

namespace mini {

/// The milliseconds that a call of `work` takes. Whatever else the machine does can only add to a
/// measurement, so this is the best of several, and counts only this program's time.
template <class Work>
double milliseconds_of(const Work& work) {
  const auto now = [] { return 1000.0 * static_cast<double>(std::clock()) / CLOCKS_PER_SEC; };
  double best = std::numeric_limits<double>::infinity();
  for (int round = 0; round < 5; ++round) {
    const double start = now();
    int calls = 0;
    for (; now() - start < 50; ++calls) work();
    best = std::min(best, (now() - start) / std::max(calls, 1));
  }
  return best;
}

}  // namespace mini
