#pragma once

#include <numbers>

#include "ops/src/formulas/formula.h"
#include "ops/src/lane/math.h"

// Roots, exponentials, logarithms and trigonometry. x is the input, and y the result.

namespace spoolgrad::formulas {

struct Rsqrt : Formula<kFloating | kComplex> {
  static constexpr Op op{"rsqrt", "x", "y = 1 / √x", "∇x = −∇y · y³ / 2"};
  static constexpr auto saves = kResult;
  SPOOLGRAD_FORMULA forward(V x) { return 1 / sqrt(x); }
  SPOOLGRAD_FORMULA backward(V grad, V y) { return grad * conj(-0.5 * y * y * y); }
};

struct Sqrt : Formula<kFloating | kComplex> {
  static constexpr Op op{"sqrt", "x", "y = √x", "∇x = ∇y / (2y)"};
  static constexpr auto saves = kResult;
  SPOOLGRAD_FORMULA forward(V x) { return sqrt(x); }
  SPOOLGRAD_FORMULA backward(V grad, V y) { return grad / conj(2 * y); }
};

struct Reciprocal : Formula<kFloating | kComplex> {
  static constexpr Op op{"reciprocal", "x", "y = 1 / x", "∇x = −∇y · y²"};
  static constexpr auto saves = kResult;
  SPOOLGRAD_FORMULA forward(V x) { return 1 / x; }
  SPOOLGRAD_FORMULA backward(V grad, V y) { return -grad * conj(y * y); }
};

struct Exp : Formula<kFloating | kComplex> {
  static constexpr Op op{"exp", "x", "y = exp x", "∇x = ∇y · y"};
  static constexpr auto saves = kResult;
  SPOOLGRAD_FORMULA forward(V x) { return exp(x); }
  SPOOLGRAD_FORMULA backward(V grad, V y) { return grad * conj(y); }
};

struct Expm1 : Formula<kFloating | kComplex> {
  static constexpr Op op{"expm1", "x", "y = exp(x) − 1", "∇x = ∇y · (y + 1)"};
  static constexpr auto saves = kResult;
  SPOOLGRAD_FORMULA forward(V x) { return expm1(x); }
  SPOOLGRAD_FORMULA backward(V grad, V y) { return grad * conj(y + 1); }
};

struct Log : Formula<kFloating | kComplex> {
  static constexpr Op op{"log", "x", "y = log x", "∇x = ∇y / x"};
  static constexpr auto saves = kInput;
  SPOOLGRAD_FORMULA forward(V x) { return log(x); }
  SPOOLGRAD_FORMULA backward(V grad, V x) { return grad / conj(x); }
};

struct Log1p : Formula<kFloating | kComplex> {
  static constexpr Op op{"log1p", "x", "y = log(1 + x)", "∇x = ∇y / (1 + x)"};
  static constexpr auto saves = kInput;
  SPOOLGRAD_FORMULA forward(V x) { return log1p(x); }
  SPOOLGRAD_FORMULA backward(V grad, V x) { return grad / conj(x + 1); }
};

struct Log2 : Formula<kFloating | kComplex> {
  static constexpr Op op{"log2", "x", "y = log₂ x", "∇x = ∇y / (x · log 2)"};
  static constexpr auto saves = kInput;
  SPOOLGRAD_FORMULA forward(V x) { return log2(x); }
  SPOOLGRAD_FORMULA backward(V grad, V x) { return grad / conj(x * std::numbers::ln2); }
};

struct Log10 : Formula<kFloating | kComplex> {
  static constexpr Op op{"log10", "x", "y = log₁₀ x", "∇x = ∇y / (x · log 10)"};
  static constexpr auto saves = kInput;
  SPOOLGRAD_FORMULA forward(V x) { return log10(x); }
  SPOOLGRAD_FORMULA backward(V grad, V x) { return grad / conj(x * std::numbers::ln10); }
};

struct Sin : Formula<kFloating | kComplex> {
  static constexpr Op op{"sin", "x", "y = sin x", "∇x = ∇y · cos x"};
  static constexpr auto saves = kInput;
  SPOOLGRAD_FORMULA forward(V x) { return sin(x); }
  SPOOLGRAD_FORMULA backward(V grad, V x) { return grad * conj(cos(x)); }
};

struct Cos : Formula<kFloating | kComplex> {
  static constexpr Op op{"cos", "x", "y = cos x", "∇x = −∇y · sin x"};
  static constexpr auto saves = kInput;
  SPOOLGRAD_FORMULA forward(V x) { return cos(x); }
  SPOOLGRAD_FORMULA backward(V grad, V x) { return -grad * conj(sin(x)); }
};

struct Tan : Formula<kFloating | kComplex> {
  static constexpr Op op{"tan", "x", "y = tan x", "∇x = ∇y · (1 + y²)"};
  static constexpr auto saves = kResult;
  SPOOLGRAD_FORMULA forward(V x) { return tan(x); }
  SPOOLGRAD_FORMULA backward(V grad, V y) { return grad * conj(1 + y * y); }
};

struct Asin : Formula<kFloating | kComplex> {
  static constexpr Op op{"asin", "x", "y = asin x", "∇x = ∇y / √(1 − x²)"};
  static constexpr auto saves = kInput;
  SPOOLGRAD_FORMULA forward(V x) { return asin(x); }
  SPOOLGRAD_FORMULA backward(V grad, V x) { return grad / conj(sqrt(1 - x * x)); }
};

struct Acos : Formula<kFloating | kComplex> {
  static constexpr Op op{"acos", "x", "y = acos x", "∇x = −∇y / √(1 − x²)"};
  static constexpr auto saves = kInput;
  SPOOLGRAD_FORMULA forward(V x) { return acos(x); }
  SPOOLGRAD_FORMULA backward(V grad, V x) { return -grad / conj(sqrt(1 - x * x)); }
};

struct Atan : Formula<kFloating | kComplex> {
  static constexpr Op op{"atan", "x", "y = atan x", "∇x = ∇y / (1 + x²)"};
  static constexpr auto saves = kInput;
  SPOOLGRAD_FORMULA forward(V x) { return atan(x); }
  SPOOLGRAD_FORMULA backward(V grad, V x) { return grad / conj(1 + x * x); }
};

// These two have no vectorised form, so the kernels compute them one number at a time.
using std::cosh, std::sinh;
template <class T>
SPOOLGRAD_HOST_DEVICE kernels::Complex<T> sinh(kernels::Complex<T> z) {
  return over_i(sin(times_i(z)));
}
template <class T>
SPOOLGRAD_HOST_DEVICE kernels::Complex<T> cosh(kernels::Complex<T> z) {
  return cos(times_i(z));
}
SPOOLGRAD_LANEWISE(sinh)
SPOOLGRAD_LANEWISE(cosh)

struct Sinh : Formula<kFloating | kComplex> {
  static constexpr Op op{"sinh", "x", "y = sinh x", "∇x = ∇y · cosh x"};
  static constexpr auto saves = kInput;
  SPOOLGRAD_FORMULA forward(V x) { return sinh(x); }
  SPOOLGRAD_FORMULA backward(V grad, V x) { return grad * conj(cosh(x)); }
};

struct Cosh : Formula<kFloating | kComplex> {
  static constexpr Op op{"cosh", "x", "y = cosh x", "∇x = ∇y · sinh x"};
  static constexpr auto saves = kInput;
  SPOOLGRAD_FORMULA forward(V x) { return cosh(x); }
  SPOOLGRAD_FORMULA backward(V grad, V x) { return grad * conj(sinh(x)); }
};

struct Tanh : Formula<kFloating | kComplex> {
  static constexpr Op op{"tanh", "x", "y = tanh x", "∇x = ∇y · (1 − y²)"};
  static constexpr auto saves = kResult;
  SPOOLGRAD_FORMULA forward(V x) { return tanh(x); }
  SPOOLGRAD_FORMULA backward(V grad, V y) { return grad * conj(1 - y * y); }
};

struct Atanh : Formula<kFloating | kComplex> {
  static constexpr Op op{"atanh", "x", "y = atanh x", "∇x = ∇y / (1 − x²)"};
  static constexpr auto saves = kInput;
  SPOOLGRAD_FORMULA forward(V x) { return atanh(x); }
  SPOOLGRAD_FORMULA backward(V grad, V x) { return grad / conj(1 - x * x); }
};

struct Sigmoid : Formula<kFloating | kComplex> {
  static constexpr Op op{"sigmoid", "x", "y = 1 / (1 + exp(−x))", "∇x = ∇y · y · (1 − y)"};
  static constexpr auto saves = kResult;
  SPOOLGRAD_FORMULA forward(V x) { return sigmoid(x); }
  SPOOLGRAD_FORMULA backward(V grad, V y) { return grad * conj((1 - y) * y); }
};

struct Erf : Formula<kFloating> {
  static constexpr Op op{"erf", "x", "y = erf x", "∇x = ∇y · exp(−x²) · 2 / √π"};
  static constexpr auto saves = kInput;
  SPOOLGRAD_FORMULA forward(V x) { return erf(x); }
  SPOOLGRAD_FORMULA backward(V grad, V x) {
    return grad * (2 * std::numbers::inv_sqrtpi) * exp(-x * x);
  }
};

struct Pow : Formula<kAnyKind> {
  static constexpr Op op{"pow", "a b", "y = a ^ b",
                         "∇a = ∇y · b · a ^ (b − 1)\n∇b = ∇y · y · log a",
                         "∇a is 0 where b is 0, and ∇b is 0 where a is 0 and b is not negative."};
  static constexpr auto saves_first = kFirst | kSecond;
  static constexpr auto saves_second = kFirst | kSecond | kResult;
  SPOOLGRAD_FORMULA forward(V a, V b) { return pow(a, b); }
  SPOOLGRAD_FORMULA backward_first(V grad, V a, V b) {
    // a^0 is constant, also at a = 0. The inner where keeps NaN out of higher derivatives.
    return where(b == 0, 0, grad * conj(b * pow(a, where(b == 0, 0, b - 1))));
  }
  SPOOLGRAD_FORMULA backward_second(V grad, V a, V b, V y) {
    // 0^b is constant where b is real and not negative, so use log(1), which is 0.
    return grad * conj(y * log(where((a == 0) & (abs(b) == b), 1, a)));
  }
};

struct Atan2 : Formula<kFloating> {
  static constexpr Op op{"atan2", "a b", "y = atan2(a, b)",
                         "∇a = ∇y · b / (a² + b²)\n∇b = −∇y · a / (a² + b²)"};
  static constexpr auto saves = kFirst | kSecond;
  SPOOLGRAD_FORMULA forward(V a, V b) { return atan2(a, b); }
  SPOOLGRAD_FORMULA backward_first(V grad, V a, V b) { return grad * over_squared_length(b, a); }
  SPOOLGRAD_FORMULA backward_second(V grad, V a, V b) { return -grad * over_squared_length(a, b); }

  // x / (x^2 + y^2). Both are first scaled to near 1, so the squares neither overflow nor
  // underflow. It is 0 at the origin and at infinity.
  SPOOLGRAD_FORMULA over_squared_length(V x, V y) {
    const V larger = maximum(abs(x), abs(y));
    const auto is_flat = (larger == 0) | isinf(larger);
    const V unit = where(is_flat, 1, larger);
    const V u = where(is_flat, 0, x) / unit, v = where(is_flat, 1, y) / unit;
    return u / (u * u + v * v) / unit;
  }
};

}  // namespace spoolgrad::formulas
