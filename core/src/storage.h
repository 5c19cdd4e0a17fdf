#pragma once

#include <spoolgrad/core/detail/ref.h>
#include <spoolgrad/core/device.h>

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <new>

#include "core/src/allocator.h"
#include "core/src/observer.h"
#include "core/src/queue_marks.h"

namespace spoolgrad::detail {

/// A run of bytes that tensors share, and a count of the writes to it.
class Storage : public Counted {
 public:
  using Deleter = std::function<void(void*)>;

  /// New, uninitialised memory, which held kernels may still use: go through launch() or
  /// host_access(). The index of a GPU must be given.
  static Ref<Storage> make(size_t bytes, Device device) {
    if (device.is_cuda() || bytes > kLargestSmallBlock) return reuse_or_make(bytes, device);
    return make_on_cpu(bytes);
  }
  /// The same on the CPU, in memory that a GPU can reach by itself. There must be a GPU.
  static Ref<Storage> make_pinned(size_t bytes);
  /// Somebody else's memory. `deleter`, if not empty, is called with `data` after the last use.
  static Ref<Storage> borrow(void* data, size_t bytes, Deleter deleter, Device device = kCPU);

  std::byte* data() const { return data_; }
  size_t bytes() const { return bytes_; }
  Device device() const { return device_; }
  bool is_borrowed() const { return deleter_ != nullptr; }
  bool is_pinned() const { return is_pinned_; }
  /// Whether the program has been given a pointer to write through, which raises no version.
  bool is_exposed() const { return is_exposed_.load(std::memory_order_relaxed); }
  /// Whether it has been given any pointer.
  bool has_known_address() const { return has_known_address_.load(std::memory_order_relaxed); }
  void expose(Access access) {
    if (!has_known_address()) has_known_address_.store(true, std::memory_order_relaxed);
    if (access != Access::kRead && !is_exposed())
      is_exposed_.store(true, std::memory_order_relaxed);
  }

  /// Gives the system back the pages from `offset` on, whose bytes nobody will read. That includes
  /// the unused end of its block, which a huge page may have made resident.
  void discard_from(size_t offset) noexcept;

  QueueMarks& queues() { return queues_; }
  /// For the queue that a dead storage is left to: makes it a new one, or frees it.
  Ref<Storage> revive(int queue);
  void free() noexcept;

  uint64_t version() const { return version_; }
  const char* last_writer() const { return last_writer_; }
  /// `operation` must outlive the storage, as a string literal does.
  void note_write(const char* operation, uint64_t writes = 1) {
    version_ += writes;
    last_writer_ = operation;
  }
  /// For when the bytes are again what they were at that version.
  void restore_version(uint64_t version) { version_ = version; }

 private:
  // On the CPU, a storage and its bytes are one block, with the storage in the first cache line.
  static constexpr size_t kHeaderBytes = kAlignment;

  friend void destroy<Storage>(Counted* object) noexcept;
  Storage(void* data, size_t bytes, Device device, Deleter* deleter)
      : device_(device), data_(static_cast<std::byte*>(data)), bytes_(bytes), deleter_(deleter) {}
  static Ref<Storage> reuse_or_make(size_t bytes, Device device);
  static Ref<Storage> make_on_cpu(size_t bytes) {
    auto* block = static_cast<std::byte*>(allocate(kHeaderBytes + bytes));
    auto storage =
        Ref<Storage>::adopt(new (block) Storage(block + kHeaderBytes, bytes, kCPU, nullptr));
    storage->note_birth();
    return storage;
  }
  void note_birth() {
    ++allocator_counts().storages;
    notify(&Observer::on_birth, *this);
  }
  void free_separate_data() noexcept;

  Device device_;
  std::atomic<bool> is_exposed_ = false;
  std::atomic<bool> has_known_address_ = false;
  bool is_pinned_ = false;
  std::byte* data_;
  size_t bytes_;
  Deleter* deleter_;
  uint64_t version_ = 0;
  const char* last_writer_ = "";
  QueueMarks queues_;
};

}  // namespace spoolgrad::detail
