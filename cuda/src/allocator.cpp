#include "cuda/src/allocator.h"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <iomanip>
#include <string>
#include <string_view>
#include <utility>

#include "core/src/allocator.h"
#include "core/src/autocast_state.h"
#include "core/src/device_graph.h"
#include "cuda/src/gpu.h"
#include "cuda/src/pinned.h"
#include "cuda/src/runtime.h"

namespace spoolgrad::cuda {
namespace {

constexpr size_t kSmallestBlock = 512;
/// The cache is emptied before the reserve outgrows twice the peak use by this much.
constexpr size_t kSlack = size_t{256} << 20;

constinit thread_local PrivatePool* pool_in_use = nullptr;

/// A memory checker sees a tensor's overrun only if the tensor has a block of its exact size.
bool cache_is_on() {
  static const bool on = [] {
    const char* setting = std::getenv("SPOOLGRAD_CUDA_CACHE");
    return setting == nullptr || std::string_view(setting) != "0";
  }();
  return on;
}

/// There are eight sizes from one power of two to the next, so rounding wastes under an eighth.
size_t block_size(size_t bytes) {
  bytes = std::max<size_t>(bytes, 1);
  if (!cache_is_on()) return bytes;
  const size_t step = std::max(std::bit_floor(bytes) / 8, kSmallestBlock);
  return (bytes + step - 1) / step * step;
}

/// The smallest free block that is large enough, unless it is over a quarter too large.
void* take(FreeBlocks& blocks, size_t bytes) {
  const auto found = blocks.lower_bound({bytes, nullptr});
  if (found == blocks.end() || found->first > bytes + bytes / 4) return nullptr;
  return blocks.extract(found).value().second;
}

/// Null if the GPU is out of memory.
void* try_malloc(size_t bytes) {
  void* block = nullptr;
  const cudaError_t status = cudaMalloc(&block, bytes);
  if (status == cudaErrorMemoryAllocation) {
    static_cast<void>(cudaGetLastError());
    return nullptr;
  }
  check(status, "cudaMalloc");
  return block;
}

std::string in_mib(size_t bytes) {
  return str(std::fixed, std::setprecision(1), static_cast<double>(bytes) / (1 << 20), " MiB");
}

Allocator& allocator_of(Device device) { return find_gpu("allocate", device.index()).allocator; }

}  // namespace

void* Allocator::allocate(size_t bytes, Device device) {
  bytes = block_size(bytes);
  if (void* address = try_allocate(bytes, device)) return address;

  // Once another thread's capture has ended, the cache can be emptied. After that, all that is kept
  // only for speed gives way.
  const DeviceScope scope("allocate", device);
  const std::lock_guard turn(scope.gpu().turn);
  if (void* address = try_allocate(bytes, device)) return address;
  detail::forget_weight_copies();
  for (const auto& owner : detail::DeviceGraph::on_shortage) {
    if (const auto drop_graphs = owner.load()) drop_graphs(device);
    if (void* address = try_allocate(bytes, device)) return address;
  }

  size_t free = 0;
  size_t total = 0;
  SPOOLGRAD_CUDA_CHECK(cudaMemGetInfo(&free, &total));
  throw detail::OutOfMemory(str(device, " is out of memory (", in_mib(free), " free of ",
                                in_mib(total), ", and tensors hold ", in_mib(allocated_bytes()),
                                "): could not get ", in_mib(bytes)));
}

void* Allocator::try_allocate(size_t bytes, Device device) {
  const bool pooled = pool_in_use != nullptr && pool_in_use->device_ == device;
  const std::lock_guard lock(mutex_);
  void* address = pooled ? take(*pool_in_use->free_, bytes) : nullptr;
  const bool joins_pool = pooled && address == nullptr;
  if (address == nullptr) address = take(cache_, bytes);
  if (address == nullptr) address = from_driver(bytes, device);
  if (address == nullptr) return nullptr;

  Block& block = blocks_.at(address);
  if (joins_pool) {
    block.pool = pool_in_use->free_;
    pool_in_use->bytes_ += block.bytes;
  }
  allocated_ += block.bytes;
  peak_allocated_ = std::max(peak_allocated_, allocated_);
  return address;
}

void* Allocator::from_driver(size_t bytes, Device device) {
  const DeviceScope scope("allocate", device);
  const size_t peak = std::max(peak_allocated_, allocated_ + bytes);
  if (reserved_ + bytes > 2 * peak + kSlack) release_cache();
  void* address = try_malloc(bytes);
  if (address == nullptr) {
    release_cache();
    address = try_malloc(bytes);
  }
  if (address == nullptr) return nullptr;
  blocks_.emplace(address, Block{bytes, {}});
  reserved_ += bytes;
  return address;
}

void Allocator::deallocate(void* block, Device device) noexcept {
  const std::lock_guard lock(mutex_);
  const Block& freed = blocks_.at(block);
  allocated_ -= freed.bytes;
  try {
    const std::shared_ptr<FreeBlocks> pool = freed.pool.lock();
    (pool ? *pool : cache_).emplace(freed.bytes, block);
    if (cache_is_on()) return;
    const DeviceScope scope("deallocate", device);
    release_cache();
  } catch (const std::exception&) {
    // The block stays reserved. A GPU that has failed says so again at its next call.
  }
}

void Allocator::release_cache() {
  if (cache_.empty() || captures_ > 0) return;
  SPOOLGRAD_CUDA_CHECK(cudaStreamSynchronize(stream()));
  while (!cache_.empty()) {
    const auto [bytes, block] = cache_.extract(cache_.begin()).value();
    blocks_.erase(block);
    reserved_ -= bytes;
    SPOOLGRAD_CUDA_CHECK(cudaFree(block));
  }
}

void Allocator::empty_cache(Device device) {
  const std::lock_guard lock(mutex_);
  if (cache_.empty()) return;
  const DeviceScope scope("empty_cache", device);
  release_cache();
  peak_allocated_ = allocated_;
}

size_t Allocator::allocated_bytes() const {
  const std::lock_guard lock(mutex_);
  return allocated_;
}

size_t Allocator::reserved_bytes() const {
  const std::lock_guard lock(mutex_);
  return reserved_;
}

PrivatePool::PrivatePool(Device device) : device_(resolve("capture_static", device)) {}

PrivatePool::~PrivatePool() {
  Allocator& allocator = allocator_of(device_);
  const std::lock_guard lock(allocator.mutex_);
  allocator.cache_.merge(*free_);
  free_.reset();
}

PrivatePool::Use::Use(PrivatePool& pool) : outer_(std::exchange(pool_in_use, &pool)) {
  Allocator& allocator = allocator_of(pool.device_);
  const std::lock_guard lock(allocator.mutex_);
  ++allocator.captures_;
}

PrivatePool::Use::~Use() {
  Allocator& allocator = allocator_of(std::exchange(pool_in_use, outer_)->device_);
  const std::lock_guard lock(allocator.mutex_);
  --allocator.captures_;
}

void* allocate(size_t bytes, Device device) { return allocator_of(device).allocate(bytes, device); }

void deallocate(void* block, Device device) noexcept {
  allocator_of(device).deallocate(block, device);
}

int64_t memory_allocated(int64_t device_index) {
  if (!is_available()) return 0;
  return static_cast<int64_t>(
      find_gpu("memory_allocated", device_index).allocator.allocated_bytes());
}

int64_t memory_reserved(int64_t device_index) {
  if (!is_available()) return 0;
  return static_cast<int64_t>(find_gpu("memory_reserved", device_index).allocator.reserved_bytes());
}

void empty_cache() {
  for (DeviceIndex index = 0; index < device_count(); ++index) {
    Gpu& gpu = find_gpu("empty_cache", index);
    gpu.allocator.empty_cache(gpu.device);
  }
  empty_pinned_cache();
}

}  // namespace spoolgrad::cuda
