#pragma once

#include <spoolgrad/core/tensor.h>

#include <any>
#include <cstdint>
#include <string>
#include <type_traits>
#include <vector>

namespace spoolgrad {

/// A list that an IValue held.
template <class T>
struct List : std::vector<T> {
  using std::vector<T>::vector;
  List(std::vector<T> elements) : std::vector<T>(std::move(elements)) {}

  /// A copy of the list, or one element of it.
  std::vector<T> vec() const { return *this; }
  const T& get(size_t index) const { return this->at(index); }
};

/// One value in AutogradContext::saved_data. Asking for another kind than it holds throws.
class IValue {
 public:
  /// Holds nothing, or a copy of the value.
  IValue() = default;
  template <class T>
  requires std::is_convertible_v<T, Scalar> IValue(T number) : value_(Scalar(number)) {}
  IValue(std::nullopt_t /*none*/) {}
  IValue(const char* text) : value_(std::string(text)) {}
  IValue(std::string text) : value_(std::move(text)) {}
  IValue(IntArrayRef sizes) : value_(sizes.vec()) {}
  IValue(std::vector<int64_t> sizes) : value_(std::move(sizes)) {}
  IValue(std::vector<double> numbers) : value_(std::move(numbers)) {}
  IValue(Tensor tensor) : value_(std::move(tensor)) {}
  IValue(std::vector<Tensor> tensors) : value_(std::move(tensors)) {}
  IValue(ScalarType dtype) : value_(dtype) {}
  IValue(Device device) : value_(device) {}
  template <class T>
  IValue(const std::optional<T>& maybe) : IValue(maybe ? IValue(*maybe) : IValue()) {}

  /// Which kind it holds.
  bool isNone() const { return !value_.has_value(); }
  bool isBool() const { return is_number(kBool); }
  bool isInt() const { return is_number(kInt64); }
  bool isDouble() const { return is_number(kFloat64); }
  bool isString() const { return value_.type() == typeid(std::string); }
  bool isTensor() const { return value_.type() == typeid(Tensor); }
  bool isTensorList() const { return value_.type() == typeid(std::vector<Tensor>); }

  /// The value, as the kind that it is.
  Scalar toScalar() const { return as<Scalar>("a number"); }
  double toDouble() const { return toScalar().toDouble(); }
  int64_t toInt() const { return toScalar().toLong(); }
  bool toBool() const { return toScalar().toBool(); }
  const std::string& toStringRef() const { return as<std::string>("text"); }
  std::vector<int64_t> toIntVector() const { return as<std::vector<int64_t>>("integers"); }
  std::vector<double> toDoubleVector() const { return as<std::vector<double>>("doubles"); }
  const Tensor& toTensor() const { return as<Tensor>("a tensor"); }
  std::vector<Tensor> toTensorVector() const { return as<std::vector<Tensor>>("tensors"); }
  ScalarType toScalarType() const { return as<ScalarType>("a dtype"); }
  Device toDevice() const { return as<Device>("a device"); }

  /// The vectors again, under libtorch's names for its lists.
  List<int64_t> toIntList() const { return {toIntVector()}; }
  List<double> toDoubleList() const { return {toDoubleVector()}; }
  List<Tensor> toTensorList() const { return {toTensorVector()}; }

  /// The value as a T.
  template <class T>
  T to() const {
    if constexpr (std::is_arithmetic_v<T>) {
      return toScalar().to<T>();
    } else {
      return as<T>("another type");
    }
  }
  /// The same, or nothing if it holds nothing.
  template <class T>
  std::optional<T> toOptional() const {
    return isNone() ? std::nullopt : std::optional<T>(to<T>());
  }

 private:
  bool is_number(ScalarType type) const {
    return value_.type() == typeid(Scalar) && toScalar().type() == type;
  }

  template <class T>
  const T& as(const char* kind) const {
    const T* held = std::any_cast<T>(&value_);
    SPOOLGRAD_REQUIRE(
        held != nullptr, "saved_data", "asked for ", kind, ", but ",
        isNone() ? "nothing was saved under that key" : "the key holds something else");
    return *held;
  }

  std::any value_;
};

}  // namespace spoolgrad
