#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>

namespace spoolgrad::detail {

/// The least work worth waking a thread for, in units of about one float addition.
extern std::atomic<int64_t> parallel_grain;

/// Returns the previous grain. Tests set 1, which splits all work, whether or not that pays.
inline int64_t set_parallel_grain(int64_t grain) { return parallel_grain.exchange(grain); }

using RangeBody = void (*)(const void* closure, int64_t begin, int64_t end);
void run_on_threads(int64_t count, int64_t max_threads, RangeBody body, const void* closure);

/// Calls `body(begin, end)` on ranges that together cover [0, count), on several threads.
/// `cost` is the work of one item. The ranges depend on the thread count, so no result may.
/// An exception is carried out to the caller; of several, the one from the earliest range.
template <class Body>
void parallel_for(int64_t count, int64_t cost, const Body& body) {
  const auto grain = static_cast<double>(parallel_grain.load(std::memory_order_relaxed));
  const double work = static_cast<double>(count) * static_cast<double>(cost);
  if (count < 2 || work < 2 * grain) {
    if (count > 0) body(int64_t{0}, count);
    return;
  }
  const RangeBody call = [](const void* closure, int64_t begin, int64_t end) {
    (*static_cast<const Body*>(closure))(begin, end);
  };
  const double shares = std::min(work / grain, static_cast<double>(count));
  run_on_threads(count, static_cast<int64_t>(shares), call, &body);
}

}  // namespace spoolgrad::detail
