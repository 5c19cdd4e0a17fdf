#pragma once

#include <spoolgrad/core/error.h>

#include <cstddef>
#include <cstdint>
#include <new>

// The caching allocator for host memory. A training step asks for the same sizes again and again,
// so freed blocks are kept and handed out anew: small ones in lists that belong to the thread,
// large ones in one shared cache (block_cache.h). Both have a cap.

namespace spoolgrad::detail {

/// Every block starts on a cache line, which also suits the widest SIMD load.
inline constexpr size_t kAlignment = 64;

/// AddressSanitizer must see each block come and go, so under it nothing is kept.
#if defined(__SANITIZE_ADDRESS__)
inline constexpr bool kPoolIsOn = false;
#elif defined(__has_feature)
inline constexpr bool kPoolIsOn = !__has_feature(address_sanitizer);
#else
inline constexpr bool kPoolIsOn = true;
#endif

struct OutOfMemory : Error {
  using Error::Error;
};

/// What the calling thread has done so far, for tests of leaks and of allocation-free paths.
struct AllocatorCounts {
  int64_t allocated = 0;
  int64_t freed = 0;
  int64_t from_system = 0;
  int64_t storages = 0;
};

inline constexpr size_t kLargestSmallBlock = 8192;
/// No block is larger than 2 to this power.
inline constexpr size_t kLargestBlockBits = sizeof(size_t) == 4 ? 30 : 40;

/// A thread's small blocks: one list for each size, linked through the free blocks themselves.
struct ThreadCache {
  struct FreeBlock {
    FreeBlock* next;
  };

  AllocatorCounts counts;
  /// 0 until the thread has arranged to empty its cache, and once it has done so.
  size_t spare_bytes = 0;
  /// How much larger the cache may still become.
  size_t growth_left = 0;
  bool has_started = false;
  FreeBlock* lists[kLargestSmallBlock / kAlignment + 1] = {};
};

#if defined(_WIN32)
ThreadCache& thread_cache();
#else
extern constinit thread_local ThreadCache cache_of_thread;
inline ThreadCache& thread_cache() { return cache_of_thread; }
#endif

inline AllocatorCounts& allocator_counts() { return thread_cache().counts; }

void* allocate_slowly(size_t bytes);
void deallocate_slowly(void* block, size_t bytes) noexcept;

/// Throws OutOfMemory if the memory is not to be had, even with the cache emptied.
inline void* allocate(size_t bytes) {
  ThreadCache& cache = thread_cache();
  ++cache.counts.allocated;
  const size_t lines = (bytes + kAlignment - 1) / kAlignment;
  if (bytes > kLargestSmallBlock || cache.lists[lines] == nullptr) return allocate_slowly(bytes);
  ThreadCache::FreeBlock* block = cache.lists[lines];
  cache.lists[lines] = block->next;
  cache.spare_bytes += lines * kAlignment;
  __builtin_prefetch(block->next, 1);
  return block;
}

/// `bytes` is what was asked for. Any thread may free any block.
inline void deallocate(void* block, size_t bytes) noexcept {
  ThreadCache& cache = thread_cache();
  ++cache.counts.freed;
  const size_t lines = (bytes + kAlignment - 1) / kAlignment;
  if (bytes == 0 || bytes > kLargestSmallBlock || lines * kAlignment > cache.spare_bytes) {
    return deallocate_slowly(block, bytes);
  }
  cache.spare_bytes -= lines * kAlignment;
  cache.lists[lines] = new (block) ThreadCache::FreeBlock{cache.lists[lines]};
}

/// Blocks allocated and not yet freed, by the calling thread and by those that have ended.
int64_t blocks_in_use();

/// Derive from this to have `new` and `delete` use the allocator.
struct Pooled {
  static void* operator new(size_t bytes) { return allocate(bytes); }  // NOLINT: sized delete
  static void operator delete(void* block, size_t bytes) noexcept { deallocate(block, bytes); }
};

/// The same for a standard container.
template <class T>
struct PoolAllocator {
  using value_type = T;

  PoolAllocator() = default;
  template <class U>
  PoolAllocator(PoolAllocator<U> /*other*/) {}

  static size_t bytes_of(size_t count) { return count * sizeof(T); }  // NOLINT: T may be a pointer
  T* allocate(size_t count) { return static_cast<T*>(detail::allocate(bytes_of(count))); }
  void deallocate(T* block, size_t count) noexcept { detail::deallocate(block, bytes_of(count)); }
  bool operator==(const PoolAllocator&) const = default;
};

}  // namespace spoolgrad::detail
