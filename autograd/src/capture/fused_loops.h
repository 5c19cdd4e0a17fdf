#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "autograd/src/capture/trace.h"

// A chain of long elementwise kernels spends its time on memory: each one writes a whole tensor,
// which the next reads back. So a plan runs all of them on one small block of elements, then all on
// the next. Each kernel runs its unchanged loop, so the results are the same bit for bit.

namespace spoolgrad::detail {

bool is_long_loop(const TracedCall& call);

/// Cuts a trace into ranges: each is one call, or long loops that may run block by block.
std::vector<CallRange> group_calls(const Trace& trace);

/// The loops of one such range.
class FusedLoops {
 public:
  static constexpr size_t kBlockBytes = 4096;
  static constexpr size_t kMaxLoops = 16;
  static constexpr size_t kInMemory = ~size_t{0};

  struct Member {
    FlatLoop loop;
    /// For an operand that only this range uses, where its block lies in the scratch space.
    size_t scratch_offsets[FlatLoop::kMaxOperands];
  };

  /// `uses` has, for each buffer, the calls from the first that touches it to the last.
  FusedLoops(const Trace& trace, CallRange range, const std::vector<CallRange>& uses);

  /// The addresses of the operands that are in memory are the caller's to set.
  std::vector<Member>& members() { return members_; }
  void run() const;

 private:
  void run_blocks(int64_t begin, int64_t end) const;

  std::vector<Member> members_;
  int64_t count_;
  int64_t block_;
  int64_t cost_ = 0;
};

}  // namespace spoolgrad::detail
