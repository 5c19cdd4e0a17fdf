#pragma once

#include <utility>

namespace spoolgrad::detail {

/// The calling thread's own `T`, default-initialised. A plain thread_local would be gone by the
/// time the destructors of static objects run, and those may still compute. They get a new `T`,
/// which is left to the system.
template <class T>
T& per_thread() {
  static constinit thread_local T* value = nullptr;
  static constinit thread_local bool has_owner = false;
  struct Owner {
    ~Owner() { delete std::exchange(value, nullptr); }
  };
  if (value == nullptr) [[unlikely]] {
    value = new T;
    if (!std::exchange(has_owner, true)) {
      static thread_local const Owner owner;
    }
  }
  return *value;
}

}  // namespace spoolgrad::detail
