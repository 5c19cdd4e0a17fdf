#pragma once

#include <spoolgrad/core/error.h>
#include <spoolgrad/core/scalar.h>
#include <spoolgrad/core/scalar_type.h>

#include <bit>
#include <complex>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <type_traits>

// From a dtype that is known at run time to the C++ type of its elements.

namespace spoolgrad::detail {

/// dtype_of<T>(), in a form that kernels can extend to element types of their own.
template <class T>
inline constexpr ScalarType kDtypeOf = dtype_of<T>();

/// Calls `body(std::type_identity<T>{})` for the T among the candidates that has this dtype.
template <class T, class... Others, class Body>
decltype(auto) dispatch(const char* operation, ScalarType dtype, Body&& body) {
  if constexpr (sizeof...(Others) > 0) {
    if (dtype != kDtypeOf<T>) return dispatch<Others...>(operation, dtype, body);
  } else {
    SPOOLGRAD_REQUIRE(dtype == kDtypeOf<T>, operation, dtype, " is not supported");
  }
  return body(std::type_identity<T>{});
}

/// The same over every dtype.
template <class Body>
decltype(auto) dispatch_all(ScalarType dtype, Body&& body) {
  return dispatch<float, double, int64_t, bool, int32_t, uint8_t, int8_t, int16_t, Half, BFloat16,
                  std::complex<float>, std::complex<double>>("dispatch", dtype, body);
}

/// Whether gradients exist for this dtype.
constexpr bool is_differentiable(ScalarType dtype) { return !isIntegralType(dtype, true); }

constexpr bool is_16_bit_float(ScalarType dtype) { return dtype == kFloat16 || dtype == kBFloat16; }

/// The dtype that arithmetic on `dtype` is done in. Kernels exist for these six alone: int32,
/// int64, float32, float64, complex64 and complex128.
constexpr ScalarType compute_dtype(ScalarType dtype) {
  if (dtype < kInt32) return kInt32;
  return is_16_bit_float(dtype) ? kFloat32 : dtype;
}

/// The upper half of a float, rounded to nearest with ties to even. Loops over this vectorise, and
/// beat Eigen::bfloat16's, whose AVX-512 version also flushes denormals to zero.
constexpr BFloat16 to_bfloat16(float value) {
  constexpr uint32_t kInfinityBits = 0x7F800000, kNan = 0x7FC0;
  const auto bits = std::bit_cast<uint32_t>(value);
  const uint32_t rounded = (bits + 0x7FFF + (bits >> 16 & 1)) >> 16;
  BFloat16 result{};
  result.x = static_cast<uint16_t>((bits & 0x7FFFFFFF) > kInfinityBits ? kNan : rounded);
  return result;
}

/// One element, converted. Defined for every value: integers wrap, a floating number beyond
/// int32 or int64 becomes the lowest one, and a complex number loses its imaginary part. It is
/// constexpr so that CUDA kernels may call it, except with a Half.
template <class To, class From>
constexpr To convert(From value) {
  if constexpr (std::is_same_v<To, From>) {
    return value;
  } else if constexpr (std::is_same_v<From, Half>) {
    return convert<To>(static_cast<float>(value));
  } else if constexpr (std::is_same_v<From, BFloat16>) {
    return convert<To>(std::bit_cast<float>(uint32_t{value.x} << 16));
  } else if constexpr (std::is_same_v<To, bool>) {
    return value != From(0);
  } else if constexpr (kIsComplex<From> && !kIsComplex<To>) {
    return convert<To>(value.real());
  } else if constexpr (std::is_same_v<To, Half>) {
    return Half(static_cast<float>(value));
  } else if constexpr (std::is_same_v<To, BFloat16>) {
    return to_bfloat16(static_cast<float>(value));
  } else if constexpr (kIsComplex<To> && !kIsComplex<From>) {
    return To(static_cast<typename To::value_type>(value));
  } else if constexpr (std::is_integral_v<To> && std::is_floating_point_v<From>) {
    using Whole = std::conditional_t<sizeof(To) == sizeof(int64_t), int64_t, int32_t>;
    constexpr auto kLowest = static_cast<From>(std::numeric_limits<Whole>::min());
    return static_cast<To>(
        static_cast<Whole>(value >= kLowest && value < -kLowest ? value : kLowest));
  } else {
    return static_cast<To>(value);
  }
}

/// Storage for one element of any dtype, so that a Scalar can travel among a kernel's arguments.
struct Element {
  alignas(16) std::byte bytes[16];
};

/// `value` converted to `dtype`, as convert() does it.
Element to_element(const Scalar& value, ScalarType dtype);

/// The element of `dtype` that lies at `address`.
Scalar from_element(const void* address, ScalarType dtype);

}  // namespace spoolgrad::detail
