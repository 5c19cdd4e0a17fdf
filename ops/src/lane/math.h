#pragma once

#include <cmath>
#include <concepts>
#include <type_traits>

#include "ops/src/lane/complex_math.h"
#include "ops/src/lane/host_device.h"
#include "ops/src/lane/lane.h"

// The elementary functions of a Lane. Real lanes call the C library, or CUDA's in a CUDA kernel;
// complex lanes call complex_math.h.
namespace spoolgrad::kernels {

template <FloatingOrComplex T>
SPOOLGRAD_HOST_DEVICE Lane<T> exp(Lane<T> x) {
  using std::exp;
  return exp(x.value());
}

template <FloatingOrComplex T>
SPOOLGRAD_HOST_DEVICE Lane<T> expm1(Lane<T> x) {
  using std::expm1;
  return expm1(x.value());
}

template <FloatingOrComplex T>
SPOOLGRAD_HOST_DEVICE Lane<T> log(Lane<T> x) {
  using std::log;
  return log(x.value());
}

template <FloatingOrComplex T>
SPOOLGRAD_HOST_DEVICE Lane<T> log1p(Lane<T> x) {
  using std::log1p;
  return log1p(x.value());
}

template <FloatingOrComplex T>
SPOOLGRAD_HOST_DEVICE Lane<T> log2(Lane<T> x) {
  using std::log2;
  return log2(x.value());
}

template <FloatingOrComplex T>
SPOOLGRAD_HOST_DEVICE Lane<T> log10(Lane<T> x) {
  using std::log10;
  return log10(x.value());
}

template <FloatingOrComplex T>
SPOOLGRAD_HOST_DEVICE Lane<T> sin(Lane<T> x) {
  using std::sin;
  return sin(x.value());
}

template <FloatingOrComplex T>
SPOOLGRAD_HOST_DEVICE Lane<T> cos(Lane<T> x) {
  using std::cos;
  return cos(x.value());
}

template <FloatingOrComplex T>
SPOOLGRAD_HOST_DEVICE Lane<T> tan(Lane<T> x) {
  using std::tan;
  return tan(x.value());
}

template <FloatingOrComplex T>
SPOOLGRAD_HOST_DEVICE Lane<T> asin(Lane<T> x) {
  using std::asin;
  return asin(x.value());
}

template <FloatingOrComplex T>
SPOOLGRAD_HOST_DEVICE Lane<T> acos(Lane<T> x) {
  using std::acos;
  return acos(x.value());
}

template <FloatingOrComplex T>
SPOOLGRAD_HOST_DEVICE Lane<T> atan(Lane<T> x) {
  using std::atan;
  return atan(x.value());
}

template <FloatingOrComplex T>
SPOOLGRAD_HOST_DEVICE Lane<T> tanh(Lane<T> x) {
  using std::tanh;
  return tanh(x.value());
}

template <FloatingOrComplex T>
SPOOLGRAD_HOST_DEVICE Lane<T> atanh(Lane<T> x) {
  using std::atanh;
  return atanh(x.value());
}

// 1 / (1 + exp(-x)), arranged so that exp cannot overflow.
template <FloatingOrComplex T>
SPOOLGRAD_HOST_DEVICE Lane<T> sigmoid(Lane<T> x) {
  if constexpr (ComplexNumber<T>) {
    return sigmoid(x.value());
  } else {
    const Lane<T> power = exp(-abs(x));
    return where(x < 0, power, 1) / (1 + power);
  }
}

template <std::floating_point T>
SPOOLGRAD_HOST_DEVICE Lane<T> erf(Lane<T> x) {
  return std::erf(x.value());
}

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
