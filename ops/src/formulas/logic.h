#pragma once

#include "ops/src/formulas/formula.h"

// Comparisons, tests and bits. None has a derivative.

namespace spoolgrad::formulas {

struct Eq {
  static constexpr auto name = "eq";
  static constexpr auto accepts = kAnyKind;
  static constexpr auto gives = kBoolResult;
  static constexpr bool compares = true;
  SPOOLGRAD_FORMULA forward(V a, V b) { return truth<V>(a == b); }
};

struct Ne {
  static constexpr auto name = "ne";
  static constexpr auto accepts = kAnyKind;
  static constexpr auto gives = kBoolResult;
  static constexpr bool compares = true;
  SPOOLGRAD_FORMULA forward(V a, V b) { return truth<V>(a != b); }
};

struct Lt {
  static constexpr auto name = "lt";
  static constexpr auto accepts = kReals;
  static constexpr auto gives = kBoolResult;
  static constexpr bool compares = true;
  SPOOLGRAD_FORMULA forward(V a, V b) { return truth<V>(a < b); }
};

struct Le {
  static constexpr auto name = "le";
  static constexpr auto accepts = kReals;
  static constexpr auto gives = kBoolResult;
  static constexpr bool compares = true;
  SPOOLGRAD_FORMULA forward(V a, V b) { return truth<V>(a <= b); }
};

struct Gt {
  static constexpr auto name = "gt";
  static constexpr auto accepts = kReals;
  static constexpr auto gives = kBoolResult;
  static constexpr bool compares = true;
  SPOOLGRAD_FORMULA forward(V a, V b) { return truth<V>(a > b); }
};

struct Ge {
  static constexpr auto name = "ge";
  static constexpr auto accepts = kReals;
  static constexpr auto gives = kBoolResult;
  static constexpr bool compares = true;
  SPOOLGRAD_FORMULA forward(V a, V b) { return truth<V>(a >= b); }
};

struct IsNan {
  static constexpr auto name = "isnan";
  static constexpr auto accepts = kAnyKind;
  static constexpr auto gives = kBoolResult;
  SPOOLGRAD_FORMULA forward(V x) { return truth<V>(isnan(x)); }
};

struct IsInf {
  static constexpr auto name = "isinf";
  static constexpr auto accepts = kAnyKind;
  static constexpr auto gives = kBoolResult;
  SPOOLGRAD_FORMULA forward(V x) { return truth<V>(isinf(x)); }
};

struct IsFinite {
  static constexpr auto name = "isfinite";
  static constexpr auto accepts = kAnyKind;
  static constexpr auto gives = kBoolResult;
  SPOOLGRAD_FORMULA forward(V x) { return truth<V>(isfinite(x)); }
};

struct LogicalNot {
  static constexpr auto name = "logical_not";
  static constexpr auto accepts = kAnyKind;
  static constexpr auto gives = kBoolResult;
  SPOOLGRAD_FORMULA forward(V x) { return truth<V>(x == 0); }
};

struct LogicalAnd {
  static constexpr auto name = "logical_and";
  static constexpr auto accepts = kAnyKind;
  static constexpr auto gives = kBoolResult;
  SPOOLGRAD_FORMULA forward(V a, V b) { return truth<V>((a != 0) & (b != 0)); }
};

struct LogicalOr {
  static constexpr auto name = "logical_or";
  static constexpr auto accepts = kAnyKind;
  static constexpr auto gives = kBoolResult;
  SPOOLGRAD_FORMULA forward(V a, V b) { return truth<V>((a != 0) | (b != 0)); }
};

struct LogicalXor {
  static constexpr auto name = "logical_xor";
  static constexpr auto accepts = kAnyKind;
  static constexpr auto gives = kBoolResult;
  SPOOLGRAD_FORMULA forward(V a, V b) { return truth<V>((a != 0) ^ (b != 0)); }
};

struct BitwiseNot {
  static constexpr auto name = "bitwise_not";
  static constexpr auto accepts = kInteger;
  SPOOLGRAD_FORMULA forward(V x) { return ~x; }
};

struct BitwiseAnd {
  static constexpr auto name = "bitwise_and";
  static constexpr auto accepts = kBoolean | kInteger;
  SPOOLGRAD_FORMULA forward(V a, V b) { return a & b; }
};

struct BitwiseOr {
  static constexpr auto name = "bitwise_or";
  static constexpr auto accepts = kBoolean | kInteger;
  SPOOLGRAD_FORMULA forward(V a, V b) { return a | b; }
};

struct BitwiseXor {
  static constexpr auto name = "bitwise_xor";
  static constexpr auto accepts = kBoolean | kInteger;
  SPOOLGRAD_FORMULA forward(V a, V b) { return a ^ b; }
};

}  // namespace spoolgrad::formulas
