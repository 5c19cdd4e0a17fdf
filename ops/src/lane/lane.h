#pragma once

#include <cmath>
#include <concepts>
#include <cstdint>
#include <type_traits>

#include "ops/src/lane/complex.h"
#include "ops/src/lane/constants.h"
#include "ops/src/lane/host_device.h"
#include "ops/src/lane/libm.h"

namespace spoolgrad::kernels {

// The built-in numbers, which a formula may mix with its own number type.
template <class T>
concept Literal = std::is_arithmetic_v<T>;

// The result of comparing two lanes. It is not a bool, on which ~ would not mean "not".
class LaneMask {
 public:
  SPOOLGRAD_HOST_DEVICE explicit LaneMask(bool value) : value_(value) {}
  SPOOLGRAD_HOST_DEVICE explicit operator bool() const { return value_; }

  SPOOLGRAD_HOST_DEVICE friend LaneMask operator~(LaneMask a) { return LaneMask(!a.value_); }
  SPOOLGRAD_HOST_DEVICE friend LaneMask operator&(LaneMask a, LaneMask b) {
    return LaneMask(a.value_ && b.value_);
  }
  SPOOLGRAD_HOST_DEVICE friend LaneMask operator|(LaneMask a, LaneMask b) {
    return LaneMask(a.value_ || b.value_);
  }
  SPOOLGRAD_HOST_DEVICE friend LaneMask operator^(LaneMask a, LaneMask b) {
    return LaneMask(a.value_ != b.value_);
  }
  SPOOLGRAD_HOST_DEVICE friend bool any(LaneMask a) { return a.value_; }
  SPOOLGRAD_HOST_DEVICE friend bool all(LaneMask a) { return a.value_; }

 private:
  bool value_;
};

// One number with the vocabulary of the elementwise formulas: what a CUDA thread computes on, and
// the definition that each lane of cpu::Vec follows. T is int32_t, int64_t, float, double or a
// Complex. Functions of several arguments are friends, so that a literal converts on either side.
template <class T>
class Lane {
 public:
  using Element = T;
  using Mask = LaneMask;

  Lane() = default;
  SPOOLGRAD_HOST_DEVICE Lane(T value) : value_(value) {}
  template <Literal S>
  SPOOLGRAD_HOST_DEVICE Lane(S value) : value_(static_cast<T>(value)) {}

  SPOOLGRAD_HOST_DEVICE T value() const { return value_; }

  SPOOLGRAD_HOST_DEVICE friend Lane operator-(Lane a) { return -a.wrapping(); }
  SPOOLGRAD_HOST_DEVICE friend Lane operator+(Lane a, Lane b) {
    return a.wrapping() + b.wrapping();
  }
  SPOOLGRAD_HOST_DEVICE friend Lane operator-(Lane a, Lane b) {
    return a.wrapping() - b.wrapping();
  }
  SPOOLGRAD_HOST_DEVICE friend Lane operator*(Lane a, Lane b) {
    return a.wrapping() * b.wrapping();
  }
  // Integer division truncates and never traps: x / 0 is 0, and MIN / -1 wraps.
  SPOOLGRAD_HOST_DEVICE friend Lane operator/(Lane a, Lane b) {
    if constexpr (std::integral<T>) {
      if (b.value_ == 0 || b.value_ == -1) return a * b;
    }
    return a.value_ / b.value_;
  }
  SPOOLGRAD_HOST_DEVICE friend Lane& operator+=(Lane& a, Lane b) { return a = a + b; }
  SPOOLGRAD_HOST_DEVICE friend Lane& operator-=(Lane& a, Lane b) { return a = a - b; }
  SPOOLGRAD_HOST_DEVICE friend Lane& operator*=(Lane& a, Lane b) { return a = a * b; }
  SPOOLGRAD_HOST_DEVICE friend Lane& operator/=(Lane& a, Lane b) { return a = a / b; }

  SPOOLGRAD_HOST_DEVICE friend Lane operator~(Lane a) { return ~a.value_; }
  SPOOLGRAD_HOST_DEVICE friend Lane operator&(Lane a, Lane b) { return a.value_ & b.value_; }
  SPOOLGRAD_HOST_DEVICE friend Lane operator|(Lane a, Lane b) { return a.value_ | b.value_; }
  SPOOLGRAD_HOST_DEVICE friend Lane operator^(Lane a, Lane b) { return a.value_ ^ b.value_; }

  SPOOLGRAD_HOST_DEVICE friend Mask operator==(Lane a, Lane b) {
    return Mask(a.value_ == b.value_);
  }
  SPOOLGRAD_HOST_DEVICE friend Mask operator!=(Lane a, Lane b) { return ~(a == b); }
  SPOOLGRAD_HOST_DEVICE friend Mask operator<(Lane a, Lane b) { return Mask(a.value_ < b.value_); }
  SPOOLGRAD_HOST_DEVICE friend Mask operator<=(Lane a, Lane b) {
    return Mask(a.value_ <= b.value_);
  }
  SPOOLGRAD_HOST_DEVICE friend Mask operator>(Lane a, Lane b) { return b < a; }
  SPOOLGRAD_HOST_DEVICE friend Mask operator>=(Lane a, Lane b) { return b <= a; }

  SPOOLGRAD_HOST_DEVICE friend Lane where(Mask mask, Lane a, Lane b) { return mask ? a : b; }

