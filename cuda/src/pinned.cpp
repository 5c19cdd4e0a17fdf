#include "core/src/cuda_backend.h"
#include "cuda/src/runtime.h"

namespace spoolgrad::cuda {

void* allocate_pinned(size_t bytes) {
  void* block = nullptr;
  cudaMallocHost(&block, bytes);
  return block;
}
void deallocate_pinned(void* block) noexcept { cudaFreeHost(block); }
void wait_for_copies(const void* /*block*/, bool /*will_write*/) {}

}  // namespace spoolgrad::cuda
