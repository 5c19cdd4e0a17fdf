#pragma once

#include <spoolgrad/core/tensor.h>

// The rarer elementwise functions. Two arguments are broadcast, and a function that needs floating
// numbers converts integers to the default dtype. f_(x) overwrites x.

namespace spoolgrad {

/// The inverse hyperbolic sine and cosine.
Tensor asinh(const Tensor& self);
Tensor& asinh_(Tensor& self);
Tensor acosh(const Tensor& self);
Tensor& acosh_(Tensor& self);

/// Other names of asin, acos, atan, asinh, acosh and atanh.
Tensor arcsin(const Tensor& self);
Tensor& arcsin_(Tensor& self);
Tensor arccos(const Tensor& self);
Tensor& arccos_(Tensor& self);
Tensor arctan(const Tensor& self);
Tensor& arctan_(Tensor& self);
Tensor arcsinh(const Tensor& self);
Tensor& arcsinh_(Tensor& self);
Tensor arccosh(const Tensor& self);
Tensor& arccosh_(Tensor& self);
Tensor arctanh(const Tensor& self);
Tensor& arctanh_(Tensor& self);

/// 2 to the power x.
Tensor exp2(const Tensor& self);
Tensor& exp2_(Tensor& self);

/// sin(pi x) / (pi x), and 1 at 0.
Tensor sinc(const Tensor& self);
Tensor& sinc_(Tensor& self);

/// x - trunc(x), which has the sign of x.
Tensor frac(const Tensor& self);
Tensor& frac_(Tensor& self);

/// Degrees as radians, and the reverse.
Tensor deg2rad(const Tensor& self);
Tensor& deg2rad_(Tensor& self);
Tensor rad2deg(const Tensor& self);
Tensor& rad2deg_(Tensor& self);

/// Another name of atan2.
Tensor arctan2(const Tensor& self, const Tensor& other);

/// sqrt(self^2 + other^2), with no overflow or underflow on the way.
Tensor hypot(const Tensor& self, const Tensor& other);

/// The complex numbers abs * exp(i angle), from two tensors of float32 or of float64.
Tensor polar(const Tensor& abs, const Tensor& angle);

/// self * 2^other.
Tensor ldexp(const Tensor& self, const Tensor& other);
Tensor& ldexp_(Tensor& self, const Tensor& other);

/// pow in float64, or in complex128.
Tensor float_power(const Tensor& self, const Tensor& exponent);
Tensor float_power(const Tensor& self, const Scalar& exponent);
Tensor float_power(const Scalar& self, const Tensor& exponent);

/// The magnitude of `self` with the sign of `other`, even that of a zero.
Tensor copysign(const Tensor& self, const Tensor& other);
Tensor copysign(const Tensor& self, const Scalar& other);

/// Which elements have a minus sign, as -0.0 has.
Tensor signbit(const Tensor& self);

/// 1 above zero, `values` at zero, and otherwise 0.
Tensor heaviside(const Tensor& self, const Tensor& values);

/// Like maximum and minimum, but a number wins over NaN.
Tensor fmax(const Tensor& self, const Tensor& other);
Tensor fmin(const Tensor& self, const Tensor& other);

/// Which elements are +inf, which are -inf, and which have an imaginary part of 0.
Tensor isposinf(const Tensor& self);
Tensor isneginf(const Tensor& self);
Tensor isreal(const Tensor& self);

}  // namespace spoolgrad
