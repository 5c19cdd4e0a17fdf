// libtorch's aliases and small helpers.
#pragma once

#include <torch/detail/namespaces.h>

namespace caffe2 {

/// What dtype() returns in libtorch. Here that is a ScalarType, which converts both ways. With a
/// second conversion in place of the base class, `x.to(type)` would be ambiguous.
class TypeMeta : public c10::TensorOptions {
 public:
  TypeMeta(c10::ScalarType type = c10::kFloat32) : TensorOptions(type) {}
  template <class T>
  static c10::ScalarType Make() {
    return spoolgrad::detail::dtype_of<T>();
  }
  static c10::ScalarType fromScalarType(c10::ScalarType dtype) { return dtype; }

  operator c10::ScalarType() const { return dtype(); }
  c10::ScalarType toScalarType() const { return dtype(); }
  size_t itemsize() const { return elementSize(dtype()); }
  friend std::ostream& operator<<(std::ostream& out, TypeMeta type) { return out << type.dtype(); }
};

}  // namespace caffe2

namespace c10 {

using Dtype = ScalarType;
inline constexpr ScalarType kByte = kUInt8, kU8 = kUInt8, kChar = kInt8, kI8 = kInt8;
inline constexpr ScalarType kI16 = kInt16, kI32 = kInt32, kI64 = kInt64;
inline constexpr ScalarType kF16 = kFloat16, kF32 = kFloat32, kF64 = kFloat64;
inline constexpr DeviceType kMPS = DeviceType::MPS;

using DeprecatedTypeProperties = TensorType;
using IntList = IntArrayRef;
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

/// A vector. libtorch's keeps its first kInPlace elements off the heap.
template <class T, unsigned kInPlace = 0>
struct SmallVector : std::vector<T> {
  using std::vector<T>::vector;
  explicit SmallVector(ArrayRef<T> values) : std::vector<T>(values.begin(), values.end()) {}
};
using DimVector = SmallVector<int64_t>;

/// The product of a list of sizes.
template <class Container>
int64_t multiply_integers(const Container& sizes) {
  int64_t product = 1;
  for (const auto size : sizes) product *= size;
  return product;
}

/// A dimension counted from the front. A 0-dim tensor counts as having one.
inline int64_t maybe_wrap_dim(int64_t dim, int64_t rank) {
  return spoolgrad::detail::wrap_dim("maybe_wrap_dim", dim, std::max<int64_t>(rank, 1));
}

/// What irange() returns.
template <class T>
struct IntegerRange {
  struct Position {
    using value_type = T;
    using difference_type = std::ptrdiff_t;

    T operator*() const { return value; }
    Position& operator++() { return ++value, *this; }
    Position operator++(int) { return {value++}; }
    bool operator==(const Position& other) const = default;

    T value;
  };

  Position begin() const { return first; }
  Position end() const { return last; }

  Position first, last;
};

/// Counts from `begin`, or 0, up to `end`: `for (const auto i : c10::irange(n))`.
template <class Begin, class End>
IntegerRange<End> irange(Begin begin, End end) {
  const auto first = static_cast<End>(begin);
  return {{first}, {std::max(first, end)}};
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

/// A new leaf that shares the elements of `data`.
inline Tensor make_variable(const Tensor& data, bool requires_grad = false) {
  return data.defined() ? data.detach().requires_grad_(requires_grad) : data;
}

/// A DetectAnomalyGuard that lasts until it is switched off. It watches only the calling thread.
struct AnomalyMode {
  static void set_enabled(bool enabled, bool check_nan = true) {
    spoolgrad::detail::set_anomaly_mode(enabled, check_nan);
  }
};
}  // namespace torch::autograd
