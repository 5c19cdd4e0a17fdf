#pragma once

#include <atomic>
#include <cstddef>
#include <optional>

#include "core/src/storage.h"

// capture() holds kernels back in a queue, to run them together later. This is all that the rest of
// the library knows of that: each storage says which queues wait to use it, and whoever touches the
// storage, on any thread, has those run first.
//
// It is not an Observer, because having one would slow every small operation by half.

namespace spoolgrad::detail {

struct KernelCall;

/// What a thread's launches go to while it is in a captured step.
class KernelHolder {
 public:
  /// True if it has queued the call.
  virtual bool hold(const KernelCall& call) = 0;
  /// Runs all that it holds for one device, or for all.
  virtual void flush(std::optional<Device> device) = 0;
  /// Takes a storage that has lost its last owner, if only this holder's kernels still use it.
  virtual bool keep_spare(Storage& storage) noexcept = 0;
  /// One of those as a new storage, or null.
  virtual Ref<Storage> reuse_spare(size_t bytes, Device device) = 0;

  static KernelHolder*& current() { return of_this_thread; }

  /// Runs the queues that must finish before `storage` can be accessed so. capture() sets this
  /// before it marks any storage.
  static inline std::atomic<void (*)(Storage& storage, Access access)> run_queues_of = nullptr;

 protected:
  ~KernelHolder() = default;

 private:
  static constinit thread_local KernelHolder* of_this_thread;
};

/// skip_init defers the kernels that would fill a new storage until something uses it, in the same
/// way (nn/src/deferred_init.h). It sets these before it marks any storage.
struct DeferredKernels {
  static inline std::atomic<void (*)(Storage& storage)> run = nullptr;
  static inline std::atomic<void (*)(Storage& storage)> drop = nullptr;
};
inline bool is_deferred(Storage& storage) { return storage.queues().has(QueueMarks::kDeferred); }
inline void run_deferred_kernels(Storage& storage) {
  if (is_deferred(storage)) DeferredKernels::run.load()(storage);
}

/// How many queues in all threads have kernels. While there is none, a launch costs one test.
extern std::atomic<int> busy_queues;
inline bool are_kernels_held() {
  return __builtin_expect(busy_queues.load(std::memory_order_acquire), 0) != 0;
}

inline void wait_for_held_kernels(Storage& storage, Access access) {
  run_deferred_kernels(storage);
  if (storage.queues().forbid(access)) KernelHolder::run_queues_of.load()(storage, access);
}

/// For what acts on a whole GPU, such as waiting for it.
inline void flush_own_kernels(std::optional<Device> device = std::nullopt) {
  if (KernelHolder* holder = KernelHolder::current()) holder->flush(device);
}

}  // namespace spoolgrad::detail