  // The larger and the smaller of two; NaN wins.
  SPOOLGRAD_HOST_DEVICE friend Lane maximum(Lane a, Lane b) {
    return where((a < b) | isnan(b), b, a);
  }
  SPOOLGRAD_HOST_DEVICE friend Lane minimum(Lane a, Lane b) {
    return where((b < a) | isnan(b), b, a);
  }

  // a * b + c, rounded once for real floats.
  SPOOLGRAD_HOST_DEVICE friend Lane fma(Lane a, Lane b, Lane c) {
    if constexpr (std::floating_point<T>) {
      return libm::fma(a.value_, b.value_, c.value_);
    } else {
      return a * b + c;
    }
  }

  // The exact remainder of the truncating division, with the sign of a. An integer modulo 0 is 0.
  SPOOLGRAD_HOST_DEVICE friend Lane fmod(Lane a, Lane b) {
    if constexpr (std::integral<T>) {
      return b.value_ == 0 || b.value_ == -1 ? 0 : a.value_ % b.value_;
    } else {
      return std::fmod(a.value_, b.value_);
    }
  }

  SPOOLGRAD_HOST_DEVICE friend Lane copysign(Lane magnitude, Lane sign) {
    return std::copysign(magnitude.value_, sign.value_);
  }

  // The complex number made of the real parts of two.
  SPOOLGRAD_HOST_DEVICE friend Lane make_complex(Lane re, Lane im) {
    return T(re.value_.re, im.value_.re);
  }

 private:
  // Signed overflow is undefined, so integers do their arithmetic unsigned.
  SPOOLGRAD_HOST_DEVICE auto wrapping() const {
    if constexpr (std::integral<T>) {
      return static_cast<std::make_unsigned_t<T>>(value_);
    } else {
      return value_;
    }
  }

  T value_;
};

template <class T>
SPOOLGRAD_HOST_DEVICE LaneMask isnan(Lane<T> x) {
  return ~(x == x);  // NOLINT(misc-redundant-expression): only NaN differs from itself.
}

template <class T>
SPOOLGRAD_HOST_DEVICE LaneMask isinf(Lane<T> x) {
  if constexpr (std::integral<T>) {
    return LaneMask(false);
  } else {
    using std::isinf;
    return LaneMask(isinf(x.value()));
  }
}

template <class T>
SPOOLGRAD_HOST_DEVICE LaneMask isfinite(Lane<T> x) {
  return ~(isnan(x) | isinf(x));
}

template <class T>
SPOOLGRAD_HOST_DEVICE Lane<T> conj(Lane<T> x) {
  if constexpr (ComplexNumber<T>) {
    return conj(x.value());
  } else {
    return x;
  }
}

template <class T>
SPOOLGRAD_HOST_DEVICE Lane<T> real(Lane<T> x) {
  if constexpr (ComplexNumber<T>) {
    return x.value().re;
  } else {
    return x;
  }
}

template <class T>
SPOOLGRAD_HOST_DEVICE Lane<T> imag([[maybe_unused]] Lane<T> x) {
  if constexpr (ComplexNumber<T>) {
    return x.value().im;
  } else {
    return 0;
  }
}

template <class T>
SPOOLGRAD_HOST_DEVICE Lane<T> abs(Lane<T> x) {
  if constexpr (std::integral<T>) {
    return where(x < 0, -x, x);
  } else {
    using std::abs;
    return abs(x.value());
  }
}

// The argument of a complex number; for a real one pi if it is negative, else 0. NaN stays NaN.
template <FloatingOrComplex T>
SPOOLGRAD_HOST_DEVICE Lane<T> angle(Lane<T> x) {
  if constexpr (ComplexNumber<T>) {
    return angle(x.value());
  } else {
    return where(x < 0, kPi<T>, where(isnan(x), x, 0));
  }
}

// x / |x|, and 0 at 0. A real NaN gives 0 too, as in PyTorch.
template <class T>
SPOOLGRAD_HOST_DEVICE Lane<T> sgn(Lane<T> x) {
  if constexpr (ComplexNumber<T>) {
    return sgn(x.value());
  } else {
    return where(x > 0, 1, where(x < 0, Lane<T>(-1), 0));
  }
}

template <FloatingOrComplex T>
SPOOLGRAD_HOST_DEVICE Lane<T> sqrt(Lane<T> x) {
  using std::sqrt;
  return sqrt(x.value());
}

template <Literal T>
SPOOLGRAD_HOST_DEVICE Lane<T> floor(Lane<T> x) {
  if constexpr (std::floating_point<T>) x = std::floor(x.value());
  return x;
}

template <Literal T>
SPOOLGRAD_HOST_DEVICE Lane<T> ceil(Lane<T> x) {
  if constexpr (std::floating_point<T>) x = std::ceil(x.value());
  return x;
}

// To the nearest integer; halves go to the even one.
template <Literal T>
SPOOLGRAD_HOST_DEVICE Lane<T> round(Lane<T> x) {
  if constexpr (std::floating_point<T>) x = std::rint(x.value());
  return x;
}

template <Literal T>
SPOOLGRAD_HOST_DEVICE Lane<T> trunc(Lane<T> x) {
  if constexpr (std::floating_point<T>) x = std::trunc(x.value());
  return x;
}

}  // namespace spoolgrad::kernels
