#pragma once

#include "ops/src/formulas/formula.h"

// Comparisons, tests and bitwise operations. None has a derivative. One with no text never reaches
// the tape; the others do when they overwrite a tensor that requires grad, as in x.lt_(0).

namespace spoolgrad::formulas {

template <Kinds kAccepts>
struct Predicate : Formula<kAccepts> {
  static constexpr auto gives = kBoolResult;
};

template <Kinds kAccepts>
struct Comparison : Predicate<kAccepts> {
  static constexpr bool compares = true;
};

struct Eq : Comparison<kAnyKind> {
  static constexpr Op op{"eq", "a b", "y = 1 where a = b, else 0", "∇a = 0\n∇b = 0"};
  SPOOLGRAD_FORMULA forward(V a, V b) { return truth<V>(a == b); }
};

struct Ne : Comparison<kAnyKind> {
  static constexpr Op op{"ne", "a b", "y = 1 where a ≠ b, else 0", "∇a = 0\n∇b = 0"};
  SPOOLGRAD_FORMULA forward(V a, V b) { return truth<V>(a != b); }
};

struct Lt : Comparison<kReals> {
  static constexpr Op op{"lt", "a b", "y = 1 where a < b, else 0", "∇a = 0\n∇b = 0"};
  SPOOLGRAD_FORMULA forward(V a, V b) { return truth<V>(a < b); }
};

struct Le : Comparison<kReals> {
  static constexpr Op op{"le", "a b", "y = 1 where a ≤ b, else 0", "∇a = 0\n∇b = 0"};
  SPOOLGRAD_FORMULA forward(V a, V b) { return truth<V>(a <= b); }
};

struct Gt : Comparison<kReals> {
  static constexpr Op op{"gt", "a b", "y = 1 where a > b, else 0", "∇a = 0\n∇b = 0"};
  SPOOLGRAD_FORMULA forward(V a, V b) { return truth<V>(a > b); }
};

struct Ge : Comparison<kReals> {
  static constexpr Op op{"ge", "a b", "y = 1 where a ≥ b, else 0", "∇a = 0\n∇b = 0"};
  SPOOLGRAD_FORMULA forward(V a, V b) { return truth<V>(a >= b); }
};

struct IsNan : Predicate<kAnyKind> {
  static constexpr Op op{"isnan"};
  SPOOLGRAD_FORMULA forward(V x) { return truth<V>(isnan(x)); }
};

struct IsInf : Predicate<kAnyKind> {
  static constexpr Op op{"isinf"};
  SPOOLGRAD_FORMULA forward(V x) { return truth<V>(isinf(x)); }
};

struct IsFinite : Predicate<kAnyKind> {
  static constexpr Op op{"isfinite"};
  SPOOLGRAD_FORMULA forward(V x) { return truth<V>(isfinite(x)); }
};

struct LogicalNot : Predicate<kAnyKind> {
  static constexpr Op op{"logical_not", "x", "y = 1 where x = 0, else 0", "∇x = 0"};
  SPOOLGRAD_FORMULA forward(V x) { return truth<V>(x == 0); }
};

struct LogicalAnd : Predicate<kAnyKind> {
  static constexpr Op op{"logical_and", "a b", "y = 1 where a ≠ 0 and b ≠ 0, else 0",
                         "∇a = 0\n∇b = 0"};
  SPOOLGRAD_FORMULA forward(V a, V b) { return truth<V>((a != 0) & (b != 0)); }
};

struct LogicalOr : Predicate<kAnyKind> {
  static constexpr Op op{"logical_or", "a b", "y = 1 where a ≠ 0 or b ≠ 0, else 0",
                         "∇a = 0\n∇b = 0"};
  SPOOLGRAD_FORMULA forward(V a, V b) { return truth<V>((a != 0) | (b != 0)); }
};

struct LogicalXor : Predicate<kAnyKind> {
  static constexpr Op op{"logical_xor", "a b", "y = 1 where a ≠ 0 xor b ≠ 0, else 0",
                         "∇a = 0\n∇b = 0"};
  SPOOLGRAD_FORMULA forward(V a, V b) { return truth<V>((a != 0) ^ (b != 0)); }
};

struct BitwiseNot : Formula<kInteger> {
  static constexpr Op op{"bitwise_not"};
  SPOOLGRAD_FORMULA forward(V x) { return ~x; }
};

struct BitwiseAnd : Formula<kBoolean | kInteger> {
  static constexpr Op op{"bitwise_and"};
  SPOOLGRAD_FORMULA forward(V a, V b) { return a & b; }
};

struct BitwiseOr : Formula<kBoolean | kInteger> {
  static constexpr Op op{"bitwise_or"};
  SPOOLGRAD_FORMULA forward(V a, V b) { return a | b; }
};

struct BitwiseXor : Formula<kBoolean | kInteger> {
  static constexpr Op op{"bitwise_xor"};
  SPOOLGRAD_FORMULA forward(V a, V b) { return a ^ b; }
};

}  // namespace spoolgrad::formulas
