#include "core/src/block_cache.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <mutex>
#include <new>

#if defined(__linux__)
#include <sys/mman.h>
#include <unistd.h>
#endif

#include "core/src/allocator.h"
#include "core/src/fork.h"

namespace spoolgrad::detail {
namespace {

constexpr size_t kMaxCachedBytes = size_t{512} << 20;
constexpr size_t kSlackBytes = size_t{4} << 20;
constexpr size_t kHugePage = size_t{2} << 20;

// Sizes go up in eighths of a power of two, so that near sizes share their blocks.
constexpr size_t kClassesPerDoubling = 8;

size_t class_of(size_t bytes) {
  const size_t shift = std::bit_width(bytes - 1) - 4;
  return shift * kClassesPerDoubling + ((bytes - 1) >> shift) - kClassesPerDoubling;
}
size_t bytes_of(size_t size_class) {
  return (kClassesPerDoubling + size_class % kClassesPerDoubling + 1)
         << (size_class / kClassesPerDoubling);
}

/// The header before a large block. The cached blocks of a size class form a circular list.
struct alignas(kAlignment) BlockHeader {
  bool is_alone() const { return older == this; }
  void unlink() const {
    older->newer = newer;
    newer->older = older;
  }

  size_t size_class = 0;
  uint64_t freed_at = 0;
  BlockHeader* older = this;
  BlockHeader* newer = this;
};

class SharedCache {
 public:
  // Never destroyed, since tensors with static lifetime may be freed after it would be.
  static SharedCache& instance() {
    static SharedCache* const cache = [] {
      // Hold the lock across a fork, or the child could inherit it locked by a thread it lacks.
      const auto unlock = [] { instance().mutex_.unlock(); };
      around_fork([] { instance().mutex_.lock(); }, unlock, unlock);
      return new SharedCache;
    }();
    return *cache;
  }

  /// The newest block of the smallest class that fits, unless it is over twice the size.
  BlockHeader* take(size_t wanted) {
    const std::lock_guard lock(mutex_);
    for (size_t size_class = wanted; size_class <= wanted + kClassesPerDoubling; ++size_class) {
      if (rings_[size_class].is_alone()) continue;
      BlockHeader* block = rings_[size_class].older;
      remove(*block);
      note_use(wanted, size_class);
      return block;
    }
    // A new block is needed. Evict old ones until the total is within 1.5 times the peak use.
    const size_t need = std::max(peak_need_, need_ + bytes_of(wanted));
    const size_t limit = need + need / 2 + kSlackBytes;
    trim_to(limit - std::min(limit, in_use_ + bytes_of(wanted)));
    return nullptr;
  }

  void add_new(size_t size_class) {
    const std::lock_guard lock(mutex_);
    note_use(size_class, size_class);
  }

  void put(BlockHeader& block, size_t wanted) {
    const std::lock_guard lock(mutex_);
    const size_t bytes = bytes_of(block.size_class);
    need_ -= bytes_of(wanted);
    in_use_ -= bytes;
    if (bytes > kMaxCachedBytes) return system_free(&block);
    trim_to(kMaxCachedBytes - bytes);
    BlockHeader& ring = rings_[block.size_class];
    block = {block.size_class, ++clock_, ring.older, &ring};
    ring.older = ring.older->newer = &block;
    cached_ += bytes;
  }

  void clear() {
    const std::lock_guard lock(mutex_);
    trim_to(0);
    peak_need_ = need_;
  }

  size_t cached() {
    const std::lock_guard lock(mutex_);
    return cached_;
  }

 private:
  void note_use(size_t wanted, size_t size_class) {
    need_ += bytes_of(wanted);
    peak_need_ = std::max(peak_need_, need_);
    in_use_ += bytes_of(size_class);
  }

  void remove(const BlockHeader& block) {
    block.unlink();
    cached_ -= bytes_of(block.size_class);
  }

  /// Frees the blocks that have waited longest.
  void trim_to(size_t bytes) {
    while (cached_ > bytes) {
      const auto since = [](const BlockHeader& ring) {
        return ring.is_alone() ? UINT64_MAX : ring.newer->freed_at;
      };
      BlockHeader* oldest = std::ranges::min_element(rings_, {}, since)->newer;
      remove(*oldest);
      system_free(oldest);
    }
  }

  std::mutex mutex_;
  /// Each circular list starts at a sentinel, whose neighbours are its newest and oldest blocks.
  std::array<BlockHeader, (kLargestBlockBits + 1) * kClassesPerDoubling> rings_;
  uint64_t clock_ = 0;
  size_t cached_ = 0;
  /// The bytes of the blocks that are handed out, and the bytes that were asked for.
  size_t in_use_ = 0;
  size_t need_ = 0;
  size_t peak_need_ = 0;
};

}  // namespace

void* system_allocate(size_t bytes) {
  ++allocator_counts().from_system;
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

void system_free(void* block) noexcept { ::operator delete (block, std::align_val_t{kAlignment}); }

void* allocate_large(size_t bytes) {
  const size_t size_class = class_of(bytes);
  SharedCache& cache = SharedCache::instance();
  if (BlockHeader* cached = cache.take(size_class)) return cached + 1;
  void* memory = system_allocate(sizeof(BlockHeader) + bytes_of(size_class));
  if (memory == nullptr) return nullptr;
  cache.add_new(size_class);
  return new (memory) BlockHeader{size_class} + 1;
}

void free_large(void* block, size_t bytes) noexcept {
  SharedCache::instance().put(static_cast<BlockHeader*>(block)[-1], class_of(bytes));
}

size_t large_block_bytes(size_t bytes) { return bytes_of(class_of(bytes)); }

void discard_pages([[maybe_unused]] std::byte* begin, [[maybe_unused]] std::byte* end) noexcept {
#if defined(__linux__)
  const auto page = static_cast<uintptr_t>(sysconf(_SC_PAGESIZE));
  const uintptr_t first = (reinterpret_cast<uintptr_t>(begin) + page - 1) / page * page;
  const uintptr_t last = reinterpret_cast<uintptr_t>(end) / page * page;
  if (first < last) madvise(reinterpret_cast<void*>(first), last - first, MADV_DONTNEED);
#endif
}

void empty_shared_cache() { SharedCache::instance().clear(); }
size_t cached_bytes() { return SharedCache::instance().cached(); }

}  // namespace spoolgrad::detail
