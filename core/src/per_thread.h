#pragma once

#include <optional>
#include <utility>

#if !defined(_WIN32)
#include <pthread.h>
#endif

namespace spoolgrad::detail {

#if defined(_WIN32)

/// A pointer that each thread has for itself. One that is not null is released as its thread ends.
class ThreadSlot {
 public:
  explicit ThreadSlot(void (*release)(void* value));

  void* get() const;
  void set(void* value) const;

 private:
  unsigned long index_;
};

/// As below, but with no thread_local: GCC for Windows frees those before it runs any destructor.
template <class T>
T& per_thread() {
  static const ThreadSlot slot([](void* value) {
    slot.set(nullptr);
    delete static_cast<T*>(value);
  });
  auto* value = static_cast<T*>(slot.get());
  if (value == nullptr) slot.set(value = new T);
  return *value;
}

#else

/// The calling thread's own `T`, default-initialised. A plain thread_local would be gone by the
/// time the destructors of other thread_local and static objects run, and those may still compute.
/// They get a new `T`.
template <class T>
T& per_thread() {
  static constinit thread_local T* value = nullptr;
  static constinit thread_local bool had_owner = false;
  struct Owner {
    ~Owner() { release(nullptr); }
    static void release(void* /*unused*/) { delete std::exchange(value, nullptr); }
  };
  if (value != nullptr) [[likely]]
    return *value;

  value = new T;
  if (!std::exchange(had_owner, true)) {
    static thread_local const Owner owner;
  } else {
    // The destructor of a key runs later still. Only a thread that is ending sets one, because a
    // key, unlike a thread_local, does not keep a plugin's code loaded.
    static const std::optional<pthread_key_t> last_resort = [] {
      pthread_key_t key{};
      return pthread_key_create(&key, Owner::release) == 0 ? std::optional(key) : std::nullopt;
    }();
    if (last_resort) pthread_setspecific(*last_resort, value);
  }
  return *value;
}

#endif

}  // namespace spoolgrad::detail
