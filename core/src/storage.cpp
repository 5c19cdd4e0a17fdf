#include "core/src/storage.h"

#include <memory>
#include <new>
#include <utility>

#include "core/src/block_cache.h"
#include "core/src/cuda_backend.h"
#include "core/src/held_kernels.h"

namespace spoolgrad::detail {

Ref<Storage> Storage::reuse_or_make(size_t bytes, Device device) {
  if (device.is_cuda()) notify(&Observer::on_device_use, device);
  if (KernelHolder* holder = KernelHolder::current()) {
    if (Ref<Storage> spare = holder->reuse_spare(bytes, device)) {
      spare->note_birth();
      return spare;
    }
  }
  if (device.is_cpu()) return make_on_cpu(bytes);
  // The header comes first, so that it is freed if the GPU is out of memory.
  auto storage =
      Ref<Storage>::adopt(new (allocate(kHeaderBytes)) Storage(nullptr, bytes, device, nullptr));
  storage->data_ = static_cast<std::byte*>(cuda::allocate(bytes, device));
  storage->note_birth();
  return storage;
}

Ref<Storage> Storage::make_pinned(size_t bytes) {
  notify(&Observer::on_side_effect, "it makes a tensor in pinned memory; do that outside it");
  auto storage =
      Ref<Storage>::adopt(new (allocate(kHeaderBytes)) Storage(nullptr, bytes, kCPU, nullptr));
  storage->is_pinned_ = true;
  storage->data_ = static_cast<std::byte*>(cuda::allocate_pinned(bytes));
  storage->note_birth();
  return storage;
}

Ref<Storage> Storage::borrow(void* data, size_t bytes, Deleter deleter, Device device) {
  auto owned = std::make_unique<Deleter>(std::move(deleter));
  void* block = allocate(kHeaderBytes);
  return Ref<Storage>::adopt(new (block) Storage(data, bytes, device, owned.release()));
}

void Storage::discard_from(size_t offset) noexcept {
  const bool has_own_block = device_.is_cpu() && !is_borrowed() && !is_pinned_;
  if (!kPoolIsOn || !has_own_block || bytes_ <= kLargestSmallBlock) return;
  discard_pages(data_ + offset, data_ - kHeaderBytes + large_block_bytes(kHeaderBytes + bytes_));
}

// Held kernels may still use the bytes as they were. So nothing else may read or write them yet.
Ref<Storage> Storage::revive(int queue) {
  auto* storage = new (this) Storage(data_, bytes_, device_, nullptr);
  storage->queues_.add(queue, Access::kWrite);
  return Ref<Storage>::adopt(storage);
}

[[gnu::noinline]] void Storage::free_separate_data() noexcept {
  if (is_borrowed()) {
    if (*deleter_) (*deleter_)(data_);
    delete deleter_;
  } else if (data_ != nullptr) {
    is_pinned_ ? cuda::deallocate_pinned(data_) : cuda::deallocate(data_, device_);
  }
  deallocate(this, kHeaderBytes);
}

void Storage::free() noexcept {
  if (is_borrowed() || is_pinned_ || device_.is_cuda()) return free_separate_data();
  deallocate(this, kHeaderBytes + bytes_);
}

template <>
void destroy<Storage>(Counted* object) noexcept {
  static_assert(sizeof(Storage) <= Storage::kHeaderBytes);
  auto* storage = static_cast<Storage*>(object);
  if (is_any_thread_watched()) notify_death(*storage);
  if (storage->queues_.queues() != 0) [[unlikely]] {
    if (is_deferred(*storage)) {
      DeferredKernels::drop.load()(*storage);
      return storage->free();
    }
    KernelHolder* holder = KernelHolder::current();
    if ((holder != nullptr && holder->keep_spare(*storage)) || storage->queues_.note_death())
      return;
  }
  storage->free();
}

}  // namespace spoolgrad::detail
