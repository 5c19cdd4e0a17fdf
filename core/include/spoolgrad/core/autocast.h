#pragma once

#include <spoolgrad/core/device.h>
#include <spoolgrad/core/scalar_type.h>

#include <optional>

namespace spoolgrad {

namespace detail {
/// The dtype that autocast gives products on each kind of device, if it is on there.
struct AutocastState {
  std::optional<ScalarType> on_cpu, on_cuda;
  bool operator==(const AutocastState&) const = default;
};
}  // namespace detail

/// Mixed precision on the calling thread until the end of the scope: products and convolutions run
/// in a 16-bit dtype, and what needs the digits runs in float32. Parameters stay as they are.
class AutocastGuard {
 public:
  /// `dtype` is kBFloat16 or kFloat16; `std::nullopt` turns autocast off for the scope.
  [[nodiscard]] explicit AutocastGuard(std::optional<ScalarType> dtype);
  /// The same for the tensors of one kind of device.
  [[nodiscard]] AutocastGuard(DeviceType device, std::optional<ScalarType> dtype);
  [[nodiscard]] AutocastGuard(Device device, std::optional<ScalarType> dtype)
      : AutocastGuard(device.type(), dtype) {}
  AutocastGuard(const AutocastGuard&) = delete;
  AutocastGuard& operator=(const AutocastGuard&) = delete;
  ~AutocastGuard();

 private:
  detail::AutocastState before_;
};

/// The dtype of the calling thread's autocast on that kind of device, if it is on.
std::optional<ScalarType> autocast_dtype(DeviceType device);
inline std::optional<ScalarType> autocast_dtype(Device device) {
  return autocast_dtype(device.type());
}

}  // namespace spoolgrad
