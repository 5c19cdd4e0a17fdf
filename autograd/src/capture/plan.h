#pragma once

#include <spoolgrad/autograd/detail/plan_cache.h>

#include <iosfwd>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "autograd/src/capture/cpu_kernels.h"
#include "autograd/src/capture/trace.h"
#include "core/src/device_graph.h"

namespace spoolgrad::detail {

/// A trace that can be replayed: on the CPU as a list of kernels, and on a GPU as a graph.
class Plan {
 public:
  /// With no graph, the trace's kernels are all on the CPU.
  Plan(Trace trace, std::unique_ptr<DeviceGraph> graph, StaticCaptureOptions options);

  /// Whether a call with these arguments would launch exactly the kernels of the trace. If so, the
  /// plan is ready for replay().
  bool prepare(TensorList arguments);
  void replay(TensorList arguments, StepResults& results);

  /// Whether it depends on tensors that have been freed, so that it can never be replayed again.
  bool is_obsolete() const;
  /// Whether it is a CUDA Graph that reads a gradient from memory it does not own, and then
  /// replaces that gradient. The address has changed by the next call, so it cannot be replayed
  /// twice.
  bool lacks_grad_buffer() const;
  /// Frees its CUDA Graph and the memory of that, which makes it obsolete. False if it has none on
  /// that GPU.
  bool drop_graph(Device full) {
    return graph_ && graph_->device() == full && std::exchange(graph_, nullptr);
  }
  bool has_lost_graph() const { return !kernels_ && !graph_; }
  /// The results of the last replay, or of the tracing.
  void hand_out(StepResults& results);
  void print(std::ostream& out) const;
  const Trace& trace() const { return trace_; }

 private:
  /// A result or a new .grad(). The program may still hold the last one, so a replay writes to a
  /// storage that nothing else refers to.
  struct Output {
    static constexpr size_t kSpares = 2;

    size_t buffer;
    /// Whether the plan keeps memory for it between calls.
    bool is_kept;
    /// A .grad() that the step drops, unread, before it writes this buffer. Its memory can be
    /// reused.
    const Tensor* successor_of = nullptr;
    Ref<Storage> spares[kSpares] = {};
  };

  void drop_argument_copies();
  void keep_passing_grads();
  void find_reusable_grads();
  bool fits_arguments(TensorList arguments) const;
  bool fits_grad(const GradChange& change) const;
  bool graph_can_write(const GradChange& change) const;
  bool writes_to(const Storage& argument) const;
  void take_arguments(TensorList arguments);
  void take_grads();
  void find_free_storage(Output& output);
  void return_grads();
  void raise_versions();
  void wait_for_other_threads() const;
  void run_kernels();
  void leave_grads();
  void leave_grads_as_at(size_t call);
  Tensor tensor_at(const Place& place) const;

  Trace trace_;
  std::optional<CpuKernels> kernels_;
  std::unique_ptr<DeviceGraph> graph_;
  std::vector<Output> outputs_;
  std::vector<size_t> incoming_;
  std::vector<size_t> written_;
  /// The buffers that a GPU may be copying when a replay begins.
  std::vector<size_t> maybe_pinned_;
  /// Outside tensors that share a written buffer.
  std::vector<TensorImpl*> rewritten_;
};

}  // namespace spoolgrad::detail
