#pragma once

#include <cstddef>

// Where the allocator's blocks come from: the system, and for large ones a cache that all threads
// share. The cache's size is bounded by the program's peak use.

namespace spoolgrad::detail {

/// Null if there is no memory. The block is aligned to kAlignment.
void* system_allocate(size_t bytes);
void system_free(void* block) noexcept;

/// The same through the cache. `bytes` must be the same in both calls.
void* allocate_large(size_t bytes);
void free_large(void* block, size_t bytes) noexcept;
/// How large such a block is at least.
size_t large_block_bytes(size_t bytes);

/// Gives the system back the whole pages in a range that nobody will read again, where it can.
void discard_pages(std::byte* begin, std::byte* end) noexcept;

/// Frees the cached blocks, and forgets how much the program has used.
void empty_shared_cache();
/// The bytes that the cache holds for reuse.
size_t cached_bytes();

}  // namespace spoolgrad::detail
