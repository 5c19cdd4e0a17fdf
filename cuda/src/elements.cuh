#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_runtime.h>

#include <cstdint>
#include <cstring>
#include <type_traits>

#include "ops/src/kernels/dispatch.h"

// How a kernel loads, converts and stores elements of any dtype.

namespace spoolgrad::cuda {

using detail::dispatch;
using detail::dispatch_compute;
using detail::kDtypeOf;
using kernels::Complex;

/// The type in which elements of type T are added up.
template <class T>
using SumOf = std::conditional_t<std::is_same_v<T, Half> || std::is_same_v<T, BFloat16>, float, T>;

/// The T that a kernel's argument holds. For the host to call.
template <class T>
T value_of(const detail::Element& element) {
  T value;
  std::memcpy(&value, element.bytes, sizeof(value));
  return value;
}

/// detail::convert, for Complex too, and with the GPU's instructions for 16-bit floats.
template <class To, class From>
__device__ To convert(From value) {
  if constexpr (std::is_same_v<From, Half>) {
    return cuda::convert<To>(__half2float(__ushort_as_half(value.x)));
  } else if constexpr (std::is_same_v<From, BFloat16>) {
    return cuda::convert<To>(__bfloat162float(__ushort_as_bfloat16(value.x)));
  } else if constexpr (std::is_same_v<To, Half> || std::is_same_v<To, BFloat16>) {
    const auto wide = cuda::convert<float>(value);
    To result;
    result.x = std::is_same_v<To, Half> ? __half_as_ushort(__float2half_rn(wide))
                                        : __bfloat16_as_ushort(__float2bfloat16_rn(wide));
    return result;
  } else if constexpr (!kernels::ComplexNumber<From> && !kernels::ComplexNumber<To>) {
    return detail::convert<To>(value);
  } else if constexpr (!kernels::ComplexNumber<From>) {
    return To(detail::convert<typename To::value_type>(value));
  } else if constexpr (kernels::ComplexNumber<To>) {
    return To(value);
  } else if constexpr (std::is_same_v<To, bool>) {
    return value.re != 0 || value.im != 0;
  } else {
    return detail::convert<To>(value.re);
  }
}

/// Calls `body(elements)` with `first` as a pointer to the elements of `dtype`; bool has none.
template <class Body>
__device__ auto with_elements(void* first, ScalarType dtype, Body body) {
  // clang-format off
  switch (dtype) {
    case kUInt8: return body(static_cast<uint8_t*>(first));
    case kInt8: return body(static_cast<int8_t*>(first));
    case kInt16: return body(static_cast<int16_t*>(first));
    case kInt32: return body(static_cast<int32_t*>(first));
    case kInt64: return body(static_cast<int64_t*>(first));
    case kFloat16: return body(static_cast<Half*>(first));
    case kBFloat16: return body(static_cast<BFloat16*>(first));
    case kFloat32: return body(static_cast<float*>(first));
    case kFloat64: return body(static_cast<double*>(first));
    case kComplexFloat: return body(static_cast<Complex<float>*>(first));
    default: return body(static_cast<Complex<double>*>(first));
  }
  // clang-format on
}

// Kept out of line, or each kernel would hold every conversion.
#ifdef __CUDACC__
#define SPOOLGRAD_DEVICE_CALL __device__ __noinline__
#else
#define SPOOLGRAD_DEVICE_CALL [[gnu::noinline]]
#endif

template <class T>
SPOOLGRAD_DEVICE_CALL T load_converted(const void* first, int64_t offset, ScalarType dtype) {
  return with_elements(const_cast<void*>(first), dtype,
                       [offset](auto* elements) { return cuda::convert<T>(elements[offset]); });
}

template <class T>
SPOOLGRAD_DEVICE_CALL void store_converted(void* first, int64_t offset, ScalarType dtype, T value) {
  with_elements(first, dtype, [offset, value](auto* elements) {
    elements[offset] = cuda::convert<std::remove_pointer_t<decltype(elements)>>(value);
  });
}

// The 16-bit floats are common enough to be converted in line.
constexpr bool is_16_bits(ScalarType dtype) { return dtype == kBFloat16 || dtype == kFloat16; }

__device__ inline float from_16_bits(uint16_t bits, ScalarType dtype) {
  return dtype == kBFloat16 ? __bfloat162float(__ushort_as_bfloat16(bits))
                            : __half2float(__ushort_as_half(bits));
}

__device__ inline uint16_t to_16_bits(float value, ScalarType dtype) {
  return dtype == kBFloat16 ? cuda::convert<BFloat16>(value).x : cuda::convert<Half>(value).x;
}

/// Element `offset` of memory of any dtype, as the compute type T.
template <class T>
__device__ T load_as(const void* first, int64_t offset, ScalarType dtype) {
  if (dtype == kDtypeOf<T>) return static_cast<const T*>(first)[offset];
  if constexpr (std::is_same_v<T, float>) {
    if (is_16_bits(dtype)) return from_16_bits(static_cast<const uint16_t*>(first)[offset], dtype);
  }
  // Bytes that are viewed as bool may be other than 0 or 1.
  if (dtype == kBool) return T(static_cast<const uint8_t*>(first)[offset] != 0 ? 1 : 0);
  return load_converted<T>(first, offset, dtype);
}

/// Writes `value`, converted, to element `offset` of memory of any dtype.
template <class T>
__device__ void store_as(void* first, int64_t offset, ScalarType dtype, T value) {
  if constexpr (std::is_same_v<T, float>) {
    if (is_16_bits(dtype)) {
      static_cast<uint16_t*>(first)[offset] = to_16_bits(value, dtype);
      return;
    }
  }
  if (dtype == kDtypeOf<T>) {
    static_cast<T*>(first)[offset] = value;
  } else if (dtype == kBool) {
    static_cast<bool*>(first)[offset] = cuda::convert<bool>(value);
  } else {
    store_converted(first, offset, dtype, value);
  }
}

/// Neighbouring elements that move in one access: by default the widest, of 16 bytes.
template <class T, int kCount = 16 / sizeof(T)>
struct alignas(kCount * sizeof(T)) Pack {
  static constexpr int kSize = kCount;

  /// Whether `first` is aligned, so that packs can start there.
  static bool fits(const void* first) {
    return reinterpret_cast<uintptr_t>(first) % sizeof(Pack) == 0;
  }
  /// Pack number `index` of the elements from `first`.
  __device__ static Pack load(const T* first, int64_t index) {
    return reinterpret_cast<const Pack*>(first)[index];
  }
  __device__ void store(T* first, int64_t index) const {
    reinterpret_cast<Pack*>(first)[index] = *this;
  }

  T values[kCount];
};

}  // namespace spoolgrad::cuda
