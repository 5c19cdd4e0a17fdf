#include "nn/src/extra/onnx/arithmetic.h"

#include <cmath>
#include <numbers>

namespace spoolgrad::detail::onnx {
namespace {

bool is_number(const Value& value, double number) {
  return value.number && value.number->equal(number);
}

/// Both in one dtype. ONNX has no arithmetic on bools.
Values in_one_dtype(const Value& a, const Value& b) {
  Graph& graph = *(a.graph ? a : b).graph;
  ScalarType dtype = !a.graph ? b.dtype : !b.graph ? a.dtype : promoteTypes(a.dtype, b.dtype);
  if (dtype == kBool) dtype = kInt64;
  return {graph.cast(a, dtype), graph.cast(b, dtype)};
}

Value comparison(const char* type, const Value& a, const Value& b) {
  return node(type, in_one_dtype(a, b), {}, kBool);
}

Value logic(const std::string& type, const Value& a, const Value& b) {
  const Value left = a.graph->uncast(a), right = b.graph->uncast(b);
  if (left.dtype == kBool && right.dtype == kBool) return node(type, {left, right});
  return node("Bitwise" + type, in_one_dtype(a, b));
}

Value if_floating(const char* type, const Value& x) {
  return isFloatingType(x.dtype) ? node(type, {x}) : x;
}

/// Also true of -0.
Value has_sign_bit(const Value& x) { return (x < 0) | (1 / x < 0); }

/// Below this, a series is exact, and adding 1 would lose digits.
double tiny_for(const Value& x) { return x.dtype == kFloat64 ? 1e-5 : 1e-3; }

}  // namespace

Value operator+(const Value& a, const Value& b) {
  const Values both = in_one_dtype(a, b);
  return is_number(b, 0) ? both[0] : is_number(a, 0) ? both[1] : node("Add", both);
}
Value operator-(const Value& a, const Value& b) {
  const Values both = in_one_dtype(a, b);
  return is_number(b, 0) ? both[0] : node("Sub", both);
}
Value operator*(const Value& a, const Value& b) {
  const Values both = in_one_dtype(a, b);
  return is_number(b, 1) ? both[0] : is_number(a, 1) ? both[1] : node("Mul", both);
}
Value operator/(const Value& a, const Value& b) {
  const Values both = in_one_dtype(a, b);
  return is_number(b, 1) ? both[0] : node("Div", both);
}
Value operator%(const Value& a, const Value& b) { return node("Mod", in_one_dtype(a, b)); }

Value operator==(const Value& a, const Value& b) {
  return is_number(b, 0) && a.graph->uncast(a).dtype == kBool ? ~a.to(kBool)
                                                              : comparison("Equal", a, b);
}
Value operator!=(const Value& a, const Value& b) {
  return is_number(b, 0) ? a.to(kBool) : ~comparison("Equal", a, b);
}
Value operator<(const Value& a, const Value& b) { return comparison("Less", a, b); }
Value operator<=(const Value& a, const Value& b) { return comparison("LessOrEqual", a, b); }
Value operator>(const Value& a, const Value& b) { return comparison("Greater", a, b); }
Value operator>=(const Value& a, const Value& b) { return comparison("GreaterOrEqual", a, b); }
Value operator&(const Value& a, const Value& b) { return logic("And", a, b); }
Value operator|(const Value& a, const Value& b) { return logic("Or", a, b); }
Value operator^(const Value& a, const Value& b) { return logic("Xor", a, b); }
Value operator-(const Value& x) { return node("Neg", {x}); }
Value operator~(const Value& x) { return node(x.dtype == kBool ? "Not" : "BitwiseNot", {x}); }

Value where(const Value& condition, const Value& a, const Value& b) {
  if (!a.graph && !b.graph && is_number(a, 1) && is_number(b, 0)) return condition;
  const Values both = in_one_dtype(a, b);
  return node("Where", {condition, both[0], both[1]}, {}, both[0].dtype);
}
Value maximum(const Value& a, const Value& b) { return node("Max", in_one_dtype(a, b)); }
Value minimum(const Value& a, const Value& b) { return node("Min", in_one_dtype(a, b)); }
Value pow(const Value& a, const Value& b) {
  return is_number(b, 1) ? a : node("Pow", in_one_dtype(a, b));
}
Value fmod(const Value& a, const Value& b) {
  if (!isFloatingType(a.dtype)) return a - a / b * b;
  return node("Mod", in_one_dtype(a, b), {{"fmod", int64_t{1}}});
}
Value copysign(const Value& a, const Value& b) { return where(has_sign_bit(b), -abs(a), abs(a)); }
Value atan2(const Value& a, const Value& b) {
  const Value slope = where(a == 0, 0, where(abs(a) == abs(b), 1, abs(a / b)));
  return copysign(where(has_sign_bit(b), std::numbers::pi - atan(slope), atan(slope)), a);
}

Value floor(const Value& x) { return if_floating("Floor", x); }
Value ceil(const Value& x) { return if_floating("Ceil", x); }
Value round(const Value& x) { return if_floating("Round", x); }
Value trunc(const Value& x) {
  return isFloatingType(x.dtype) ? where(x < 0, ceil(x), floor(x)) : x;
}
Value expm1(const Value& x) { return where(abs(x) < tiny_for(x), x + x * x / 2, exp(x) - 1); }
Value log1p(const Value& x) { return where(abs(x) < tiny_for(x), x - x * x / 2, log(x + 1)); }
Value log2(const Value& x) { return log(x) / std::numbers::ln2; }
Value log10(const Value& x) { return log(x) / std::numbers::ln10; }
Value angle(const Value& x) { return where(isnan(x), x, (x < 0).to(x.dtype) * std::numbers::pi); }
Value isnan(const Value& x) {
  return isFloatingType(x.dtype) ? node("IsNaN", {x}, {}, kBool) : x < x;
}
Value isinf(const Value& x) {
  return isFloatingType(x.dtype) ? node("IsInf", {x}, {}, kBool) : x < x;
}
Value isfinite(const Value& x) { return ~(isnan(x) | isinf(x)); }

}  // namespace spoolgrad::detail::onnx
