#pragma once

#include "ops/src/formulas/formula.h"

// Signs, rounding and other plain functions of one input. x is the input, and y the result.

namespace spoolgrad::formulas {

struct Neg {
  static constexpr auto name = "neg";
  static constexpr auto accepts = kNumbers;
  static constexpr auto saves = kNothing;
  SPOOLGRAD_FORMULA forward(V x) { return -x; }
  SPOOLGRAD_FORMULA backward(V grad) { return -grad; }
};

struct Conj {
  static constexpr auto name = "conj";
  static constexpr auto accepts = kComplex;
  static constexpr auto saves = kNothing;
  SPOOLGRAD_FORMULA forward(V x) { return conj(x); }
  SPOOLGRAD_FORMULA backward(V grad) { return conj(grad); }
};

struct Square {
  static constexpr auto name = "square";
  static constexpr auto accepts = kNumbers;
  static constexpr auto saves = kInput;
  SPOOLGRAD_FORMULA forward(V x) { return x * x; }
  SPOOLGRAD_FORMULA backward(V grad, V x) { return grad * conj(2 * x); }
};

struct Cube {
  static constexpr auto name = "pow";
  static constexpr auto accepts = kNumbers;
  static constexpr auto saves = kInput;
  SPOOLGRAD_FORMULA forward(V x) { return x * x * x; }
  SPOOLGRAD_FORMULA backward(V grad, V x) { return grad * conj(3 * x * x); }
};

struct Abs {
  static constexpr auto name = "abs";
  static constexpr auto accepts = kNumbers;
  static constexpr auto gives = kRealResult;
  static constexpr auto saves = kInput;
  SPOOLGRAD_FORMULA forward(V x) { return abs(x); }
  SPOOLGRAD_FORMULA backward(V grad, V x) { return grad * sgn(x); }
};

struct Sign {
  static constexpr auto name = "sign";
  static constexpr auto accepts = kReals;
  SPOOLGRAD_FORMULA forward(V x) { return sgn(x); }
};

// For a complex number, only the part of the gradient that turns it counts. For a real one, none.
struct Sgn {
  static constexpr auto name = "sgn";
  static constexpr auto accepts = kAnyKind;
  static constexpr auto saves = kInput | kResult;
  SPOOLGRAD_FORMULA forward(V x) { return sgn(x); }
  SPOOLGRAD_FORMULA backward(V grad, V x, V y) {
    return where(x == 0, 0, (grad - y * y * conj(grad)) / (2 * abs(where(x == 0, 1, x))));
  }
};

struct RealAngle {
  static constexpr auto name = "angle";
  static constexpr auto accepts = kFloating;
  SPOOLGRAD_FORMULA forward(V x) { return angle(x); }
};

struct Relu {
  static constexpr auto name = "relu";
  static constexpr auto accepts = kInteger | kFloating;
  static constexpr auto saves = kResult;
  SPOOLGRAD_FORMULA forward(V x) { return maximum(x, 0); }
  // 0 * y keeps y on the tape, so that a second derivative finds zeros and not nothing.
  SPOOLGRAD_FORMULA backward(V grad, V y) { return where(y <= 0, 0 * y, grad); }
};

struct Floor {
  static constexpr auto name = "floor";
  static constexpr auto accepts = kInteger | kFloating;
  SPOOLGRAD_FORMULA forward(V x) { return floor(x); }
};

struct Ceil {
  static constexpr auto name = "ceil";
  static constexpr auto accepts = kInteger | kFloating;
  SPOOLGRAD_FORMULA forward(V x) { return ceil(x); }
};

struct Round {
  static constexpr auto name = "round";
  static constexpr auto accepts = kInteger | kFloating;
  SPOOLGRAD_FORMULA forward(V x) { return round(x); }
};

struct Trunc {
  static constexpr auto name = "trunc";
  static constexpr auto accepts = kInteger | kFloating;
  SPOOLGRAD_FORMULA forward(V x) { return trunc(x); }
};

// Rounds to a multiple of down / up. One of the two is 1, and the other an exact power of ten.
struct RoundScaled {
  static constexpr auto name = "round";
  static constexpr auto accepts = kFloating;
  SPOOLGRAD_FORMULA forward(V x, V up, V down) { return round(x * up / down) * down / up; }
};

struct NanToNum {
  static constexpr auto name = "nan_to_num";
  static constexpr auto accepts = kReals;
  static constexpr auto saves_first = kFirst;
  SPOOLGRAD_FORMULA forward(V x, V nan, V high, V low) {
    return where(isnan(x), nan, where(isinf(x), where(x > 0, high, low), x));
  }
  SPOOLGRAD_FORMULA backward_first(V grad, V x) { return where(isfinite(x), grad, 0); }
};

}  // namespace spoolgrad::formulas
