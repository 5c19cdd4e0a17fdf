#pragma once

#include "ops/src/formulas/formula.h"

// Arithmetic on two or more inputs.

namespace spoolgrad::formulas {

struct Add : Formula<kAnyKind> {
  static constexpr Op op{"add", "a b", "y = a + b", "∇a = ∇y\n∇b = ∇y"};
  SPOOLGRAD_FORMULA forward(V a, V b) { return a + b; }
  SPOOLGRAD_FORMULA backward_first(V grad) { return grad; }
  SPOOLGRAD_FORMULA backward_second(V grad) { return grad; }
};

struct Sub : Formula<kNumbers> {
  static constexpr Op op{"sub", "a b", "y = a − b", "∇a = ∇y\n∇b = −∇y"};
  SPOOLGRAD_FORMULA forward(V a, V b) { return a - b; }
  SPOOLGRAD_FORMULA backward_first(V grad) { return grad; }
  SPOOLGRAD_FORMULA backward_second(V grad) { return -grad; }
};

struct AddScaled : Formula<kAnyKind> {
  static constexpr Op op{"add", "a b α", "y = a + α · b", "∇a = ∇y\n∇b = α · ∇y"};
  static constexpr auto saves_second = kThird;
  SPOOLGRAD_FORMULA forward(V a, V b, V alpha) { return fma(b, alpha, a); }
  SPOOLGRAD_FORMULA backward_first(V grad) { return grad; }
  SPOOLGRAD_FORMULA backward_second(V grad, V alpha) { return grad * conj(alpha); }
};

struct SubScaled : Formula<kNumbers> {
  static constexpr Op op{"sub", "a b α", "y = a − α · b", "∇a = ∇y\n∇b = −α · ∇y"};
  static constexpr auto saves_second = kThird;
  SPOOLGRAD_FORMULA forward(V a, V b, V alpha) { return fma(b, -alpha, a); }
  SPOOLGRAD_FORMULA backward_first(V grad) { return grad; }
  SPOOLGRAD_FORMULA backward_second(V grad, V alpha) { return -grad * conj(alpha); }
};

struct Mul : Formula<kAnyKind> {
  static constexpr Op op{"mul", "a b", "y = a · b", "∇a = ∇y · b\n∇b = ∇y · a"};
  static constexpr auto saves_first = kSecond;
  static constexpr auto saves_second = kFirst;
  SPOOLGRAD_FORMULA forward(V a, V b) { return a * b; }
  SPOOLGRAD_FORMULA backward_first(V grad, V b) { return grad * conj(b); }
  SPOOLGRAD_FORMULA backward_second(V grad, V a) { return grad * conj(a); }
};

struct Div : Formula<kFloating | kComplex> {
  static constexpr Op op{"div", "a b", "y = a / b", "∇a = ∇y / b\n∇b = −∇y · a / b²"};
  static constexpr auto saves_first = kSecond;
  static constexpr auto saves_second = kFirst | kSecond;
  SPOOLGRAD_FORMULA forward(V a, V b) { return a / b; }
  SPOOLGRAD_FORMULA backward_first(V grad, V b) { return grad / conj(b); }
  SPOOLGRAD_FORMULA backward_second(V grad, V a, V b) { return -grad * conj(a / b / b); }
};

struct Fmod : Formula<kInteger | kFloating> {
  static constexpr Op op{"fmod", "a b", "y = a − b · trunc(a / b)",
                         "∇a = ∇y\n∇b = −∇y · trunc(a / b)"};
  static constexpr bool divides = true;
  static constexpr bool compares = true;
  static constexpr auto saves_second = kFirst | kSecond | kResult;
  SPOOLGRAD_FORMULA forward(V a, V b) { return fmod(a, b); }
  SPOOLGRAD_FORMULA backward_first(V grad) { return grad; }
  SPOOLGRAD_FORMULA backward_second(V grad, V a, V b, V y) { return -grad * round((a - y) / b); }
};

// fmod, plus one divisor where the two differ in sign.
struct Remainder : Fmod {
  static constexpr Op op{"remainder", "a b", "y = a − b · floor(a / b)",
                         "∇a = ∇y\n∇b = −∇y · floor(a / b)"};
  SPOOLGRAD_FORMULA forward(V a, V b) {
    const V rest = fmod(a, b);
    return where((rest != 0) & ((rest < 0) ^ (b < 0)), rest + b, rest);
  }
};

struct TruncDiv : Formula<kInteger | kFloating> {
  static constexpr Op op{"div", "a b", "y = trunc(a / b)", "∇a = 0\n∇b = 0", kStaircase};
  static constexpr bool divides = true;
  SPOOLGRAD_FORMULA forward(V a, V b) { return trunc(a / b); }
};

// floor(a / b) would round twice, and make 10 of 1 / 0.1 although 0.1 is a little over a tenth.
struct FloorDiv : TruncDiv {
  static constexpr Op op{"div", "a b", "y = floor(a / b)", "∇a = 0\n∇b = 0", kStaircase};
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

struct Lerp : Formula<kFloating | kComplex> {
  static constexpr Op op{"lerp", "a b w", "y = a + w · (b − a)",
                         "∇a = ∇y · (1 − w)\n∇b = ∇y · w\n∇w = ∇y · (b − a)"};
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

struct Addcmul : Formula<kNumbers> {
  static constexpr Op op{"addcmul", "a b c v", "y = a + v · b · c",
                         "∇a = ∇y\n∇b = ∇y · v · c\n∇c = ∇y · v · b"};
  static constexpr auto saves_second = kThird | kFourth;
  static constexpr auto saves_third = kSecond | kFourth;
  SPOOLGRAD_FORMULA forward(V a, V b, V c, V value) { return a + value * b * c; }
  SPOOLGRAD_FORMULA backward_first(V grad) { return grad; }
  SPOOLGRAD_FORMULA backward_second(V grad, V c, V value) { return grad * conj(value * c); }
  SPOOLGRAD_FORMULA backward_third(V grad, V b, V value) { return grad * conj(value * b); }
};

struct Addcdiv : Formula<kFloating | kComplex> {
  static constexpr Op op{"addcdiv", "a b c v", "y = a + v · b / c",
                         "∇a = ∇y\n∇b = ∇y · v / c\n∇c = −∇y · v · b / c²"};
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
