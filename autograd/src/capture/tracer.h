#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "autograd/src/capture/held/holder.h"
#include "autograd/src/capture/trace.h"
#include "core/src/device_graph.h"
#include "core/src/observer.h"

namespace spoolgrad::detail {

inline constexpr const char* kShortOfMemory = "its GPU has no memory to spare for a graph";

/// Observes one ordinary call of a step, and writes its Trace.
class Tracer final : public Observer {
 public:
  /// What the trace is for. Only for kPlan do kernels on a GPU go into a graph; else they just run.
  enum Purpose : uint8_t { kPlan, kPlanWithoutGraph, kCheck };

  /// Copies the arguments.
  Tracer(TensorList arguments, Purpose purpose);

  /// Calls `step` on the copies. It returns its results, each alone in its storage.
  void listen_to(const std::function<TensorList(const Tensor* arguments)>& step);

  /// Why the trace must not be replayed; empty if it may.
  const std::string& obstacle() const { return obstacle_; }
  /// In a check, how the step itself has changed a setting, such as a learning rate; or empty.
  const std::string& changed_setting() const { return changed_setting_; }
  /// False if there are kernels on a GPU but no graph of them.
  bool is_complete() const { return !gpu_ || graph_; }
  /// Runs what has gone into a graph so far, and frees the graph's memory. The rest just runs.
  /// Returns whether there was a graph on that GPU.
  bool drop_graph(Device full);
  Trace take_trace() { return std::move(trace_); }
  /// The kernels as a CUDA Graph, if they are on a GPU.
  std::unique_ptr<DeviceGraph> take_graph() { return std::move(graph_); }

 private:
  void on_launch(const KernelCall& call) override;
  void on_host_access(const char* operation, Storage* storage) override;
  void on_device_use(Device device) override;
  void on_tensor_use(TensorImpl& tensor, Access access) override;
  void on_address_use(TensorImpl& tensor) override;
  void on_grad_use(const std::shared_ptr<Grad>& grad) override;
  void on_flag_use(const std::shared_ptr<bool>& flag) override;
  void on_generator_use(GeneratorImpl& generator, Access access) override;
  void on_birth(Storage& storage) override { add_buffer(storage, Buffer::kTemporary); }
  void on_death(const Storage& storage) noexcept override { living_.erase(&storage); }
  void on_host_state(const HostState& state) override;
  bool on_setting(const Storage& memory, const std::string& change,
                  const std::function<void()>& store) override;
  void on_side_effect(const std::string& description) override { forbid_replay(description); }
  bool replays_kernels() const override { return true; }

  /// What matters about a buffer only while tracing.
  struct Notes {
    uint64_t first_version = 0;
    /// A copy of an argument or of a constant: the plan owns it, and nothing may write it.
    bool is_plans_copy = false;
    bool filled_by_host = false;
    Dims last_sizes = {};
    ScalarType last_dtype = kUInt8;
  };

  /// A .grad() as the step found it.
  struct SeenGrad {
    std::weak_ptr<Grad> grad;
    Tensor value;
    /// Whether the program can reach those elements in some other way too.
    bool is_shared;
    /// The .grad() itself, and which tensor it was at the last kernel.
    const Tensor* now;
    std::pair<const TensorImpl*, const Storage*> identity;
    std::vector<GradChange::Moment> moments = {};
  };

  static Ref<autograd::Node> history_unless_leaf(const TensorImpl& tensor) {
    return tensor.leaf ? nullptr : tensor.entry;
  }

  TracedCall copy_of(const KernelCall& call);
  void add_call(const KernelCall& call);
  void forbid_replay(std::string reason);
  size_t add_buffer(Storage& storage, Buffer::Role role);
  size_t buffer_of(Storage& storage);
  size_t use(Storage& storage);
  void keep_constant(size_t buffer, const Storage& storage);
  Place place_of(const Tensor& tensor);
  Place keep(const Tensor& tensor);
  void note_new_grads();
  void launch_graph();
  void end_kernels();

  void finish(TensorList results);
  void finish_grads();
  void finish_tensors();
  void forbid_kept_handles(TensorList results);
  void finish_buffers();

  /// It comes first, since on_death() needs it while the other members free their tensors.
  std::unordered_map<const Storage*, size_t> living_;
  Trace trace_;
  std::vector<Notes> notes_;
  std::map<Words, std::shared_ptr<const TracedArguments>> shared_arguments_;
  Words key_;
  std::unordered_set<const TensorImpl*> seen_tensors_;
  std::vector<Ref<autograd::Node>> histories_;
  std::unordered_map<const Grad*, size_t> grad_numbers_;
  std::vector<SeenGrad> grads_;
  TensorList given_arguments_;
  std::string obstacle_;
  std::string changed_setting_;

  Purpose purpose_;
  bool has_cpu_kernels_ = false;
  std::optional<Device> gpu_;
  std::unique_ptr<DeviceGraph> graph_;
  bool graph_is_open_ = false;
  Holder holder_{Holder::kForTracer};
  std::vector<std::function<void()>> before_graph_;
};

}  // namespace spoolgrad::detail
