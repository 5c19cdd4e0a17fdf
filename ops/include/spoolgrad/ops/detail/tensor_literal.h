#pragma once

#include <spoolgrad/core/array_ref.h>
#include <spoolgrad/core/scalar.h>

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <type_traits>

namespace spoolgrad::detail {

/// The argument of tensor(): a number, an array of numbers, or braces around more of these.
/// It borrows what it is given, so it lives no longer than the call.
struct TensorLiteral {
  enum Kind : uint8_t { kNumber, kArray, kBraces };

  TensorLiteral() = default;
  TensorLiteral(std::initializer_list<TensorLiteral> list)
      : items(std::data(list)), count(static_cast<int64_t>(list.size())) {}

  template <std::convertible_to<Scalar> T>
  TensorLiteral(const T& value) : kind(kNumber), number(value), dtype(number.type()) {
    // Scalar widens every number, but a narrow type says which dtype the caller wants.
    if constexpr (kIsComplex<T> || (sizeof(T) <= 2 && !std::is_same_v<T, uint16_t>)) {
      dtype = dtype_of<T>();
    }
  }

  /// A std::vector, a std::array, an ArrayRef or the like.
  template <class Array>
  requires requires(const Array& array) { Scalar(*std::data(array)); }
  TensorLiteral(const Array& array)
      : kind(kArray),
        dtype(dtype_of<std::remove_cvref_t<decltype(*std::data(array))>>()),
        elements(std::data(array)),
        count(static_cast<int64_t>(std::size(array))) {}

  Kind kind = kBraces;
  Scalar number;
  ScalarType dtype = kFloat32;  // of the number, or of the array's elements
  const void* elements = nullptr;
  const TensorLiteral* items = nullptr;
  int64_t count = 0;
};

}  // namespace spoolgrad::detail
