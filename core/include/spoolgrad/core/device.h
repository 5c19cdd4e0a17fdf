#pragma once

#include <cstdint>
#include <iosfwd>
#include <string>

namespace spoolgrad {

/// The kind of processor whose memory holds a tensor. Apple's MPS can be named, but holds none.
enum class DeviceType : int8_t { CPU, CUDA, MPS };
/// The usual names of the two kinds that do.
inline constexpr DeviceType kCPU = DeviceType::CPU;
inline constexpr DeviceType kCUDA = DeviceType::CUDA;

/// The number of a GPU, from 0.
using DeviceIndex = int8_t;

/// A kind of processor and, for a GPU, which one. An index of -1 means the current one.
class Device {
 public:
  /// The CPU, the current GPU, or the GPU of this number.
  constexpr Device(DeviceType type) : type_(type) {}
  Device(DeviceType type, int index);
  /// Reads "cpu", "cuda" or "cuda:1".
  Device(const std::string& name);
  Device(const char* name);

  /// Its kind and its number.
  constexpr DeviceType type() const { return type_; }
  constexpr DeviceIndex index() const { return index_; }
  constexpr bool has_index() const { return index_ >= 0; }
  constexpr bool is_cpu() const { return type_ == kCPU; }
  constexpr bool is_cuda() const { return type_ == kCUDA; }
  constexpr bool is_mps() const { return type_ == DeviceType::MPS; }
  /// Such as "cuda:1".
  std::string str() const;

  /// Changes its number.
  void set_index(int index) { *this = Device(type_, index); }

  bool operator==(const Device& other) const = default;

 private:
  DeviceType type_;
  DeviceIndex index_ = -1;
};

/// Prints "cpu", "cuda" or "cuda:1".
std::ostream& operator<<(std::ostream& out, DeviceType type);
std::ostream& operator<<(std::ostream& out, Device device);

}  // namespace spoolgrad

/// Lets a device be the key of an unordered_map.
template <>
struct std::hash<spoolgrad::Device> {
  size_t operator()(spoolgrad::Device device) const noexcept {
    return static_cast<size_t>(device.type()) << 8 | static_cast<uint8_t>(device.index());
  }
};
