#pragma once

#include <cmath>
#include <cstdint>
#include <type_traits>

#include "ops/src/lane/complex.h"
#include "ops/src/lane/host_device.h"

// Ways to keep a result that fits its dtype, when a step on the way to it would overflow or
// underflow. All scale by powers of two, which changes no digit.

namespace spoolgrad::kernels {

/// A sum of elements or of squares that overflows fits once the elements are scaled down, and
/// squares that underflow fit once they are scaled up.
template <class T>
inline constexpr T kScaleUp = static_cast<T>(sizeof(T) == sizeof(float) ? 0x1p96 : 0x1p768);
template <class T>
inline constexpr T kScaleDown = 1 / kScaleUp<T>;

/// A norm below this may have lost squares to underflow.
template <class T>
inline constexpr T kSmallNorm = static_cast<T>(sizeof(T) == sizeof(float) ? 0x1p-40 : 0x1p-320);

template <class T>
struct RealPart {
  using Type = T;
};
template <class T>
struct RealPart<Complex<T>> {
  using Type = T;
};
template <class T>
using RealOf = typename RealPart<T>::Type;

/// Applies `function` to a real number, or to both parts of a complex one.
template <class T, class Function>
SPOOLGRAD_HOST_DEVICE T for_each_part(T x, Function function) {
  if constexpr (ComplexNumber<T>) {
    return {function(x.re), function(x.im)};
  } else {
    return function(x);
  }
}

/// mantissa * 2^exponent: a double or a complex double whose exponent has 64 bits, so that a
/// product of any number of factors stays in range.
template <class T>
struct WideFloat {
  /// The exponent takes over only when the mantissa is so far from 1 that a product could fail.
  SPOOLGRAD_HOST_DEVICE static WideFloat of(T mantissa, int64_t exponent = 0) {
    const double size = size_of(mantissa);
    if ((size > 0x1p-400 && size < 0x1p400) || size == 0 || !std::isfinite(size)) {
      return {mantissa, exponent};
    }
    const int shift = std::ilogb(size);
    return {shifted(mantissa, -shift), exponent + shift};
  }

  /// Like of(), but 0 and infinity become finite numbers far beyond any other. A product that has
  /// such a factor can be divided by it again.
  SPOOLGRAD_HOST_DEVICE static WideFloat invertible(T x) {
    if (size_of(x) == 0) return {1, -(int64_t{1} << 50)};
    if (!std::isinf(size_of(x))) return of(x);
    const auto sign = [](double part) { return std::isinf(part) ? std::copysign(1.0, part) : 0; };
    return {for_each_part(x, sign), int64_t{1} << 56};
  }

  SPOOLGRAD_HOST_DEVICE T value() const { return shifted(mantissa, exponent); }

  SPOOLGRAD_HOST_DEVICE friend WideFloat operator*(WideFloat a, WideFloat b) {
    return of(a.mantissa * b.mantissa, limited(a.exponent + b.exponent, int64_t{1} << 61));
  }
  SPOOLGRAD_HOST_DEVICE friend WideFloat operator/(WideFloat a, WideFloat b) {
    return of(a.mantissa / b.mantissa, a.exponent - b.exponent);
  }
  SPOOLGRAD_HOST_DEVICE friend WideFloat operator+(WideFloat a, WideFloat b) {
    if (size_of(a.mantissa) == 0) return b;
    if (size_of(b.mantissa) == 0) return a;
    const int64_t top = a.exponent > b.exponent ? a.exponent : b.exponent;
    return of(shifted(a.mantissa, a.exponent - top) + shifted(b.mantissa, b.exponent - top), top);
  }

  T mantissa;
  int64_t exponent;

 private:
  SPOOLGRAD_HOST_DEVICE static double size_of(double x) { return std::fabs(x); }
  SPOOLGRAD_HOST_DEVICE static double size_of(Complex<double> z) {
    return isnan(z) ? kNan<double> : std::fmax(std::fabs(z.re), std::fabs(z.im));
  }
  SPOOLGRAD_HOST_DEVICE static int64_t limited(int64_t x, int64_t limit) {
    return x > limit ? limit : x < -limit ? -limit : x;
  }
  SPOOLGRAD_HOST_DEVICE static T shifted(T x, int64_t shift) {
    if (shift == 0) return x;
    const auto bits = static_cast<int>(limited(shift, 4096));
    return for_each_part(x, [bits](double part) { return std::ldexp(part, bits); });
  }
};

/// The WideFloat that holds a real or complex element.
template <class T>
using WideOf = WideFloat<std::conditional_t<ComplexNumber<T>, Complex<double>, double>>;

template <class T>
SPOOLGRAD_HOST_DEVICE WideOf<T> widened(T x) {
  return WideOf<T>::of(static_cast<decltype(WideOf<T>::mantissa)>(x));
}

}  // namespace spoolgrad::kernels
