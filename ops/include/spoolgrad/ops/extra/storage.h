#pragma once

#include <spoolgrad/core/tensor.h>

namespace spoolgrad {

/// A handle to the bytes that tensors share, which keeps them alive.
class UntypedStorage {
 public:
  /// Their size, place and address.
  size_t nbytes() const { return bytes_.nbytes(); }
  Device device() const { return bytes_.device(); }
  const void* data() const { return bytes_.const_data_ptr(); }
  void* mutable_data() const { return bytes_.data_ptr(); }

  /// Whether both are the same bytes.
  bool is_alias_of(const UntypedStorage& other) const { return bytes_.is_alias_of(other.bytes_); }

 private:
  friend Tensor;
  explicit UntypedStorage(Tensor bytes) : bytes_(std::move(bytes)) {}
  Tensor bytes_;
};

/// What Tensor::type() returns: a kind of device, and a dtype.
class TensorType {
 public:
  TensorType(DeviceType device, ScalarType dtype) : device_(device), dtype_(dtype) {}

  /// Its parts.
  ScalarType scalarType() const { return dtype_; }
  DeviceType device_type() const { return device_; }
  bool is_cuda() const { return device_ == kCUDA; }
  TensorOptions options() const { return TensorOptions(dtype_).device(device_); }
  operator TensorOptions() const { return options(); }
  bool operator==(const TensorType& other) const = default;

  /// Such as "CPUFloatType".
  std::string toString() const;
  friend std::ostream& operator<<(std::ostream& out, TensorType type) {
    return out << type.toString();
  }

 private:
  DeviceType device_;
  ScalarType dtype_;
};

}  // namespace spoolgrad
