#include "core/src/allocator.h"

#include <spoolgrad/core/detail/small_vector.h>
#include <spoolgrad/core/error.h>
#include <spoolgrad/core/process.h>

#include <algorithm>
#include <atomic>
#include <utility>

#if defined(__GLIBC__)
#include <malloc.h>
#endif

#include "core/src/block_cache.h"
#include "core/src/per_thread.h"

namespace spoolgrad {
namespace detail {
namespace {

constexpr size_t kThreadCacheBytes = size_t{8} << 20;
// A long tape is very many blocks of up to this size, and malloc would double its cost. So each one
// that a thread asks the system for makes its cache larger, up to a limit. A thread that only
// frees what others have made keeps a small cache.
constexpr size_t kLargestTapeBlock = 512;
constexpr size_t kMaxGrowthBytes = size_t{120} << 20;

std::atomic<int64_t> left_by_ended_threads{0};

size_t whole_lines(size_t bytes) { return (bytes + kAlignment - 1) / kAlignment * kAlignment; }

void release_blocks(ThreadCache& cache) {
  for (size_t lines = 0; lines < std::size(cache.lists); ++lines) {
    for (auto& list = cache.lists[lines]; list != nullptr;) {
      system_free(std::exchange(list, list->next));
      cache.spare_bytes += lines * kAlignment;
    }
  }
}

struct ThreadExit {
  ~ThreadExit() {
    release_blocks(cache);
    cache.spare_bytes = cache.growth_left = 0;
    left_by_ended_threads += cache.counts.allocated - cache.counts.freed;
  }

  ThreadCache& cache;
};

void start_cache(ThreadCache& cache) {
  if (std::exchange(cache.has_started, true)) return;
#if !defined(_WIN32)
  static thread_local const ThreadExit on_exit{cache};
#endif
  cache.spare_bytes = kPoolIsOn ? kThreadCacheBytes : 0;
  cache.growth_left = kPoolIsOn ? kMaxGrowthBytes : 0;
}

void grow_cache(ThreadCache& cache, size_t bytes) {
  const size_t growth = std::min(whole_lines(bytes), cache.growth_left);
  cache.growth_left -= growth;
  cache.spare_bytes += growth;
}

bool is_large(size_t bytes) { return kPoolIsOn && bytes > kLargestSmallBlock; }

void* try_allocate(size_t bytes) {
  if (is_large(bytes)) return allocate_large(bytes);
  return system_allocate(kPoolIsOn ? whole_lines(bytes) : bytes);
}

}  // namespace

#if defined(_WIN32)
ThreadCache& thread_cache() {
  struct Owned {
    ThreadCache cache;
    ThreadExit on_exit{cache};
  };
  return per_thread<Owned>().cache;
}
#else
constinit thread_local ThreadCache cache_of_thread;
#endif

void* allocate_slowly(size_t bytes) {
  start_cache(thread_cache());
  if (bytes <= kLargestTapeBlock) grow_cache(thread_cache(), bytes);
  if (std::cmp_less_equal(bytes, uint64_t{1} << kLargestBlockBits)) {
    if (void* block = try_allocate(bytes)) return block;
    empty_shared_cache();
    if (void* block = try_allocate(bytes)) return block;
  }
  --allocator_counts().allocated;
  throw OutOfMemory(str("out of memory: could not allocate ", bytes, " bytes"));
}

void deallocate_slowly(void* block, size_t bytes) noexcept {
  start_cache(thread_cache());
  is_large(bytes) ? free_large(block, bytes) : system_free(block);
}

void* allocate_spill(size_t bytes) { return allocate(bytes); }
void free_spill(void* block, size_t bytes) noexcept { deallocate(block, bytes); }

int64_t blocks_in_use() {
  return allocator_counts().allocated - allocator_counts().freed + left_by_ended_threads;
}

}  // namespace detail

void empty_cache() {
  detail::release_blocks(detail::thread_cache());
  detail::empty_shared_cache();
#if defined(__GLIBC__)
  malloc_trim(0);  // or malloc keeps the pages for itself
#endif
}

}  // namespace spoolgrad
