#include "core/src/storage.h"

#include <memory>
#include <new>
#include <utility>

#include "core/src/allocator.h"
#include "core/src/cuda_backend.h"
#include "core/src/observer.h"

namespace spoolgrad::detail {

// On the CPU, a storage and its bytes are one block, with the storage in the first cache line.
constexpr size_t kHeaderBytes = kAlignment;
static_assert(sizeof(Storage) <= kHeaderBytes);

namespace {

void note_birth(Storage& storage) {
  ++allocator_counts().storages;
  notify(&Observer::on_birth, storage);
}

}  // namespace

Ref<Storage> Storage::make(size_t bytes, Device device) {
  if (device.is_cuda()) return make_on_gpu(bytes, device);
  auto* block = static_cast<std::byte*>(allocate(kHeaderBytes + bytes));
  auto storage =
      Ref<Storage>::adopt(new (block) Storage(block + kHeaderBytes, bytes, kCPU, nullptr));
  note_birth(*storage);
  return storage;
}

[[gnu::noinline]] Ref<Storage> Storage::make_on_gpu(size_t bytes, Device device) {
  notify(&Observer::on_device_use, device);
  // The header comes first, so that it is freed if the GPU is out of memory.
  auto storage =
      Ref<Storage>::adopt(new (allocate(kHeaderBytes)) Storage(nullptr, bytes, device, nullptr));
  storage->data_ = static_cast<std::byte*>(cuda::allocate(bytes, device));
  note_birth(*storage);
  return storage;
}

Ref<Storage> Storage::borrow(void* data, size_t bytes, Deleter deleter, Device device) {
  auto owned = std::make_unique<Deleter>(std::move(deleter));
  void* block = allocate(kHeaderBytes);
  return Ref<Storage>::adopt(new (block) Storage(data, bytes, device, owned.release()));
}

template <>
void destroy<Storage>(Counted* object) noexcept {
  auto* storage = static_cast<Storage*>(object);
  if (is_any_thread_watched()) notify_death(*storage);
  if (storage->is_borrowed()) {
    if (*storage->deleter_) (*storage->deleter_)(storage->data_);
    delete storage->deleter_;
  } else if (storage->device_.is_cpu()) {
    return deallocate(storage, kHeaderBytes + storage->bytes_);
  } else if (storage->data_ != nullptr) {
    cuda::deallocate(storage->data_, storage->device_);
  }
  deallocate(storage, kHeaderBytes);
}

}  // namespace spoolgrad::detail
