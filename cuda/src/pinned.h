#pragma once

// `address` lies in a block of allocate_pinned(), and the GPU is the one in scope.

namespace spoolgrad::cuda {

/// Before a copy, and before this GPU's turn is taken: waits for another GPU's copy of the block.
/// This GPU's come in order anyway.
void order_after_copies(const void* address);
/// After a copy that the host does not wait for.
void note_copy(const void* address, bool writes_it);

/// Returns the pinned memory that is kept for reuse to the system.
void empty_pinned_cache();

}  // namespace spoolgrad::cuda
