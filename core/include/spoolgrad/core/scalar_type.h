#pragma once

#include <spoolgrad/core/half.h>

#include <complex>
#include <cstddef>
#include <cstdint>
#include <iosfwd>
#include <type_traits>

namespace spoolgrad {

/// The type of a tensor's elements.
enum class ScalarType : int8_t {
  Bool,
  Byte,
  Char,
  Short,
  Int,
  Long,
  Half,
  BFloat16,
  Float,
  Double,
  ComplexFloat,
  ComplexDouble,
};

/// Each dtype, under the names that Python has for it.
inline constexpr ScalarType kBool = ScalarType::Bool;
inline constexpr ScalarType kUInt8 = ScalarType::Byte;
inline constexpr ScalarType kInt8 = ScalarType::Char;
inline constexpr ScalarType kInt16 = ScalarType::Short, kShort = kInt16;
inline constexpr ScalarType kInt32 = ScalarType::Int, kInt = kInt32;
inline constexpr ScalarType kInt64 = ScalarType::Long, kLong = kInt64;
inline constexpr ScalarType kFloat16 = ScalarType::Half, kHalf = kFloat16;
inline constexpr ScalarType kBFloat16 = ScalarType::BFloat16;
inline constexpr ScalarType kFloat32 = ScalarType::Float, kFloat = kFloat32;
inline constexpr ScalarType kFloat64 = ScalarType::Double, kDouble = kFloat64;
inline constexpr ScalarType kComplexFloat = ScalarType::ComplexFloat;
inline constexpr ScalarType kComplexDouble = ScalarType::ComplexDouble;

/// Which kind of number a dtype holds.
constexpr bool isComplexType(ScalarType type) { return type >= kComplexFloat; }
constexpr bool isFloatingType(ScalarType type) { return type >= kFloat16 && type <= kFloat64; }
constexpr bool isIntegralType(ScalarType type, bool include_bool) {
  return type <= kInt64 && (include_bool || type != kBool);
}

namespace detail {
inline constexpr uint8_t kElementSizes[] = {1, 1, 1, 2, 4, 8, 2, 2, 4, 8, 8, 16};
}

/// The bytes that one element takes.
constexpr size_t elementSize(ScalarType type) {
  return detail::kElementSizes[static_cast<int>(type)];
}

/// The type of a complex type's parts; any other type is returned as it is.
constexpr ScalarType toRealValueType(ScalarType type) {
  if (!isComplexType(type)) return type;
  return type == kComplexFloat ? kFloat32 : kFloat64;
}

/// The smallest type that holds both, by PyTorch's rules.
ScalarType promoteTypes(ScalarType a, ScalarType b);

/// Whether a result of type `from` may be written to `to`: not complex to real, floating to
/// integer, or anything else to bool.
bool canCast(ScalarType from, ScalarType to);

/// The dtype of new tensors and parameters, and of integers that are divided or meet a fraction. It
/// is float32 at first, must be a floating one, and is the same for all threads.
void set_default_dtype(ScalarType type);
ScalarType get_default_dtype();
/// The complex dtype that holds it.
ScalarType get_default_complex_dtype();

/// The name that Python uses, such as "float32".
const char* toString(ScalarType type);
/// Prints that name.
std::ostream& operator<<(std::ostream& out, ScalarType type);

namespace detail {

template <class T>
inline constexpr bool kIsComplex = false;
template <class T>
inline constexpr bool kIsComplex<std::complex<T>> = true;

/// The dtype whose elements are the C++ type T.
template <class T>
consteval ScalarType dtype_of() {
  if constexpr (std::is_const_v<T>) {
    return dtype_of<std::remove_const_t<T>>();
  } else if constexpr (std::is_same_v<T, bool>) {
    return kBool;
  } else if constexpr (std::is_same_v<T, uint8_t>) {
    return kUInt8;
  } else if constexpr (std::is_integral_v<T> && std::is_signed_v<T>) {
    return sizeof(T) == 1 ? kInt8 : sizeof(T) == 2 ? kInt16 : sizeof(T) == 4 ? kInt32 : kInt64;
  } else if constexpr (std::is_same_v<T, Half> || std::is_same_v<T, BFloat16>) {
    return std::is_same_v<T, Half> ? kFloat16 : kBFloat16;
  } else if constexpr (std::is_same_v<T, float> || std::is_same_v<T, double>) {
    return sizeof(T) == 4 ? kFloat32 : kFloat64;
  } else {
    static_assert(kIsComplex<T> && sizeof(T) <= 16, "no dtype has elements of this C++ type");
    return sizeof(T) == 8 ? kComplexFloat : kComplexDouble;
  }
}

}  // namespace detail
}  // namespace spoolgrad
