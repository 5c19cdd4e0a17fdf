#pragma once

#include <pthread.h>

#include <optional>
#include <utility>

namespace spoolgrad::detail {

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

}  // namespace spoolgrad::detail
