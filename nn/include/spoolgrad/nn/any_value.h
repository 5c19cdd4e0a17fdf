#pragma once

#include <any>
#include <typeinfo>
#include <utility>

namespace spoolgrad::detail {
[[noreturn]] void fail_output_type(const std::type_info& expected, const std::type_info& given);
}  // namespace spoolgrad::detail

namespace spoolgrad::nn {

/// A value of any type: an argument or a result of an AnyModule.
class AnyValue {
 public:
  AnyValue() = default;
  template <class T>
  explicit AnyValue(T value) : value_(std::move(value)) {}

  /// The value, or null if it is no `T`.
  template <class T>
  T* try_get() {
    return std::any_cast<T>(&value_);
  }
  /// The value. Throws if it is no `T`.
  template <class T>
  T get() & {
    return checked<T>();
  }
  template <class T>
  T get() && {
    return std::move(checked<T>());
  }

  /// The type of the value.
  const std::type_info& type_info() const { return value_.type(); }

 private:
  template <class T>
  T& checked() {
    T* typed = try_get<T>();
    if (typed == nullptr) detail::fail_output_type(typeid(T), type_info());
    return *typed;
  }

  std::any value_;
};

}  // namespace spoolgrad::nn
