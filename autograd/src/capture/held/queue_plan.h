#pragma once

#include <cstdint>
#include <list>
#include <memory>
#include <optional>
#include <vector>

#include "autograd/src/capture/compile/kernel_list.h"
#include "autograd/src/capture/compile/listing.h"
#include "core/src/device_graph.h"

namespace spoolgrad::detail {

using Words = std::vector<uint64_t>;

/// All that compiling a program looks at. Its numbers and addresses are not among that.
void write_signature(const Program& program, Words& signature);

/// The plan for every program of one signature.
class QueuePlan {
 public:
  /// Compiling changes the program, so this takes a copy.
  explicit QueuePlan(Program program);
  QueuePlan(const QueuePlan&) = delete;
  QueuePlan& operator=(const QueuePlan&) = delete;
  ~QueuePlan();

  /// Runs `program`, whose buffers are at `addresses`. If a kernel throws, `running` is left as its
  /// number. On a GPU, the caller holds its turn.
  void run(const Program& program, const std::vector<std::byte*>& addresses, bool may_use_graph,
           uint32_t& running);
  const std::shared_ptr<const Listing>& listing() const { return listing_; }

  /// Frees the graphs of all plans on a GPU, whose turn the caller holds.
  static void drop_graphs(Device full);

 private:
  /// A graph serves only the addresses and arguments that it was recorded with.
  struct Recording {
    Words binding;
    std::shared_ptr<KernelGraph> graph;
  };

  void bind(const Program& program, const std::vector<std::byte*>& addresses);
  std::shared_ptr<KernelGraph> graph_for(const Program& program,
                                         const std::vector<std::byte*>& addresses);

  Device device_;
  std::unique_ptr<KernelList> list_;
  std::shared_ptr<const Listing> listing_;
  /// The setting at its last run, if it has had one.
  std::optional<bool> last_benchmark_;
  /// The most recently used comes first.
  std::list<Recording> recordings_;
  Words binding_;
};

}  // namespace spoolgrad::detail
