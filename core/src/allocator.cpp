#include "core/src/allocator.h"

#include <spoolgrad/core/detail/small_vector.h>
#include <spoolgrad/core/error.h>

#include <atomic>
#include <bit>
#include <mutex>
#include <new>
#include <utility>
#include <vector>

#if defined(__linux__)
#include <sys/mman.h>
#endif

namespace spoolgrad::detail {
namespace {

constexpr size_t kThreadCacheBytes = size_t{8} << 20;
constexpr size_t kSharedCacheBytes = size_t{512} << 20;
constexpr size_t kSharedCacheBlocks = 4096;
constexpr size_t kLargestBlock = size_t{1} << 40;
constexpr size_t kHugePage = size_t{2} << 20;

void* try_system_allocate(size_t bytes) {
  void* block = ::operator new (bytes, std::align_val_t{kAlignment}, std::nothrow);
#if defined(MADV_HUGEPAGE)
  // Huge pages make a large block far quicker to fault in and to stream through.
  if (block != nullptr && bytes >= 2 * kHugePage) {
    const size_t skip = -reinterpret_cast<uintptr_t>(block) % kHugePage;
    madvise(static_cast<std::byte*>(block) + skip, (bytes - skip) / kHugePage * kHugePage,
            MADV_HUGEPAGE);
  }
#endif
  return block;
}

void system_free(void* block) { ::operator delete (block, std::align_val_t{kAlignment}); }

// Large blocks, oldest first. When shapes keep changing, the oldest make way.
class SharedCache {
 public:
  void* take(size_t bytes) {
    const std::lock_guard lock(mutex_);
    for (size_t i = blocks_.size(); i-- > 0;) {
      if (blocks_[i].bytes != bytes) continue;
      void* address = blocks_[i].address;
      blocks_.erase(blocks_.begin() + i);
      bytes_ -= bytes;
      return address;
    }
    return nullptr;
  }

  void put(void* address, size_t bytes) {
    if (bytes > kSharedCacheBytes) return system_free(address);
    const std::lock_guard lock(mutex_);
    trim(kSharedCacheBytes - bytes, kSharedCacheBlocks - 1);
    blocks_.push_back({address, bytes});
    bytes_ += bytes;
  }

  void clear() {
    const std::lock_guard lock(mutex_);
    trim(0, 0);
  }

  size_t bytes() {
    const std::lock_guard lock(mutex_);
    return bytes_;
  }

  // Never destroyed, since tensors with static lifetime may be freed after it would be.
  static SharedCache& instance() {
    static auto* cache = new SharedCache;
    return *cache;
  }

 private:
  struct Block {
    void* address;
    size_t bytes;
  };

  SharedCache() { blocks_.reserve(kSharedCacheBlocks); }

  void trim(size_t most_bytes, size_t most_blocks) {
    size_t dropped = 0;
    for (; bytes_ > most_bytes || blocks_.size() - dropped > most_blocks; ++dropped) {
      system_free(blocks_[dropped].address);
      bytes_ -= blocks_[dropped].bytes;
    }
    blocks_.erase(blocks_.begin(), blocks_.begin() + dropped);
  }

  std::mutex mutex_;
  std::vector<Block> blocks_;
  size_t bytes_ = 0;
};

std::atomic<int64_t> left_by_ended_threads{0};

struct ThreadExit {
  ~ThreadExit() {
    thread_cache.room = 0;
    for (auto& list : thread_cache.lists) {
      while (list != nullptr) system_free(std::exchange(list, list->next));
    }
    left_by_ended_threads += thread_cache.counts.allocated - thread_cache.counts.freed;
  }
};

void start_thread_cache() {
  static constinit thread_local bool started = false;
  if (std::exchange(started, true)) return;
  static thread_local const ThreadExit on_exit;
  thread_cache.room = kPoolIsOn ? kThreadCacheBytes : 0;
}

// Large sizes go up in eighths of a power of two, so that near sizes share their blocks.
size_t rounded_size(size_t bytes) {
  if (!kPoolIsOn) return bytes;
  const size_t step = bytes <= kLargestSmallBlock ? kAlignment : std::bit_floor(bytes) / 8;
  return (bytes + step - 1) / step * step;
}

}  // namespace

constinit thread_local ThreadCache thread_cache;

void* allocate_slowly(size_t bytes) {
  start_thread_cache();
  void* block = nullptr;
  if (bytes <= kLargestBlock) {
    const size_t size = rounded_size(bytes);
    if (size > kLargestSmallBlock) block = SharedCache::instance().take(size);
    if (block != nullptr) return block;
    ++thread_cache.counts.from_system;
    block = try_system_allocate(size);
    if (block != nullptr) return block;
    SharedCache::instance().clear();
    block = try_system_allocate(size);
  }
  if (block != nullptr) return block;
  --thread_cache.counts.allocated;
  throw OutOfMemory(str("out of memory: could not allocate ", bytes, " bytes"));
}

void deallocate_slowly(void* block, size_t bytes) noexcept {
  start_thread_cache();
  if (kPoolIsOn && bytes > kLargestSmallBlock) {
    SharedCache::instance().put(block, rounded_size(bytes));
  } else {
    system_free(block);
  }
}

void* allocate_spill(size_t bytes) { return allocate(bytes); }
void free_spill(void* block, size_t bytes) noexcept { deallocate(block, bytes); }

int64_t blocks_in_use() {
  return thread_cache.counts.allocated - thread_cache.counts.freed + left_by_ended_threads;
}

size_t cached_bytes() { return SharedCache::instance().bytes(); }

}  // namespace spoolgrad::detail
