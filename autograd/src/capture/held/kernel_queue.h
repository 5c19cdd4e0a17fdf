#pragma once

#include <exception>
#include <map>
#include <memory>
#include <mutex>
#include <thread>
#include <unordered_map>
#include <vector>

#include "autograd/src/capture/held/queue_plan.h"
#include "core/src/floating_point_mode.h"

namespace spoolgrad::detail {

/// The kernels that one call of a step has held back on one device, and the plans that ran them.
///
/// Tensors get and lose their memory exactly as in a plain call. But memory that held kernels still
/// use is not freed before they have run: it stays here, and serves the step's next tensor of that
/// size. So the queue owns no tensor, and a step cannot tell that it is there.
class KernelQueue {
 public:
  /// One flush: its first kernel's number, and its plan.
  struct Flush {
    size_t first;
    std::shared_ptr<const Listing> listing;
    bool was_compiled;
  };

  explicit KernelQueue(Device device) { program_.device = device; }
  Device device() const { return program_.device; }

  /// Between these two, one thread may add to it. False if too many queues are open.
  bool open(bool may_use_graph);
  bool is_open() const { return number_ >= 0; }
  /// The queue must be empty. Returns what ran since open().
  std::vector<Flush>& close();

  /// Whether a call must wait for these kernels.
  bool conflicts_with(const KernelCall& call) const;
  /// `number` counts the step's launches.
  void add(const KernelCall& call, size_t number);
  /// Throws the error of a kernel, even if another thread has run that.
  void flush();

  bool keep_spare(Storage& storage) noexcept;
  Ref<Storage> reuse_spare(size_t bytes);

  /// Runs the kernels of every thread on a GPU, whose turn the caller holds.
  static void flush_all(Device gpu);

 private:
  class Lock;
  struct Hash {
    size_t operator()(const Words& words) const;
  };

  static void run_queues_of(Storage& storage, Access access, uint64_t except);
  uint32_t buffer_of(Storage& storage);
  uint32_t add_buffer(size_t bytes, Storage* storage, std::byte* address);
  bool should_free_spares() const;
  void run_for_any_thread();
  void run();
  void run_plan(uint32_t& running);
  void give_reads_own_buffers();
  void initialise_from(uint32_t failed);
  void release() noexcept;

  int number_ = -1;
  std::thread::id owner_;
  bool may_use_graph_ = false;
  bool is_busy_ = false;
  bool is_running_ = false;
  std::exception_ptr error_;

  Program program_;
  size_t first_number_ = 0;
  /// The one that all its kernels were launched in.
  FloatingPointMode mode_ = {};
  /// For each buffer; null once the storage has become another buffer.
  std::vector<Storage*> storages_;
  std::vector<std::byte*> addresses_;
  std::vector<bool> is_written_;
  std::unordered_map<Storage*, uint32_t, std::hash<Storage*>, std::equal_to<>,
                     PoolAllocator<std::pair<Storage* const, uint32_t>>>
      buffers_;
  std::multimap<size_t, Storage*, std::less<>, PoolAllocator<std::pair<const size_t, Storage*>>>
      spares_;
  size_t spare_bytes_ = 0;
  /// The new memory that the step has taken while there were spares.
  size_t passed_over_bytes_ = 0;

  Words signature_;
  std::unordered_map<Words, QueuePlan, Hash> plans_;
  size_t planned_calls_ = 0;
  std::vector<Flush> flushes_;
};

}  // namespace spoolgrad::detail
