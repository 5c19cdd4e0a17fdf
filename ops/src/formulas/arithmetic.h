#pragma once

#include "ops/src/formulas/formula.h"

// Arithmetic on two or more inputs.

namespace spoolgrad::formulas {

struct Add {
  static constexpr auto name = "add";
  static constexpr auto accepts = kAnyKind;
  static constexpr auto saves_first = kNothing;
  static constexpr auto saves_second = kNothing;
  SPOOLGRAD_FORMULA forward(V a, V b) { return a + b; }
  SPOOLGRAD_FORMULA backward_first(V grad) { return grad; }
  SPOOLGRAD_FORMULA backward_second(V grad) { return grad; }
};

struct Sub {
  static constexpr auto name = "sub";
  static constexpr auto accepts = kNumbers;
  static constexpr auto saves_first = kNothing;
  static constexpr auto saves_second = kNothing;
  SPOOLGRAD_FORMULA forward(V a, V b) { return a - b; }
  SPOOLGRAD_FORMULA backward_first(V grad) { return grad; }
  SPOOLGRAD_FORMULA backward_second(V grad) { return -grad; }
};

struct AddScaled {
  static constexpr auto name = "add";
  static constexpr auto accepts = kAnyKind;
  static constexpr auto saves_first = kNothing;
  static constexpr auto saves_second = kThird;
  SPOOLGRAD_FORMULA forward(V a, V b, V alpha) { return fma(b, alpha, a); }
  SPOOLGRAD_FORMULA backward_first(V grad) { return grad; }
  SPOOLGRAD_FORMULA backward_second(V grad, V alpha) { return grad * conj(alpha); }
};

struct SubScaled {
  static constexpr auto name = "sub";
  static constexpr auto accepts = kNumbers;
  static constexpr auto saves_first = kNothing;
  static constexpr auto saves_second = kThird;
  SPOOLGRAD_FORMULA forward(V a, V b, V alpha) { return fma(b, -alpha, a); }
  SPOOLGRAD_FORMULA backward_first(V grad) { return grad; }
  SPOOLGRAD_FORMULA backward_second(V grad, V alpha) { return -grad * conj(alpha); }
};

struct Mul {
  static constexpr auto name = "mul";
  static constexpr auto accepts = kAnyKind;
  static constexpr auto saves_first = kSecond;
  static constexpr auto saves_second = kFirst;
  SPOOLGRAD_FORMULA forward(V a, V b) { return a * b; }
  SPOOLGRAD_FORMULA backward_first(V grad, V b) { return grad * conj(b); }
  SPOOLGRAD_FORMULA backward_second(V grad, V a) { return grad * conj(a); }
};

struct Div {
  static constexpr auto name = "div";
  static constexpr auto accepts = kFloating | kComplex;
  static constexpr auto saves_first = kSecond;
  static constexpr auto saves_second = kFirst | kSecond;
  SPOOLGRAD_FORMULA forward(V a, V b) { return a / b; }
  SPOOLGRAD_FORMULA backward_first(V grad, V b) { return grad / conj(b); }
  SPOOLGRAD_FORMULA backward_second(V grad, V a, V b) { return -grad * conj(a / b / b); }
};

struct Fmod {
  static constexpr auto name = "fmod";
  static constexpr auto accepts = kInteger | kFloating;
  static constexpr bool divides = true;  // so an integer divisor is checked for zeros first
  static constexpr bool compares = true;
  static constexpr auto saves_first = kNothing;
  static constexpr auto saves_second = kFirst | kSecond | kResult;
  SPOOLGRAD_FORMULA forward(V a, V b) { return fmod(a, b); }
  SPOOLGRAD_FORMULA backward_first(V grad) { return grad; }
  SPOOLGRAD_FORMULA backward_second(V grad, V a, V b, V y) { return -grad * round((a - y) / b); }
};

// Like Fmod, but moved by one divisor where that gives it the divisor's sign.
struct Remainder : Fmod {
  static constexpr auto name = "remainder";
  SPOOLGRAD_FORMULA forward(V a, V b) {
    const V rest = fmod(a, b);
    return where((rest != 0) & ((rest < 0) ^ (b < 0)), rest + b, rest);
  }
};

struct TruncDiv {
  static constexpr auto name = "div";
  static constexpr auto accepts = kInteger | kFloating;
  static constexpr bool divides = true;
  SPOOLGRAD_FORMULA forward(V a, V b) { return trunc(a / b); }
};

// floor(a / b) would round twice, and make 10 of 1 / 0.1 although 0.1 is a little over a tenth.
struct FloorDiv : TruncDiv {
  SPOOLGRAD_FORMULA forward(V a, V b) {
    const V rest = fmod(a, b);
    const V quotient = round((a - rest) / b) - truth<V>((rest != 0) & ((rest < 0) ^ (b < 0)));
    if constexpr (kHasIntegers<V>) {
      return quotient;
    } else {
      return where(b == 0, a / b, where(quotient == 0, copysign(quotient, a / b), quotient));
    }
  }
};

struct Lerp {
  static constexpr auto name = "lerp";
  static constexpr auto accepts = kFloating | kComplex;
  static constexpr auto saves_first = kThird;
  static constexpr auto saves_second = kThird;
  static constexpr auto saves_third = kFirst | kSecond;
  SPOOLGRAD_FORMULA forward(V a, V b, V weight) {
    if constexpr (kHasComplex<V>) {
      return a + weight * (b - a);
    } else {
      // Starting from the nearer end makes both ends exact.
      return where(abs(weight) < 0.5, fma(weight, b - a, a), fma(weight - 1, b - a, b));
    }
  }
  SPOOLGRAD_FORMULA backward_first(V grad, V weight) { return grad * conj(1 - weight); }
  SPOOLGRAD_FORMULA backward_second(V grad, V weight) { return grad * conj(weight); }
  SPOOLGRAD_FORMULA backward_third(V grad, V a, V b) { return grad * conj(b - a); }
};

struct Addcmul {
  static constexpr auto name = "addcmul";
  static constexpr auto accepts = kNumbers;
  static constexpr auto saves_first = kNothing;
  static constexpr auto saves_second = kThird | kFourth;
  static constexpr auto saves_third = kSecond | kFourth;
  SPOOLGRAD_FORMULA forward(V a, V b, V c, V value) { return a + value * b * c; }
  SPOOLGRAD_FORMULA backward_first(V grad) { return grad; }
  SPOOLGRAD_FORMULA backward_second(V grad, V c, V value) { return grad * conj(value * c); }
  SPOOLGRAD_FORMULA backward_third(V grad, V b, V value) { return grad * conj(value * b); }
};

struct Addcdiv {
  static constexpr auto name = "addcdiv";
  static constexpr auto accepts = kFloating | kComplex;
  static constexpr auto saves_first = kNothing;
  static constexpr auto saves_second = kThird | kFourth;
  static constexpr auto saves_third = kSecond | kThird | kFourth;
  SPOOLGRAD_FORMULA forward(V a, V b, V c, V value) { return a + value * b / c; }
  SPOOLGRAD_FORMULA backward_first(V grad) { return grad; }
  SPOOLGRAD_FORMULA backward_second(V grad, V c, V value) { return grad * conj(value / c); }
  SPOOLGRAD_FORMULA backward_third(V grad, V b, V c, V value) {
    return -grad * conj(value * b / c / c);
  }
};

}  // namespace spoolgrad::formulas
