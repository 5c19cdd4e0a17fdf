#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

// Shared memory is all poison when a block starts.

namespace cuda_emulator::detail {

/// The __shared__ variables that one kernel has been seen to write.
class SharedVariables {
 public:
  /// Call after each block, with the size of its dynamic shared memory.
  void clean_up(size_t dynamic_bytes);

 private:
  std::vector<std::span<std::byte>> written_;
  uint64_t blocks_ = 0;
};

/// Call before each launch.
void prepare_shared_memory();

}  // namespace cuda_emulator::detail
