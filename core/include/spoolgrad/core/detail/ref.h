#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <utility>

namespace spoolgrad::detail {

/// The base of an object with an intrusive reference count, which starts at 1.
class Counted {
 public:
  Counted() = default;
  Counted(const Counted&) = delete;
  Counted& operator=(const Counted&) = delete;

  uint32_t owners() const { return owners_.load(std::memory_order_acquire); }
  void add_owner() { owners_.fetch_add(1, std::memory_order_relaxed); }

  /// True if that was the last. A sole owner cannot race with another, so it skips the slow atomic
  /// write. That is the usual case for a temporary.
  bool drop_owner() {
    return owners() == 1 || owners_.fetch_sub(1, std::memory_order_acq_rel) == 1;
  }

 private:
  std::atomic<uint32_t> owners_{1};
};

/// Frees a T that has lost its last owner. Each type specialises this in its own source file, so a
/// Ref can be copied and dropped where T is only declared.
template <class T>
void destroy(Counted* object) noexcept;

/// A shared pointer to a Counted object: one word wide, with no control block.
template <class T>
class Ref {
 public:
  Ref() = default;
  Ref(std::nullptr_t /*none*/) {}
  Ref(const Ref& other) : object_(other.object_) {
    if (object_ != nullptr) object_->add_owner();
  }
  Ref(Ref&& other) noexcept : object_(std::exchange(other.object_, nullptr)) {}
  ~Ref() {
    if (object_ != nullptr && object_->drop_owner()) destroy<T>(object_);
  }

  Ref& operator=(Ref other) noexcept {
    std::swap(object_, other.object_);
    return *this;
  }

  /// Takes over the one owner that a new object starts with.
  static Ref adopt(T* object) {
    Ref ref;
    ref.object_ = object;
    return ref;
  }
  /// Becomes one more owner of a living object.
  static Ref share(T* object) {
    object->add_owner();
    return adopt(object);
  }

  T* get() const { return static_cast<T*>(object_); }
  T* operator->() const { return get(); }
  T& operator*() const { return *get(); }
  /// It works where T is only declared.
  uint32_t owners() const { return object_->owners(); }
  explicit operator bool() const { return object_ != nullptr; }
  bool operator==(const Ref& other) const = default;

 private:
  Counted* object_ = nullptr;
};

}  // namespace spoolgrad::detail
