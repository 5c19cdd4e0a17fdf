#pragma once

#include <cmath>
#include <concepts>

#include "ops/src/lane/constants.h"
#include "ops/src/lane/host_device.h"

namespace spoolgrad::kernels {

// A complex number with the layout of std::complex, which a CUDA kernel cannot use. No operation
// overflows in an intermediate value when its result fits.
template <class T>
struct Complex {
  using value_type = T;

  Complex() = default;
  SPOOLGRAD_HOST_DEVICE constexpr Complex(T real, T imag = 0) : re(real), im(imag) {}
  template <class U>
  SPOOLGRAD_HOST_DEVICE constexpr explicit Complex(Complex<U> z)
      : re(static_cast<T>(z.re)), im(static_cast<T>(z.im)) {}

  SPOOLGRAD_HOST_DEVICE friend Complex operator-(Complex z) { return {-z.re, -z.im}; }
  SPOOLGRAD_HOST_DEVICE friend Complex operator+(Complex a, Complex b) {
    return {a.re + b.re, a.im + b.im};
  }
  SPOOLGRAD_HOST_DEVICE friend Complex operator-(Complex a, Complex b) {
    return {a.re - b.re, a.im - b.im};
  }
  SPOOLGRAD_HOST_DEVICE friend Complex operator*(Complex a, Complex b) { return multiply(a, b); }
  SPOOLGRAD_HOST_DEVICE friend Complex operator/(Complex a, Complex b) { return divide(a, b); }
  SPOOLGRAD_HOST_DEVICE friend Complex& operator+=(Complex& a, Complex b) { return a = a + b; }
  SPOOLGRAD_HOST_DEVICE friend Complex& operator-=(Complex& a, Complex b) { return a = a - b; }
  SPOOLGRAD_HOST_DEVICE friend Complex& operator*=(Complex& a, Complex b) { return a = a * b; }
  SPOOLGRAD_HOST_DEVICE friend Complex& operator/=(Complex& a, Complex b) { return a = a / b; }
  SPOOLGRAD_HOST_DEVICE friend bool operator==(Complex a, Complex b) {
    return a.re == b.re && a.im == b.im;
  }

