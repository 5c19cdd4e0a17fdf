#pragma once

#include "ops/src/formulas/formula.h"

// Signs, rounding and other plain functions of one input. x is the input, and y the result.

namespace spoolgrad::formulas {

struct Neg : Formula<kNumbers> {
  static constexpr Op op{"neg", "x", "y = −x", "∇x = −∇y"};
  SPOOLGRAD_FORMULA forward(V x) { return -x; }
  SPOOLGRAD_FORMULA backward(V grad) { return -grad; }
};

struct Conj : Formula<kComplex> {
  static constexpr Op op{"conj", "x", "y = conj x", "∇x = conj ∇y"};
  SPOOLGRAD_FORMULA forward(V x) { return conj(x); }
  SPOOLGRAD_FORMULA backward(V grad) { return conj(grad); }
};

struct Square : Formula<kNumbers> {
  static constexpr Op op{"square", "x", "y = x²", "∇x = ∇y · 2x"};
  static constexpr auto saves = kInput;
  SPOOLGRAD_FORMULA forward(V x) { return x * x; }
  SPOOLGRAD_FORMULA backward(V grad, V x) { return grad * conj(2 * x); }
};

struct Cube : Formula<kNumbers> {
  static constexpr Op op{"pow", "x", "y = x³", "∇x = ∇y · 3x²"};
  static constexpr auto saves = kInput;
  SPOOLGRAD_FORMULA forward(V x) { return x * x * x; }
  SPOOLGRAD_FORMULA backward(V grad, V x) { return grad * conj(3 * x * x); }
};

struct Abs : Formula<kNumbers> {
  static constexpr Op op{"abs", "x", "y = |x|", "∇x = ∇y · sgn x"};
  static constexpr auto gives = kRealResult;
  static constexpr auto saves = kInput;
  SPOOLGRAD_FORMULA forward(V x) { return abs(x); }
  SPOOLGRAD_FORMULA backward(V grad, V x) { return grad * sgn(x); }
};

struct Sign : Formula<kReals> {
  static constexpr Op op{"sign", "x", "y = sgn x", "∇x = 0", kStaircase};
  SPOOLGRAD_FORMULA forward(V x) { return sgn(x); }
};

// Only the part of the gradient that rotates x counts: its magnitude does not affect y.
struct Sgn : Formula<kAnyKind> {
  static constexpr Op op{"sgn", "x", "y = x / |x|", "∇x = (∇y − y² · conj ∇y) / (2|x|)",
                         "Both are 0 at 0. For a real x, ∇x is always 0."};
  static constexpr auto saves = kInput | kResult;
  SPOOLGRAD_FORMULA forward(V x) { return sgn(x); }
  SPOOLGRAD_FORMULA backward(V grad, V x, V y) {
    return where(x == 0, 0, (grad - y * y * conj(grad)) / (2 * abs(where(x == 0, 1, x))));
  }
};

struct RealAngle : Formula<kFloating> {
  static constexpr Op op{"angle", "x", "y = π where x < 0, else 0", "∇x = 0", kStaircase};
  SPOOLGRAD_FORMULA forward(V x) { return angle(x); }
};

struct Relu : Formula<kInteger | kFloating> {
  static constexpr Op op{"relu", "x", "y = max(x, 0)", "∇x = ∇y where x > 0, else 0"};
  static constexpr auto saves = kResult;
  SPOOLGRAD_FORMULA forward(V x) { return maximum(x, 0); }
  // 0 * y keeps y on the tape, so the second derivative is 0 and not undefined.
  SPOOLGRAD_FORMULA backward(V grad, V y) { return where(y <= 0, 0 * y, grad); }
};

struct Floor : Formula<kInteger | kFloating> {
  static constexpr Op op{"floor", "x", "y = floor(x)", "∇x = 0", kStaircase};
  SPOOLGRAD_FORMULA forward(V x) { return floor(x); }
};

struct Ceil : Formula<kInteger | kFloating> {
  static constexpr Op op{"ceil", "x", "y = ceil(x)", "∇x = 0", kStaircase};
  SPOOLGRAD_FORMULA forward(V x) { return ceil(x); }
};

struct Round : Formula<kInteger | kFloating> {
  static constexpr Op op{"round", "x", "y = round(x)", "∇x = 0", kStaircase};
  SPOOLGRAD_FORMULA forward(V x) { return round(x); }
};

struct Trunc : Formula<kInteger | kFloating> {
  static constexpr Op op{"trunc", "x", "y = trunc(x)", "∇x = 0", kStaircase};
  SPOOLGRAD_FORMULA forward(V x) { return trunc(x); }
};

// Rounds to a multiple of down / up. One of the two is 1, and the other an exact power of ten.
struct RoundScaled : Formula<kFloating> {
  static constexpr Op op{"round", "x up down", "y = round(x · up / down) · down / up", "∇x = 0",
                         kStaircase};
  SPOOLGRAD_FORMULA forward(V x, V up, V down) { return round(x * up / down) * down / up; }
};

struct NanToNum : Formula<kReals> {
  static constexpr Op op{"nan_to_num", "x nan high low",
                         "y = high where x = ∞, low where x = −∞, nan where isnan x, else x",
                         "∇x = ∇y where |x| < ∞, else 0"};
  static constexpr auto saves = kFirst;
  SPOOLGRAD_FORMULA forward(V x, V nan, V high, V low) {
    return where(isnan(x), nan, where(isinf(x), where(x > 0, high, low), x));
  }
  SPOOLGRAD_FORMULA backward_first(V grad, V x) { return where(isfinite(x), grad, 0); }
};

}  // namespace spoolgrad::formulas
