#include "core/src/storage.h"

#include <memory>
#include <new>
#include <utility>

#include "core/src/cuda_backend.h"

namespace spoolgrad::detail {

Ref<Storage> Storage::make_on_gpu(size_t bytes, Device device) {
  notify(&Observer::on_device_use, device);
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

[[gnu::noinline]] void Storage::free_separate_data() noexcept {
  if (is_borrowed()) {
    if (*deleter_) (*deleter_)(data_);
    delete deleter_;
  } else if (data_ != nullptr) {
    is_pinned_ ? cuda::deallocate_pinned(data_) : cuda::deallocate(data_, device_);
  }
  deallocate(this, kHeaderBytes);
}

template <>
void destroy<Storage>(Counted* object) noexcept {
  static_assert(sizeof(Storage) <= Storage::kHeaderBytes);
  auto* storage = static_cast<Storage*>(object);
  if (is_any_thread_watched()) notify_death(*storage);
  if (storage->is_borrowed() || storage->is_pinned_ || storage->device_.is_cuda()) {
    return storage->free_separate_data();
  }
  deallocate(storage, Storage::kHeaderBytes + storage->bytes_);
}

}  // namespace spoolgrad::detail
