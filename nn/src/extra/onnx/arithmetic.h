#pragma once

#include "nn/src/extra/onnx/graph.h"

// Arithmetic that adds nodes instead of computing. It is all that the elementwise formulas use, so
// each of them exports itself. A comparison gives bools.

namespace spoolgrad::detail::onnx {

Value operator+(const Value& a, const Value& b);
Value operator-(const Value& a, const Value& b);
Value operator*(const Value& a, const Value& b);
/// Integers are rounded towards zero.
Value operator/(const Value& a, const Value& b);
/// Of integers, with the sign of `b`.
Value operator%(const Value& a, const Value& b);
Value operator==(const Value& a, const Value& b);
Value operator!=(const Value& a, const Value& b);
Value operator<(const Value& a, const Value& b);
Value operator<=(const Value& a, const Value& b);
Value operator>(const Value& a, const Value& b);
Value operator>=(const Value& a, const Value& b);
Value operator&(const Value& a, const Value& b);
Value operator|(const Value& a, const Value& b);
Value operator^(const Value& a, const Value& b);
Value operator-(const Value& x);
Value operator~(const Value& x);

Value where(const Value& condition, const Value& a, const Value& b);
Value maximum(const Value& a, const Value& b);
Value minimum(const Value& a, const Value& b);
Value pow(const Value& a, const Value& b);
Value fmod(const Value& a, const Value& b);
Value atan2(const Value& a, const Value& b);
Value copysign(const Value& a, const Value& b);
inline Value fma(const Value& a, const Value& b, const Value& c) { return a * b + c; }

inline Value abs(const Value& x) { return node("Abs", {x}); }
inline Value sgn(const Value& x) { return node("Sign", {x}); }
inline Value sqrt(const Value& x) { return node("Sqrt", {x}); }
inline Value exp(const Value& x) { return node("Exp", {x}); }
inline Value log(const Value& x) { return node("Log", {x}); }
inline Value sin(const Value& x) { return node("Sin", {x}); }
inline Value cos(const Value& x) { return node("Cos", {x}); }
inline Value tan(const Value& x) { return node("Tan", {x}); }
inline Value asin(const Value& x) { return node("Asin", {x}); }
inline Value acos(const Value& x) { return node("Acos", {x}); }
inline Value atan(const Value& x) { return node("Atan", {x}); }
inline Value sinh(const Value& x) { return node("Sinh", {x}); }
inline Value cosh(const Value& x) { return node("Cosh", {x}); }
inline Value tanh(const Value& x) { return node("Tanh", {x}); }
inline Value atanh(const Value& x) { return node("Atanh", {x}); }
inline Value erf(const Value& x) { return node("Erf", {x}); }
inline Value sigmoid(const Value& x) { return node("Sigmoid", {x}); }
inline Value conj(const Value& x) { return x; }
Value floor(const Value& x);
Value ceil(const Value& x);
Value round(const Value& x);
Value trunc(const Value& x);
Value expm1(const Value& x);
Value log1p(const Value& x);
Value log2(const Value& x);
Value log10(const Value& x);
Value angle(const Value& x);
Value isnan(const Value& x);
Value isinf(const Value& x);
Value isfinite(const Value& x);

}  // namespace spoolgrad::detail::onnx
