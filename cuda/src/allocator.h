#pragma once

#include <spoolgrad/core/device.h>

#include <cstddef>
#include <memory>
#include <mutex>
#include <set>
#include <unordered_map>
#include <utility>

// cudaMalloc is slow and cudaFree waits for the GPU, so freed blocks are kept and handed out anew.
// That needs no waiting: a GPU has one stream, so a block's next user runs after its last.

namespace spoolgrad::cuda {

/// Free blocks by size, and then by address. So a step's tensors get the same addresses again,
/// whatever order they were freed in, and its graph can be launched as it is.
using FreeBlocks = std::set<std::pair<size_t, void*>>;

/// The memory of one GPU. Any thread may call it.
class Allocator {
 public:
  void* allocate(size_t bytes, Device device);
  void deallocate(void* block, Device device) noexcept;
  /// Returns the free blocks to the driver.
  void empty_cache(Device device);

  size_t allocated_bytes() const;
  size_t reserved_bytes() const;

 private:
  friend class PrivatePool;

  struct Block {
    size_t bytes;
    /// Where it goes when it is freed, if that still exists; or else into the cache.
    std::weak_ptr<FreeBlocks> pool;
  };

  /// These give null if the GPU is out of memory.
  void* try_allocate(size_t bytes, Device device);
  void* from_driver(size_t bytes, Device device);
  void release_cache();

  mutable std::mutex mutex_;
  std::unordered_map<void*, Block> blocks_;
  FreeBlocks cache_;
  size_t allocated_ = 0;
  size_t peak_allocated_ = 0;
  size_t reserved_ = 0;
  /// While a graph is being captured, nobody may wait for the stream, and so the cache stays.
  int captures_ = 0;
};

/// Memory for a CUDA Graph, whose kernels use the same addresses at each replay. What is allocated
/// from a pool is given to no other work while the pool lives.
class PrivatePool {
 public:
  explicit PrivatePool(Device device);
  PrivatePool(const PrivatePool&) = delete;
  PrivatePool& operator=(const PrivatePool&) = delete;
  ~PrivatePool();

  size_t bytes() const { return bytes_; }

  /// While one lives, its thread allocates from the pool, and the cache is never emptied.
  class Use {
   public:
    explicit Use(PrivatePool& pool);
    Use(const Use&) = delete;
    Use& operator=(const Use&) = delete;
    ~Use();

   private:
    PrivatePool* outer_;
  };

 private:
  friend class Allocator;

  Device device_;
  std::shared_ptr<FreeBlocks> free_ = std::make_shared<FreeBlocks>();
  size_t bytes_ = 0;
};

}  // namespace spoolgrad::cuda
