#pragma once

#include <atomic>
#include <cstdint>

#include "core/src/observer.h"

namespace spoolgrad::detail {

/// Which queues hold kernels that use a storage (held_kernels.h). Several may wait to read it, but
/// one that waits to write it is alone.
class QueueMarks {
 public:
  static constexpr int kMaxQueues = 61;
  /// One more queue stands for the kernels that skip_init has deferred.
  static constexpr int kDeferred = kMaxQueues;

  /// Bit i is set for queue i.
  uint64_t queues() const { return bits_.load(std::memory_order_acquire) & kQueues; }
  bool has(int queue) const { return (queues() >> queue & 1) != 0; }
  /// Whether some queue must run before the storage is accessed so.
  bool forbid(Access access) const {
    const uint64_t conflicts = access == Access::kRead ? kWritten : kQueues;
    return (bits_.load(std::memory_order_acquire) & conflicts) != 0;
  }
  void add(int queue, Access access) {
    const uint64_t mine = uint64_t{1} << queue | (access == Access::kRead ? 0 : kWritten);
    if ((bits_.load(std::memory_order_relaxed) & mine) != mine) bits_ |= mine;
  }
  /// True if the storage is dead and this was its last queue, which must then free it.
  bool remove(int queue) {
    const uint64_t mine = uint64_t{1} << queue | kWritten;
    return (bits_.fetch_and(~mine) & ~mine) == kDead;
  }

  /// Notes that the storage has lost its last owner. True if a queue will free it.
  bool note_death() { return (bits_.fetch_or(kDead) & kQueues) != 0; }
  bool is_dead() const { return (bits_.load(std::memory_order_acquire) & kDead) != 0; }

 private:
  static constexpr uint64_t kWritten = uint64_t{1} << (kDeferred + 1);
  static constexpr uint64_t kDead = kWritten << 1;
  static constexpr uint64_t kQueues = kWritten - 1;

  std::atomic<uint64_t> bits_ = 0;
};

}  // namespace spoolgrad::detail
