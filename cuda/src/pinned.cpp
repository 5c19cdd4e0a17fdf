#include "cuda/src/pinned.h"

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstddef>
#include <map>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "core/src/allocator.h"
#include "core/src/observer.h"
#include "cuda/src/gpu.h"
#include "cuda/src/runtime.h"

// Host memory that the system may not move, so that a GPU can copy it while the program goes on.
// A block remembers its unfinished copy, and whoever else wants the block waits for that one alone.
// Pinning takes a millisecond and unpinning waits for the GPU, so freed blocks are kept.

namespace spoolgrad::cuda {
namespace {

constexpr const char* kPinning = "pin_memory";
constexpr size_t kSmallestPinned = 4096;
/// What is kept beyond the peak use.
constexpr size_t kIdleSlack = size_t{256} << 20;
/// How many copies of one size the host may be ahead, before it waits rather than pin more.
constexpr int kMaxAhead = 3;

/// The place in a GPU's stream after a copy.
class Copy {
 public:
  explicit Copy(bool writes_it) : writes(writes_it), device_(current_device()) {
    SPOOLGRAD_CUDA_CHECK(cudaEventCreateWithFlags(&event_, cudaEventDisableTiming));
    SPOOLGRAD_CUDA_CHECK(cudaEventRecord(event_, stream()));
  }
  Copy(const Copy&) = delete;
  Copy& operator=(const Copy&) = delete;
  ~Copy() {
    const DeviceScope scope(kPinning, device_);
    cudaEventDestroy(event_);
  }

  Device device() const { return device_; }
  bool is_done() const {
    const DeviceScope scope(kPinning, device_);
    if (cudaEventQuery(event_) == cudaSuccess) return true;
    static_cast<void>(cudaGetLastError());
    return false;
  }
  void wait() const {
    const DeviceScope scope(kPinning, device_);
    SPOOLGRAD_CUDA_CHECK(cudaEventSynchronize(event_));
  }

  const bool writes;

 private:
  Device device_;
  cudaEvent_t event_ = nullptr;
};

class PinnedBlocks {
 public:
  static PinnedBlocks& get() {
    static auto* const only = new PinnedBlocks;  // static tensors may be freed after main
    return *only;
  }

  void* allocate(size_t bytes) {
    bytes = std::bit_ceil(std::clamp(bytes, kSmallestPinned, SIZE_MAX / 2));
    void* address = take_idle(bytes);
    if (address == nullptr) return from_driver(bytes);
    if (const auto copy = copy_at(address)) copy->wait();
    forget_copy(address);
    return address;
  }

  void deallocate(void* address) {
    const std::lock_guard lock(mutex_);
    const size_t bytes = blocks_.at(address).bytes;
    in_use_ -= bytes;
    idle_.emplace(bytes, address);
  }

  std::shared_ptr<const Copy> copy_at(const void* address) {
    const std::lock_guard lock(mutex_);
    return block_around(address).copy;
  }
  void set_copy(const void* address, std::shared_ptr<const Copy> copy) {
    const std::lock_guard lock(mutex_);
    block_around(address).copy.swap(copy);
  }
  /// Unless another thread has started a later one than `done`.
  void forget_copy(const void* address, const Copy* done = nullptr) {
    const std::lock_guard lock(mutex_);
    std::shared_ptr<const Copy>& copy = block_around(address).copy;
    if (done == nullptr || copy.get() == done) copy = nullptr;
  }

  /// Returns the idle blocks to the system.
  void release() {
    std::unique_lock lock(mutex_);
    if (idle_.empty()) return;
    lock.unlock();
    // Unpinning waits for every GPU, which none allows while a graph is being made.
    std::vector<std::unique_lock<std::recursive_mutex>> turns;
    for (DeviceIndex index = 0; index < device_count(); ++index) {
      Gpu& gpu = find_gpu(kPinning, index);
      if (gpu.context == nullptr) continue;
      const DeviceScope scope(kPinning, gpu.device);
      if (!turns.emplace_back(gpu.turn, std::try_to_lock) || is_capturing()) return;
    }
    const DeviceScope scope(kPinning, any_gpu(kPinning));
    lock.lock();
    const auto idle = std::exchange(idle_, {});
    peak_ = in_use_;
    lock.unlock();
    for (const auto& [bytes, address] : idle) {
      if (const auto copy = copy_at(address)) copy->wait();
      lock.lock();
      blocks_.erase(address);
      reserved_ -= bytes;
      lock.unlock();
      SPOOLGRAD_CUDA_CHECK(cudaFreeHost(address));
    }
  }

