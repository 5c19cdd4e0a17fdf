#pragma once

#include <algorithm>
#include <chrono>

namespace spoolgrad::detail {

/// Keeps account of the time that threads save. On a busy machine a kernel of microseconds can wait
/// milliseconds for a worker that has no core. Once the losses outweigh the savings, kernels run on
/// the calling thread alone for a while. No result depends on that.
class ThreadLedger {
 public:
  using Clock = std::chrono::steady_clock;

  bool allows_threads(Clock::time_point now) const { return now >= pause_until_; }

  /// Notes a kernel that took from `start` to `end`, while its threads worked for `work` in all.
  void book(Clock::duration work, Clock::time_point start, Clock::time_point end) {
    saved_ = std::min(saved_ + work - (end - start), kMostSaved);
    if (saved_ >= Clock::duration::zero()) return;
    // A pause of many times the loss keeps the cost of trying again small.
    pause_until_ = end + std::min(kPausePerLoss * (kAdvance - saved_), kLongestPause);
    saved_ = kAdvance;
  }

 private:
  // A sleeping worker may first wake on the caller's core, and wait there for a whole time slice.
  static constexpr Clock::duration kAdvance = std::chrono::milliseconds(10);
  static constexpr Clock::duration kMostSaved = std::chrono::milliseconds(50);
  static constexpr Clock::duration kLongestPause = std::chrono::seconds(1);
  static constexpr int kPausePerLoss = 20;

  Clock::duration saved_ = kAdvance;
  Clock::time_point pause_until_;
};

}  // namespace spoolgrad::detail
