#pragma once

#include <numbers>

#include "ops/src/formulas/formula.h"

// Roots, exponentials, logarithms and trigonometry. x is the input, and y the result.

namespace spoolgrad::formulas {

struct Rsqrt {
  static constexpr auto name = "rsqrt";
  static constexpr auto accepts = kFloating | kComplex;
  static constexpr auto saves = kResult;
  SPOOLGRAD_FORMULA forward(V x) { return 1 / sqrt(x); }
  SPOOLGRAD_FORMULA backward(V grad, V y) { return grad * conj(-0.5 * y * y * y); }
};

struct Sqrt {
  static constexpr auto name = "sqrt";
  static constexpr auto accepts = kFloating | kComplex;
  static constexpr auto saves = kResult;
  SPOOLGRAD_FORMULA forward(V x) { return sqrt(x); }
  SPOOLGRAD_FORMULA backward(V grad, V y) { return grad / conj(2 * y); }
};

struct Reciprocal {
  static constexpr auto name = "reciprocal";
  static constexpr auto accepts = kFloating | kComplex;
  static constexpr auto saves = kResult;
  SPOOLGRAD_FORMULA forward(V x) { return 1 / x; }
  SPOOLGRAD_FORMULA backward(V grad, V y) { return -grad * conj(y * y); }
};

struct Exp {
  static constexpr auto name = "exp";
  static constexpr auto accepts = kFloating | kComplex;
  static constexpr auto saves = kResult;
  SPOOLGRAD_FORMULA forward(V x) { return exp(x); }
  SPOOLGRAD_FORMULA backward(V grad, V y) { return grad * conj(y); }
};

struct Expm1 {
  static constexpr auto name = "expm1";
  static constexpr auto accepts = kFloating | kComplex;
  static constexpr auto saves = kResult;
  SPOOLGRAD_FORMULA forward(V x) { return expm1(x); }
  SPOOLGRAD_FORMULA backward(V grad, V y) { return grad * conj(y + 1); }
};

struct Log {
  static constexpr auto name = "log";
  static constexpr auto accepts = kFloating | kComplex;
  static constexpr auto saves = kInput;
  SPOOLGRAD_FORMULA forward(V x) { return log(x); }
  SPOOLGRAD_FORMULA backward(V grad, V x) { return grad / conj(x); }
};

struct Log1p {
  static constexpr auto name = "log1p";
  static constexpr auto accepts = kFloating | kComplex;
  static constexpr auto saves = kInput;
  SPOOLGRAD_FORMULA forward(V x) { return log1p(x); }
  SPOOLGRAD_FORMULA backward(V grad, V x) { return grad / conj(x + 1); }
};

struct Log2 {
  static constexpr auto name = "log2";
  static constexpr auto accepts = kFloating | kComplex;
  static constexpr auto saves = kInput;
  SPOOLGRAD_FORMULA forward(V x) { return log2(x); }
  SPOOLGRAD_FORMULA backward(V grad, V x) { return grad / conj(x * std::numbers::ln2); }
};

struct Log10 {
  static constexpr auto name = "log10";
  static constexpr auto accepts = kFloating | kComplex;
  static constexpr auto saves = kInput;
  SPOOLGRAD_FORMULA forward(V x) { return log10(x); }
  SPOOLGRAD_FORMULA backward(V grad, V x) { return grad / conj(x * std::numbers::ln10); }
};

struct Sin {
  static constexpr auto name = "sin";
  static constexpr auto accepts = kFloating | kComplex;
  static constexpr auto saves = kInput;
  SPOOLGRAD_FORMULA forward(V x) { return sin(x); }
  SPOOLGRAD_FORMULA backward(V grad, V x) { return grad * conj(cos(x)); }
};

struct Cos {
  static constexpr auto name = "cos";
  static constexpr auto accepts = kFloating | kComplex;
  static constexpr auto saves = kInput;
  SPOOLGRAD_FORMULA forward(V x) { return cos(x); }
  SPOOLGRAD_FORMULA backward(V grad, V x) { return -grad * conj(sin(x)); }
};

struct Tan {
  static constexpr auto name = "tan";
  static constexpr auto accepts = kFloating | kComplex;
  static constexpr auto saves = kResult;
  SPOOLGRAD_FORMULA forward(V x) { return tan(x); }
  SPOOLGRAD_FORMULA backward(V grad, V y) { return grad * conj(1 + y * y); }
};

struct Asin {
  static constexpr auto name = "asin";
  static constexpr auto accepts = kFloating | kComplex;
  static constexpr auto saves = kInput;
  SPOOLGRAD_FORMULA forward(V x) { return asin(x); }
  SPOOLGRAD_FORMULA backward(V grad, V x) { return grad / conj(sqrt(1 - x * x)); }
};

struct Acos {
  static constexpr auto name = "acos";
  static constexpr auto accepts = kFloating | kComplex;
  static constexpr auto saves = kInput;
  SPOOLGRAD_FORMULA forward(V x) { return acos(x); }
  SPOOLGRAD_FORMULA backward(V grad, V x) { return -grad / conj(sqrt(1 - x * x)); }
};

struct Atan {
  static constexpr auto name = "atan";
  static constexpr auto accepts = kFloating | kComplex;
  static constexpr auto saves = kInput;
  SPOOLGRAD_FORMULA forward(V x) { return atan(x); }
  SPOOLGRAD_FORMULA backward(V grad, V x) { return grad / conj(1 + x * x); }
};

struct Tanh {
  static constexpr auto name = "tanh";
  static constexpr auto accepts = kFloating | kComplex;
  static constexpr auto saves = kResult;
  SPOOLGRAD_FORMULA forward(V x) { return tanh(x); }
  SPOOLGRAD_FORMULA backward(V grad, V y) { return grad * conj(1 - y * y); }
};

struct Atanh {
  static constexpr auto name = "atanh";
  static constexpr auto accepts = kFloating | kComplex;
  static constexpr auto saves = kInput;
  SPOOLGRAD_FORMULA forward(V x) { return atanh(x); }
  SPOOLGRAD_FORMULA backward(V grad, V x) { return grad / conj(1 - x * x); }
};

struct Sigmoid {
  static constexpr auto name = "sigmoid";
  static constexpr auto accepts = kFloating | kComplex;
  static constexpr auto saves = kResult;
  SPOOLGRAD_FORMULA forward(V x) { return sigmoid(x); }
  SPOOLGRAD_FORMULA backward(V grad, V y) { return grad * conj((1 - y) * y); }
};

struct Erf {
  static constexpr auto name = "erf";
  static constexpr auto accepts = kFloating;
  static constexpr auto saves = kInput;
  SPOOLGRAD_FORMULA forward(V x) { return erf(x); }
  SPOOLGRAD_FORMULA backward(V grad, V x) {
    return grad * (2 * std::numbers::inv_sqrtpi) * exp(-x * x);
  }
};

struct Pow {
  static constexpr auto name = "pow";
  static constexpr auto accepts = kAnyKind;
  static constexpr auto saves_first = kFirst | kSecond;
  static constexpr auto saves_second = kFirst | kSecond | kResult;
  SPOOLGRAD_FORMULA forward(V a, V b) { return pow(a, b); }
  SPOOLGRAD_FORMULA backward_first(V grad, V a, V b) {
    // a^0 is constant, also at a = 0. The inner where keeps NaN out of higher derivatives.
    return where(b == 0, 0, grad * conj(b * pow(a, where(b == 0, 0, b - 1))));
  }
  SPOOLGRAD_FORMULA backward_second(V grad, V a, V b, V y) {
    // 0^b is constant where b is real and not negative, and log(1) says so.
    return grad * conj(y * log(where((a == 0) & (abs(b) == b), 1, a)));
  }
};

struct Atan2 {
  static constexpr auto name = "atan2";
  static constexpr auto accepts = kFloating;
  static constexpr auto saves_first = kFirst | kSecond;
  static constexpr auto saves_second = kFirst | kSecond;
  SPOOLGRAD_FORMULA forward(V a, V b) { return atan2(a, b); }
  SPOOLGRAD_FORMULA backward_first(V grad, V a, V b) { return grad * over_squared_length(b, a); }
  SPOOLGRAD_FORMULA backward_second(V grad, V a, V b) { return -grad * over_squared_length(a, b); }

  // x / (x^2 + y^2), on numbers near 1, whose squares neither overflow nor underflow. It is taken
  // as 0 at the origin, and tends to 0 at infinity.
  SPOOLGRAD_FORMULA over_squared_length(V x, V y) {
    const V larger = maximum(abs(x), abs(y));
    const auto is_flat = (larger == 0) | isinf(larger);
    const V unit = where(is_flat, 1, larger);
    const V u = where(is_flat, 0, x) / unit, v = where(is_flat, 1, y) / unit;
    return u / (u * u + v * v) / unit;
  }
};

}  // namespace spoolgrad::formulas