  T re;
  T im;
};

template <class T>
concept ComplexNumber = std::same_as<T, Complex<typename T::value_type>>;

// The element types that have exp, log and the like.
template <class T>
concept FloatingOrComplex = std::floating_point<T> || ComplexNumber<T>;

template <class T>
SPOOLGRAD_HOST_DEVICE bool isnan(Complex<T> z) {
  return std::isnan(z.re) || std::isnan(z.im);
}

template <class T>
SPOOLGRAD_HOST_DEVICE bool isinf(Complex<T> z) {
  return std::isinf(z.re) || std::isinf(z.im);
}

template <class T>
SPOOLGRAD_HOST_DEVICE bool isfinite(Complex<T> z) {
  return std::isfinite(z.re) && std::isfinite(z.im);
}

template <class T>
SPOOLGRAD_HOST_DEVICE Complex<T> conj(Complex<T> z) {
  return {z.re, -z.im};
}

template <class T>
SPOOLGRAD_HOST_DEVICE T abs(Complex<T> z) {
  return std::hypot(z.re, z.im);
}

template <class T>
SPOOLGRAD_HOST_DEVICE T angle(Complex<T> z) {
  return std::atan2(z.im, z.re);
}

namespace complex_detail {

// The power of two that brings the larger part of a finite z into [1/2, 1).
template <class T>
SPOOLGRAD_HOST_DEVICE int exponent_of(Complex<T> z) {
  int exponent = 0;
  std::frexp(std::fmax(std::fabs(z.re), std::fabs(z.im)), &exponent);
  return exponent;
}

// z * 2^exponent.
template <class T>
SPOOLGRAD_HOST_DEVICE Complex<T> scaled(Complex<T> z, int exponent) {
  return {std::ldexp(z.re, exponent), std::ldexp(z.im, exponent)};
}

// True when sums of z's parts cannot overflow and denormals cannot cost z any precision.
template <class T>
SPOOLGRAD_HOST_DEVICE bool is_moderate(Complex<T> z) {
  const T size = std::fabs(z.re) + std::fabs(z.im);
  return size == 0 || (size > kSmallestNormal<T> / kEpsilon<T> && size < kLargest<T> / 4);
}

// a * b, kept apart from the sum that follows. GCC 12 fuses the products of complex arithmetic even
// under -ffp-contract=off, and only in some callers, so the bits would depend on the caller.
template <class T>
SPOOLGRAD_HOST_DEVICE T unfused(T a, T b) {
#if __has_builtin(__builtin_assoc_barrier) && !defined(__CUDACC__)
  return __builtin_assoc_barrier(a * b);
#else
  return a * b;
#endif
}

template <class T>
SPOOLGRAD_HOST_DEVICE Complex<T> textbook_product(Complex<T> a, Complex<T> b) {
  return {unfused(a.re, b.re) - unfused(a.im, b.im), unfused(a.re, b.im) + unfused(a.im, b.re)};
}

// Smith's method: dividing through by the larger part of b avoids squaring b.
template <class T>
SPOOLGRAD_HOST_DEVICE Complex<T> smith_quotient(Complex<T> a, Complex<T> b) {
  if (std::fabs(b.re) >= std::fabs(b.im)) {
    const T ratio = b.im / b.re;
    const T divisor = b.re + b.im * ratio;
    return {(a.re + unfused(a.im, ratio)) / divisor, (a.im - unfused(a.re, ratio)) / divisor};
  }
  const T ratio = b.re / b.im;
  const T divisor = b.im + b.re * ratio;
  return {(a.im + unfused(a.re, ratio)) / divisor, (unfused(a.im, ratio) - a.re) / divisor};
}

}  // namespace complex_detail

template <class T>
SPOOLGRAD_HOST_DEVICE Complex<T> multiply(Complex<T> a, Complex<T> b) {
  using complex_detail::exponent_of, complex_detail::scaled, complex_detail::textbook_product;
  const Complex<T> product = textbook_product(a, b);
  if (isfinite(product) || !isfinite(a) || !isfinite(b)) return product;
  // A term overflowed. Redo the parts that it spoiled on numbers near 1.
  const int a_exponent = exponent_of(a);
  const int b_exponent = exponent_of(b);
  const Complex<T> near_one = textbook_product(scaled(a, -a_exponent), scaled(b, -b_exponent));
  const Complex<T> redone = scaled(near_one, a_exponent + b_exponent);
  return {std::isfinite(product.re) ? product.re : redone.re,
          std::isfinite(product.im) ? product.im : redone.im};
}

template <class T>
SPOOLGRAD_HOST_DEVICE Complex<T> divide(Complex<T> a, Complex<T> b) {
  using complex_detail::exponent_of, complex_detail::scaled, complex_detail::smith_quotient;
  if (b == 0) return {a.re / std::fabs(b.re), a.im / std::fabs(b.im)};
  const bool moderate = complex_detail::is_moderate(a) && complex_detail::is_moderate(b);
  if (moderate || !isfinite(a) || !isfinite(b)) return smith_quotient(a, b);
  const int a_exponent = exponent_of(a);
  const int b_exponent = exponent_of(b);
  const Complex<T> near_one = smith_quotient(scaled(a, -a_exponent), scaled(b, -b_exponent));
  return scaled(near_one, a_exponent - b_exponent);
}

// z / |z|, and 0 at 0.
template <class T>
SPOOLGRAD_HOST_DEVICE Complex<T> sgn(Complex<T> z) {
  if (z == 0) return 0;
  if (isfinite(z)) z = complex_detail::scaled(z, -complex_detail::exponent_of(z));
  const T length = abs(z);
  return {z.re / length, z.im / length};
}

// The root with a non-negative real part. On the cut, the negative real axis, the sign of the zero
// imaginary part chooses the side.
template <class T>
SPOOLGRAD_HOST_DEVICE Complex<T> sqrt(Complex<T> z) {
  if (std::isinf(z.im)) return {kInfinity<T>, z.im};
  if (z == 0) return {0, z.im};
  // Scaling z by a power of 4 scales the root by a power of 2, exactly.
  const int half_exponent = isfinite(z) ? complex_detail::exponent_of(z) / 2 : 0;
  const Complex<T> near_one = complex_detail::scaled(z, -2 * half_exponent);
  const T larger =
      std::ldexp(std::sqrt((std::fabs(near_one.re) + abs(near_one)) / 2), half_exponent);
  const T smaller = std::fabs(z.im) / (2 * larger);
  if (z.re >= 0) return {larger, std::copysign(smaller, z.im)};
  return {smaller, std::copysign(larger, z.im)};
}

}  // namespace spoolgrad::kernels
