// libtorch's aliases and small helpers.
#pragma once

#include <torch/detail/namespaces.h>

namespace caffe2 {

/// What dtype() returns in libtorch. Here that is a ScalarType, which converts both ways.
class TypeMeta {
 public:
  TypeMeta(c10::ScalarType dtype = c10::kFloat32) : dtype_(dtype) {}
  template <class T>
  static c10::ScalarType Make() {
    return spoolgrad::detail::dtype_of<T>();
  }
  static c10::ScalarType fromScalarType(c10::ScalarType dtype) { return dtype; }

  operator c10::ScalarType() const { return dtype_; }
  c10::ScalarType toScalarType() const { return dtype_; }
  size_t itemsize() const { return elementSize(dtype_); }

 private:
  c10::ScalarType dtype_;
};

}  // namespace caffe2

namespace c10 {

using Dtype = ScalarType;
inline constexpr ScalarType kByte = kUInt8, kU8 = kUInt8, kChar = kInt8, kI8 = kInt8;
inline constexpr ScalarType kI16 = kInt16, kI32 = kInt32, kI64 = kInt64;
inline constexpr ScalarType kF16 = kFloat16, kF32 = kFloat32, kF64 = kFloat64;
inline constexpr DeviceType kMPS = DeviceType::MPS;

using DeprecatedTypeProperties = TensorType;
using Storage = UntypedStorage;
using std::make_optional;
using std::nullopt_t;
using std::string_view;

/// The element type of a complex tensor.
template <class T>
using complex = std::complex<T>;

/// dtype() is a ScalarType already.
inline ScalarType typeMetaToScalarType(ScalarType dtype) { return dtype; }
inline ScalarType scalarTypeToTypeMeta(ScalarType dtype) { return dtype; }
inline ScalarType get_default_dtype_as_scalartype() { return get_default_dtype(); }

/// The dtype whose elements are a T.
template <class T>
struct CppTypeToScalarType : std::integral_constant<ScalarType, spoolgrad::detail::dtype_of<T>()> {
};

/// A list that may be left out.
template <class T>
class OptionalArrayRef : public std::optional<ArrayRef<T>> {
 public:
  using std::optional<ArrayRef<T>>::optional;
  OptionalArrayRef(const std::initializer_list<T>& list) : OptionalArrayRef(ArrayRef<T>(list)) {}
  operator OptionalIntArrayRef() const requires std::same_as<T, int64_t> {
    return this->value_or(IntArrayRef());
  }
};

/// What irange() returns.
template <class T>
struct IntegerRange {
  struct Position {
    T operator*() const { return value; }
    void operator++() { ++value; }
    bool operator!=(Position stop) const { return value < stop.value; }
    T value;
  };

  Position begin() const { return first; }
  Position end() const { return last; }

  Position first, last;
};

/// Counts from `begin`, or 0, up to `end`: `for (const auto i : c10::irange(n))`.
template <class Begin, class End>
IntegerRange<End> irange(Begin begin, End end) {
  return {{static_cast<End>(begin)}, {end}};
}
template <class End>
IntegerRange<End> irange(End end) {
  return irange(0, end);
}

}  // namespace c10

// Or c10::complex would hide the function.
namespace torch {
using spoolgrad::complex;
}

namespace at {

using spoolgrad::complex;

/// Unlike torch::tensor, this keeps the type of the numbers, and always gives one dimension.
template <class T>
Tensor tensor(ArrayRef<T> values, TensorOptions options = spoolgrad::dtype<T>()) {
  return spoolgrad::tensor(values, options.dtype(options.dtype()));
}
template <class T>
Tensor tensor(std::initializer_list<T> values, TensorOptions options = spoolgrad::dtype<T>()) {
  return at::tensor(ArrayRef<T>(values), options);
}
template <class Array, class T = typename Array::value_type>
requires std::ranges::contiguous_range<Array> Tensor
tensor(const Array& values, TensorOptions options = spoolgrad::dtype<T>()) {
  return at::tensor(ArrayRef<T>(values.data(), values.size()), options);
}
template <std::convertible_to<Scalar> T>
Tensor tensor(T value, TensorOptions options = spoolgrad::dtype<T>()) {
  return at::tensor({value}, options);
}

}  // namespace at

namespace torch::nn::detail {
using conv_padding_mode_t = ConvPaddingMode;
template <size_t D>
using conv_padding_t = ConvPadding<D>;
}  // namespace torch::nn::detail

namespace torch::autograd {
using Variable = Tensor;
using spoolgrad::AutoGradMode;
using spoolgrad::GradMode;
}  // namespace torch::autograd

/// libtorch lets its users print a vector, with spaces between the elements.
template <class T, class Allocator>
std::ostream& operator<<(std::ostream& out, const std::vector<T, Allocator>& values) {
  for (size_t i = 0; i < values.size(); ++i) out << (i > 0 ? " " : "") << values[i];
  return out;
}
