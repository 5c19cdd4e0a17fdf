#pragma once

#include <utility>

namespace spoolgrad::detail {

/// Gives a pointer a value until the end of the scope.
template <class T>
class Pointing {
 public:
  Pointing(T*& pointer, T* value) : pointer_(pointer), before_(std::exchange(pointer, value)) {}
  Pointing(const Pointing&) = delete;
  Pointing& operator=(const Pointing&) = delete;
  ~Pointing() { pointer_ = before_; }

 private:
  T*& pointer_;
  T* before_;
};

}  // namespace spoolgrad::detail
