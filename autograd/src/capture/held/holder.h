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
  /// Under capture_static the kernels go into a graph anyway, and so must make none of their own.
  explicit Holder(bool may_use_graphs) : may_use_graphs_(may_use_graphs) {}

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

  bool may_use_graphs_;
  std::list<KernelQueue> queues_;
  size_t numbered_ = 0;
  int small_in_a_row_ = 0;
};

/// For a GPU that is out of memory: frees what is kept there only for speed.
void give_up_memory(Device full);

}  // namespace spoolgrad::detail
