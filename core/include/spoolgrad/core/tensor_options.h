#pragma once

#include <spoolgrad/core/device.h>
#include <spoolgrad/core/error.h>
#include <spoolgrad/core/scalar_type.h>

#include <concepts>
#include <iosfwd>
#include <optional>

namespace spoolgrad {

/// How elements are stored. Every tensor is strided.
enum class Layout : int8_t { Strided };
/// The only layout.
inline constexpr Layout kStrided = Layout::Strided;

/// The order of the dimensions in memory: row-major; that of another tensor; or with the channels,
/// dimension 1, innermost, for a batch of images or of volumes.
enum class MemoryFormat : int8_t { Contiguous, Preserve, ChannelsLast, ChannelsLast3d };
/// Prints its name.
std::ostream& operator<<(std::ostream& out, MemoryFormat format);

/// How to make a tensor: `dtype(kFloat64).requires_grad(true)`. What is not set is left to the
/// function that makes it.
class TensorOptions {
 public:
  /// Options with nothing set, or with a dtype, a device or a memory format alone.
  TensorOptions() = default;
  TensorOptions(ScalarType dtype) : dtype_(dtype) {}
  TensorOptions(Device device) : device_(device) {}
  TensorOptions(DeviceType type) : device_(type) {}
  template <std::same_as<char> Char>  // a plain pointer would take the 0 of arange(-3, 0) too
  TensorOptions(const Char* device) : device_(device) {}
  TensorOptions(const std::string& device) : device_(device) {}
  TensorOptions(MemoryFormat format) : memory_format_(format) {}

  /// A copy with one option set, or with `nullopt` unset.
  [[nodiscard]] TensorOptions dtype(std::optional<ScalarType> dtype) const {
    return with(&TensorOptions::dtype_, dtype);
  }
  template <class T>
  [[nodiscard]] TensorOptions dtype() const {
    return dtype(detail::dtype_of<T>());
  }
  [[nodiscard]] TensorOptions device(std::optional<Device> device) const {
    return with(&TensorOptions::device_, device);
  }
  [[nodiscard]] TensorOptions device(DeviceType type, int index) const {
    return device(Device(type, index));
  }
  [[nodiscard]] TensorOptions device_index(int index) const { return device(kCUDA, index); }
  [[nodiscard]] TensorOptions requires_grad(std::optional<bool> requires_grad) const {
    return with(&TensorOptions::requires_grad_, requires_grad);
  }
  [[nodiscard]] TensorOptions pinned_memory(std::optional<bool> pinned) const {
    return with(&TensorOptions::pinned_memory_, pinned);
  }
  [[nodiscard]] TensorOptions memory_format(std::optional<MemoryFormat> format) const {
    return with(&TensorOptions::memory_format_, format);
  }
  [[nodiscard]] TensorOptions layout(Layout /*the_only_one*/) const { return *this; }

  /// Each option, or its default: the default dtype, on the CPU, with no gradient, and not pinned.
  Layout layout() const { return kStrided; }
  ScalarType dtype() const { return dtype_ ? *dtype_ : get_default_dtype(); }
  Device device() const { return device_.value_or(kCPU); }
  bool requires_grad() const { return requires_grad_.value_or(false); }
  bool pinned_memory() const { return pinned_memory_.value_or(false); }

  /// What has been set.
  std::optional<ScalarType> dtype_opt() const { return dtype_; }
  std::optional<Device> device_opt() const { return device_; }
  std::optional<MemoryFormat> memory_format_opt() const { return memory_format_; }
  bool has_dtype() const { return dtype_.has_value(); }
  bool has_device() const { return device_.has_value(); }
  bool has_requires_grad() const { return requires_grad_.has_value(); }
  bool has_pinned_memory() const { return pinned_memory_.has_value(); }
  bool has_memory_format() const { return memory_format_.has_value(); }

  /// These options, overridden by whatever `other` sets.
  [[nodiscard]] TensorOptions merge_in(TensorOptions other) const {
    if (!other.dtype_) other.dtype_ = dtype_;
    if (!other.device_) other.device_ = device_;
    if (!other.requires_grad_) other.requires_grad_ = requires_grad_;
    if (!other.pinned_memory_) other.pinned_memory_ = pinned_memory_;
    if (!other.memory_format_) other.memory_format_ = memory_format_;
    return other;
  }

 private:
  template <class T>
  TensorOptions with(T TensorOptions::*field, T value) const {
    TensorOptions changed = *this;
    changed.*field = value;
    return changed;
  }

  std::optional<ScalarType> dtype_;
  std::optional<Device> device_;
  std::optional<bool> requires_grad_;
  std::optional<bool> pinned_memory_;
  std::optional<MemoryFormat> memory_format_;
};

/// Options with one thing set.
inline TensorOptions dtype(ScalarType type) { return type; }
template <class T>
TensorOptions dtype() {
  return detail::dtype_of<T>();
}
inline TensorOptions device(Device where) { return where; }
inline TensorOptions layout(Layout only) { return TensorOptions().layout(only); }
inline TensorOptions memory_format(MemoryFormat format) { return format; }
inline TensorOptions requires_grad(bool required = true) {
  return TensorOptions().requires_grad(required);
}

/// Prints the options.
std::ostream& operator<<(std::ostream& out, const TensorOptions& options);

}  // namespace spoolgrad
