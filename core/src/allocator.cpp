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

namespace spoolgrad {
namespace detail {
namespace {

constexpr size_t kThreadCacheBytes = size_t{8} << 20;
// A long tape is very many blocks of up to this size, and malloc would double its cost. So each one
// that a thread asks the system for makes its cache larger, up to a limit. A thread that only
// frees what others have made keeps a small cache.
constexpr size_t kLargestTapeBlock = 512;
constexpr size_t kMaxGrowthBytes = size_t{120} << 20;
constinit thread_local size_t growth_left = 0;

std::atomic<int64_t> left_by_ended_threads{0};

size_t whole_lines(size_t bytes) { return (bytes + kAlignment - 1) / kAlignment * kAlignment; }

void empty_thread_cache() {
  for (size_t lines = 0; lines < std::size(thread_cache.lists); ++lines) {
    for (auto& list = thread_cache.lists[lines]; list != nullptr;) {
      system_free(std::exchange(list, list->next));
      thread_cache.spare_bytes += lines * kAlignment;
    }
  }
}

struct ThreadExit {
  ~ThreadExit() {
    empty_thread_cache();
    thread_cache.spare_bytes = growth_left = 0;
    left_by_ended_threads += thread_cache.counts.allocated - thread_cache.counts.freed;
  }
};

void start_thread_cache() {
  static constinit thread_local bool started = false;
  if (std::exchange(started, true)) return;
  static thread_local const ThreadExit on_exit;
  thread_cache.spare_bytes = kPoolIsOn ? kThreadCacheBytes : 0;
  growth_left = kPoolIsOn ? kMaxGrowthBytes : 0;
}

void grow_thread_cache(size_t bytes) {
  const size_t growth = std::min(whole_lines(bytes), growth_left);
  growth_left -= growth;
  thread_cache.spare_bytes += growth;
}

bool is_large(size_t bytes) { return kPoolIsOn && bytes > kLargestSmallBlock; }

void* try_allocate(size_t bytes) {
  if (is_large(bytes)) return allocate_large(bytes);
  return system_allocate(kPoolIsOn ? whole_lines(bytes) : bytes);
}

}  // namespace

constinit thread_local ThreadCache thread_cache;

void* allocate_slowly(size_t bytes) {
  start_thread_cache();
  if (bytes <= kLargestTapeBlock) grow_thread_cache(bytes);
  if (std::cmp_less_equal(bytes, uint64_t{1} << kLargestBlockBits)) {
    if (void* block = try_allocate(bytes)) return block;
    empty_shared_cache();
    if (void* block = try_allocate(bytes)) return block;
  }
  --thread_cache.counts.allocated;
  throw OutOfMemory(str("out of memory: could not allocate ", bytes, " bytes"));
}

void deallocate_slowly(void* block, size_t bytes) noexcept {
  start_thread_cache();
  is_large(bytes) ? free_large(block, bytes) : system_free(block);
}

void* allocate_spill(size_t bytes) { return allocate(bytes); }
void free_spill(void* block, size_t bytes) noexcept { deallocate(block, bytes); }

int64_t blocks_in_use() {
  return thread_cache.counts.allocated - thread_cache.counts.freed + left_by_ended_threads;
}

}  // namespace detail

void empty_cache() {
  detail::empty_thread_cache();
  detail::empty_shared_cache();
#if defined(__GLIBC__)
  malloc_trim(0);  // or malloc keeps the pages for itself
#endif
}

}  // namespace spoolgrad
