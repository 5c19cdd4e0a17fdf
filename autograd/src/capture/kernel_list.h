#pragma once

#include <cstddef>
#include <deque>
#include <mutex>
#include <utility>
#include <vector>

#include "autograd/src/capture/fused_loops.h"
#include "autograd/src/capture/trace.h"

namespace spoolgrad::detail {

/// The kernels of a trace, ready to run on the CPU. All temporaries lie in one block of memory, a
/// short elementwise kernel is only a function and its addresses, and long ones run together.
class KernelList {
 public:
  /// `trace` must outlive the list.
  explicit KernelList(const Trace& trace);
  KernelList(const KernelList&) = delete;
  KernelList& operator=(const KernelList&) = delete;

  /// Lets the kernels use `storage` for a buffer that is not a temporary. It must outlive run().
  void bind(size_t buffer, Storage* storage);
  /// If a kernel throws, `running` is left as its number in the trace.
  void run(size_t& running) const;

  size_t temporary_bytes() const { return arena_->bytes(); }

 private:
  struct Item {
    /// The loops up to this number run before the call.
    size_t loops_end;
    size_t number;
    KernelCall call;
    /// Held during a call that draws random numbers, as it is outside a plan.
    std::recursive_mutex* generator;
  };

  /// All that refers to a buffer.
  struct Users {
    std::vector<Operand*> operands;
    std::vector<std::pair<const void**, size_t>> addresses_and_offsets;
  };

  void place_temporaries(const Trace& trace, const std::vector<CallRange>& ranges);
  void add_address(const void*& address, const TracedOperand& operand);
  void add_loop(const TracedCall& traced);
  void add_fused_loops(FusedLoops& fused, const Trace& trace, size_t first);
  void add_call(const Trace& trace, size_t number);

  // Users and calls point into these, which therefore get their full size first.
  std::vector<FlatLoop> loops_;
  std::vector<Operand> operands_;
  std::deque<FusedLoops> fused_;

  std::vector<Item> items_;
  std::vector<Users> users_;
  Ref<Storage> arena_;
};

}  // namespace spoolgrad::detail
