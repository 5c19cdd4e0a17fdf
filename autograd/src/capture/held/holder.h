#pragma once

#include <spoolgrad/autograd/detail/held_step.h>

#include <iosfwd>
#include <list>
#include <optional>
#include <vector>

#include "autograd/src/capture/held/kernel_queue.h"

namespace spoolgrad::detail {

/// The plans that ran in one call of a step.
using Flushes = std::vector<KernelQueue::Flush>;
std::string count_of(const Flushes& flushes);
void print_flushes(std::ostream& out, const Flushes& flushes, const Listing::Shapes& shapes = {});

/// Decides which kernels of a step are held back. It has a queue for each device, and serves one
/// call at a time.
class Holder final : public KernelHolder {
 public:
  /// A tracer's holder holds nothing until hold_for_graph(), and makes no graphs of its own. It is
  /// there from the start, so that a captured step inside the traced one is just a part of that.
  enum Purpose : uint8_t { kForCapture, kForTracer };

  explicit Holder(Purpose purpose) : purpose_(purpose) {}
  void hold_for_graph(Device gpu) { traced_gpu_ = gpu; }

  bool hold(const KernelCall& call) override;
  void flush(std::optional<Device> device) override;
  bool keep_spare(Storage& storage) noexcept override;
  Ref<Storage> reuse_spare(size_t bytes, Device device) override;

  /// Ends a call, and runs all that is left, even if some of it throws.
  void finish(Flushes& flushes);

  /// Whether it would hold a call when it holds nothing yet.
  static bool could_start_with(const KernelCall& call);

 private:
  bool is_worth_holding(const KernelCall& call);
  KernelQueue* open_queue(Device device);

  Purpose purpose_;
  std::optional<Device> traced_gpu_;
  std::list<KernelQueue> queues_;
  size_t numbered_ = 0;
  int small_in_a_row_ = 0;
};

/// For a GPU that is out of memory: frees what is kept there only for speed.
void give_up_memory(Device full);

}  // namespace spoolgrad::detail
