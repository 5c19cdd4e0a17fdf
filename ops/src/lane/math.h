#pragma once

#include <cmath>
#include <concepts>
#include <type_traits>

#include "ops/src/lane/complex_math.h"
#include "ops/src/lane/host_device.h"
#include "ops/src/lane/lane.h"
#include "ops/src/lane/libm.h"

// The elementary functions, computed one number at a time: real ones by the C library, or CUDA's in
// a CUDA kernel, and complex ones by complex_math.h. cpu/simd/math.h has vectorised overloads.

/// Defines `function` for a Lane and a cpu::Vec, from its overloads for a real and a Complex
/// number. Those must be declared before this. A Vec is computed lane by lane.
#define SPOOLGRAD_LANEWISE(function)                                     \
  template <kernels::InexactLanes V>                                     \
  SPOOLGRAD_HOST_DEVICE V function(V x) {                                \
    if constexpr (std::same_as<V, kernels::Lane<typename V::Element>>) { \
      return function(x.value());                                        \
    } else {                                                             \
      return per_lane([](auto lane) { return function(lane); }, x);      \
    }                                                                    \
  }

namespace spoolgrad::kernels {

/// A Lane or a cpu::Vec of floating or complex numbers.
template <class V>
concept InexactLanes = FloatingOrComplex<typename V::Element>;

using libm::sin, libm::cos, libm::tan, std::asin, std::acos, std::atan, std::tanh, std::atanh;
using std::exp, std::expm1, std::log, std::log1p, std::log2, std::log10, std::erf;

// 1 / (1 + exp(-x)), arranged so that exp cannot overflow.
template <std::floating_point T>
SPOOLGRAD_HOST_DEVICE T sigmoid(T x) {
  const T power = std::exp(-std::fabs(x));
  return (x < 0 ? power : 1) / (1 + power);
}

SPOOLGRAD_LANEWISE(exp)
SPOOLGRAD_LANEWISE(expm1)
SPOOLGRAD_LANEWISE(log)
SPOOLGRAD_LANEWISE(log1p)
SPOOLGRAD_LANEWISE(log2)
SPOOLGRAD_LANEWISE(log10)
SPOOLGRAD_LANEWISE(erf)
SPOOLGRAD_LANEWISE(sin)
SPOOLGRAD_LANEWISE(cos)
SPOOLGRAD_LANEWISE(tan)
SPOOLGRAD_LANEWISE(asin)
SPOOLGRAD_LANEWISE(acos)
SPOOLGRAD_LANEWISE(atan)
SPOOLGRAD_LANEWISE(tanh)
SPOOLGRAD_LANEWISE(atanh)
SPOOLGRAD_LANEWISE(sigmoid)

template <std::floating_point T>
SPOOLGRAD_HOST_DEVICE Lane<T> atan2(Lane<T> y, std::type_identity_t<Lane<T>> x) {
  return std::atan2(y.value(), x.value());
}

template <Literal S, std::floating_point T>
SPOOLGRAD_HOST_DEVICE Lane<T> atan2(S y, Lane<T> x) {
  return atan2(Lane<T>(y), x);
}

// An integer power wraps. With a negative exponent it truncates: to 0 unless the base is 1 or -1.
template <class T>
SPOOLGRAD_HOST_DEVICE Lane<T> pow(Lane<T> base, std::type_identity_t<Lane<T>> exponent) {
  if constexpr (std::integral<T>) {
    if (exponent < 0) return where(abs(base) == 1, where((exponent & 1) == 1, base, 1), 0);
    Lane<T> power = 1;
    for (T bits = exponent.value(); bits != 0; bits /= 2) {
      if (bits % 2 == 1) power *= base;
      base *= base;
    }
    return power;
  } else {
    using std::pow;
    return pow(base.value(), exponent.value());
  }
}

template <Literal S, class T>
SPOOLGRAD_HOST_DEVICE Lane<T> pow(S base, Lane<T> exponent) {
  return pow(Lane<T>(base), exponent);
}

}  // namespace spoolgrad::kernels
