#pragma once

#include "ops/src/formulas/formula.h"

// Formulas that choose among their inputs. The gradient goes to the one that was chosen.

namespace spoolgrad::formulas {

/// What the maxima, minima and clamps have in common.
struct Selection : Formula<kReals> {
  static constexpr bool compares = true;
  static constexpr auto saves = kFirst | kSecond;
};

struct Maximum : Selection {
  static constexpr Op op{"maximum", "a b", "y = max(a, b)",
                         "∇a = ∇y where a > b, ∇y / 2 where a = b, else 0\n"
                         "∇b = ∇y where b > a, ∇y / 2 where a = b, else 0"};
  SPOOLGRAD_FORMULA forward(V a, V b) { return maximum(a, b); }
  SPOOLGRAD_FORMULA backward_first(V grad, V a, V b) {
    return where(a < b, 0, where(a == b, grad / 2, grad));
  }
  SPOOLGRAD_FORMULA backward_second(V grad, V a, V b) { return backward_first(grad, b, a); }
};

struct Minimum : Selection {
  static constexpr Op op{"minimum", "a b", "y = min(a, b)",
                         "∇a = ∇y where a < b, ∇y / 2 where a = b, else 0\n"
                         "∇b = ∇y where b < a, ∇y / 2 where a = b, else 0"};
  SPOOLGRAD_FORMULA forward(V a, V b) { return minimum(a, b); }
  SPOOLGRAD_FORMULA backward_first(V grad, V a, V b) { return Maximum::backward_first(grad, b, a); }
  SPOOLGRAD_FORMULA backward_second(V grad, V a, V b) {
    return Maximum::backward_first(grad, a, b);
  }
};

// With numbers as bounds, an element on a bound gets no gradient, as for relu at 0.
struct ClampMin : Selection {
  static constexpr Op op{"clamp_min", "x low", "y = max(x, low)", "∇x = ∇y where x > low, else 0"};
  SPOOLGRAD_FORMULA forward(V x, V low) { return maximum(x, low); }
  SPOOLGRAD_FORMULA backward_first(V grad, V x, V low) { return where(x > low, grad, 0); }
};

struct ClampMax : Selection {
  static constexpr Op op{"clamp_max", "x high", "y = min(x, high)",
                         "∇x = ∇y where x < high, else 0"};
  SPOOLGRAD_FORMULA forward(V x, V high) { return minimum(x, high); }
  SPOOLGRAD_FORMULA backward_first(V grad, V x, V high) { return where(x < high, grad, 0); }
};

struct Clamp : Selection {
  static constexpr Op op{"clamp", "x low high", "y = min(max(x, low), high)",
                         "∇x = ∇y where low < x < high, else 0"};
  static constexpr auto saves = kFirst | kSecond | kThird;
  SPOOLGRAD_FORMULA forward(V x, V low, V high) { return minimum(maximum(x, low), high); }
  SPOOLGRAD_FORMULA backward_first(V grad, V x, V low, V high) {
    return where((x > low) & (x < high), grad, 0);
  }
};

// With tensors as bounds, an element on a bound shares the gradient with it, as in Maximum.
struct ClampBetween : Clamp {
  static constexpr Op op{
      "clamp", "x low high", "y = min(max(x, low), high)",
      "∇x = 0 where x < low or x > high, ∇y / 2 where x = low xor x = high, else ∇y\n"
      "∇low = ∇y where x < low ≤ high, ∇y / 2 where x = low < high, else 0\n"
      "∇high = ∇y where x > high or low > high, ∇y / 2 where low < high = x, else 0"};
  SPOOLGRAD_FORMULA backward_first(V grad, V x, V low, V high) {
    return where((x < low) | (x > high), 0, where((x == low) ^ (x == high), grad / 2, grad));
  }
  SPOOLGRAD_FORMULA backward_second(V grad, V x, V low, V high) {
    return where((x < low) & (low <= high), grad, where((x == low) & (low < high), grad / 2, 0));
  }
  SPOOLGRAD_FORMULA backward_third(V grad, V x, V low, V high) {
    return where((x > high) | (low > high), grad, where((x == high) & (low < high), grad / 2, 0));
  }
};

struct Where : Formula<kAnyKind> {
  static constexpr Op op{"where", "mask a b", "y = a where mask, else b",
                         "∇a = ∇y where mask, else 0\n∇b = 0 where mask, else ∇y"};
  static constexpr auto saves = kFirst;
  SPOOLGRAD_FORMULA forward(V condition, V a, V b) { return where(condition != 0, a, b); }
  SPOOLGRAD_FORMULA backward_second(V grad, V condition) { return where(condition != 0, grad, 0); }
  SPOOLGRAD_FORMULA backward_third(V grad, V condition) { return where(condition != 0, 0, grad); }
};

}  // namespace spoolgrad::formulas