 private:
  struct Block {
    size_t bytes;
    std::shared_ptr<const Copy> copy = nullptr;
  };

  Block& block_around(const void* address) {
    return std::prev(blocks_.upper_bound(address))->second;
  }

  /// Blocks of one size are in the order that they were freed, so the first is the soonest ready.
  void* take_idle(size_t bytes) {
    const std::lock_guard lock(mutex_);
    const auto oldest = idle_.lower_bound(bytes);
    if (oldest == idle_.end() || oldest->first != bytes) return nullptr;
    const auto& copy = blocks_.at(oldest->second).copy;
    if (copy && !copy->is_done() && idle_.count(bytes) < kMaxAhead) return nullptr;
    count_use(bytes);
    return idle_.extract(oldest).mapped();
  }

  void* from_driver(size_t bytes) {
    std::unique_lock lock(mutex_);
    const bool holds_too_much = reserved_ > (kMaxAhead + 1) * peak_ + kIdleSlack;
    lock.unlock();
    const DeviceScope scope(kPinning, any_gpu(kPinning));
    void* address = nullptr;
    const auto pin = [&] { return cudaHostAlloc(&address, bytes, cudaHostAllocPortable); };
    cudaError_t status = holds_too_much ? cudaErrorMemoryAllocation : pin();
    if (status == cudaErrorMemoryAllocation) {
      release();
      status = pin();
      static_cast<void>(cudaGetLastError());
    }
    if (status == cudaErrorMemoryAllocation) {
      throw detail::OutOfMemory(str(kPinning, ": the system will not pin ", bytes, " bytes"));
    }
    check(status, "cudaHostAlloc");
    lock.lock();
    blocks_.emplace(address, Block{bytes});
    reserved_ += bytes;
    count_use(bytes);
    return address;
  }

  void count_use(size_t bytes) { peak_ = std::max(peak_, in_use_ += bytes); }

  std::mutex mutex_;
  std::map<const void*, Block> blocks_;
  std::multimap<size_t, void*> idle_;
  size_t in_use_ = 0, peak_ = 0, reserved_ = 0;
};

}  // namespace

void* allocate_pinned(size_t bytes) { return PinnedBlocks::get().allocate(bytes); }
void deallocate_pinned(void* block) noexcept { PinnedBlocks::get().deallocate(block); }
void empty_pinned_cache() { PinnedBlocks::get().release(); }

void order_after_copies(const void* address) {
  const auto copy = PinnedBlocks::get().copy_at(address);
  if (copy && copy->device() != current_device()) wait_for_copies(address, /*will_write=*/true);
}

void note_copy(const void* address, bool writes_it) {
  const auto earlier = PinnedBlocks::get().copy_at(address);
  writes_it |= earlier && earlier->writes;
  PinnedBlocks::get().set_copy(address, std::make_shared<Copy>(writes_it));
}

void wait_for_copies(const void* block, bool will_write) {
  const auto copy = PinnedBlocks::get().copy_at(block);
  if (!copy || !(copy->writes || will_write)) return;
  copy->wait();
  PinnedBlocks::get().forget_copy(block, copy.get());
  if (!copy->writes) return;
  // What has arrived is undefined if a check failed before it.
  const DeviceScope scope("copy", copy->device());
  if (std::atomic_ref(fault_report()->fail).load() == nullptr) return;
  // A stream cannot be waited for while it is captured, and this ends a capture.
  detail::notify(&detail::Observer::on_side_effect, "it waits for a failed check");
  const std::lock_guard turn(scope.gpu().turn);
  wait_for_stream();
}

}  // namespace spoolgrad::cuda
