#include "tests/ops/table/families.h"

// A function of two elements, in all four forms, on inputs of one shape.
#define BINARY(op, left, right) rows.add(#op, {left({kN, kM}), right({kN, kM})}, ALL_FORMS(op, y))

// An operator between tensors with its assigning form, and with a number on either side. Options
// that follow apply to the row with the number first.
#define OPERATOR(symbol, assigning, number)                                       \
  rows.add("operator" #symbol, {nonzero({3, 4}), nonzero({4})}, CALL(x symbol y)) \
      .in_place(CALL(x assigning y));                                             \
  rows.add("operator" #symbol "/number", {sample({4})}, CALL(x symbol number))    \
      .in_place(CALL(x assigning number));                                        \
  rows.add("operator" #symbol "/number_first", {nonzero({4})}, CALL(number symbol x))

// A comparison with a tensor and with a number, by name and by operator.
#define COMPARISON(op, symbol)                                                    \
  rows.add(#op, {sample({kN, kM}), sample({kM})}, ALL_FORMS(op, y)).edges("f32"); \
  rows.add(#op "/number", {values({4}, {0, 1, 2, 2.5})}, ALL_FORMS(op, 2))        \
      .only("u8, i64, f32, c128");                                                \
  rows.add("operator" #symbol, {values({3}, {1, 2, 3}), values({3}, {3, 2, 1})},  \
           CALL(Tensors{x symbol y, x symbol 2, 1.5 symbol x}))                   \
      .only("i32, f32")

namespace table {
namespace {

using Complex = c10::complex<double>;

void add_sum_and_product_rows(Rows& rows) {
  const Input grid = sample({kN, kM});
  const Input column = sample({kN, 1});
  BINARY(add, sample, sample).edges(kFloats);
  rows.add("add/broadcast", {sample({kN, 1, kK}), sample({kM, 1})}, ALL_FORMS(add, y))
      .only(kFloats);
  rows.add("add/long", {sample({kL, 2}), sample({2})}, ALL_FORMS(add, y)).only("f64");
  rows.add("add/alpha", {grid, sample({kM})}, ALL_FORMS(add, y, 2));
  rows.add("add/fractional_alpha", {sample({4}), sample({4})}, ALL_FORMS(add, y, -0.5));
  rows.add("add/complex_alpha", {sample({4}), sample({4})}, ALL_FORMS(add, y, Complex(1, 2)))
      .only(kInexact);
  rows.add("add/number", {grid}, WITH_IN_PLACE(add, 3, 2));
  rows.add("add/itself", {grid}, ALL_FORMS(add, x)).only("f64");
  rows.add("add/wrong_shapes", {sample({2, 3}), sample({2})}, ALL_FORMS(add, y)).only("f64");
  BINARY(sub, sample, sample).edges(kFloats);
  rows.add("sub/alpha", {grid, column}, ALL_FORMS(sub, y, 3));
  rows.add("sub/number", {grid}, WITH_IN_PLACE(sub, 1.5, 2));
  BINARY(mul, sample, sample).edges();
  rows.add("mul/broadcast", {column, sample({kM})}, ALL_FORMS(mul, y)).only("f64, c128");
  rows.add("mul/number", {grid}, WITH_IN_PLACE(mul, 3));
  rows.add("mul/complex_number", {sample({4})}, WITH_IN_PLACE(mul, Complex(0.5, -1.5)));
  rows.add("mul/itself", {grid}, ALL_FORMS(mul, x)).only("f64, c128");
}

void add_promotion_rows(Rows& rows) {
  const Input row = sample({4});
  const Input one = positive({});
  rows.add("add/bool", {row, mask({4})}, ALL_FORMS(add, y));
  rows.add("add/uint8", {row, row.as(torch::kUInt8)}, ALL_FORMS(add, y));
  rows.add("mul/int64", {row, row.as(torch::kInt64)}, ALL_FORMS(mul, y));
  rows.add("mul/float32", {row, row.as(torch::kFloat32)}, ALL_FORMS(mul, y));
  rows.add("mul/float64", {row, row.as(torch::kFloat64)}, ALL_FORMS(mul, y));
  rows.add("mul/complex64", {row, row.as(torch::kComplexFloat)}, ALL_FORMS(mul, y));
  rows.add("add/complex128", {row, row.as(torch::kComplexDouble)}, ALL_FORMS(add, y));
  // A 0-dim tensor decides the dtype only if it is of a higher kind.
  rows.add("mul/0-dim_int64", {row, one.as(torch::kInt64)}, ALL_FORMS(mul, y));
  rows.add("mul/0-dim_float64", {row, one.as(torch::kFloat64)}, ALL_FORMS(mul, y));
  rows.add("mul/0-dim_complex128", {row, one.as(torch::kComplexDouble)}, ALL_FORMS(mul, y));
  rows.add("mul/0-dim_and_number", {one}, WITH_IN_PLACE(mul, 0.5));
  rows.add("add/true", {row}, WITH_IN_PLACE(add, true));
  rows.add("add/wraps", {values({2}, {2147483647, 255})}, WITH_IN_PLACE(add, 1))
      .only("u8, i32, i64");
  rows.add("lt/mixed_dtypes", {row, row.as(torch::kFloat32)}, ALL_FORMS(lt, y)).only(kReals);
}

void add_division_rows(Rows& rows) {
  const Input grid = sample({kN, kM});
  const Input divisor = nonzero({kN, kM});
  const Input with_zero = values({2}, {1, 0});
  BINARY(div, sample, nonzero).edges();
  rows.add("div/broadcast", {grid, nonzero({kN, 1})}, ALL_FORMS(div, y)).only(kFloats);
  rows.add("div/number", {grid}, WITH_IN_PLACE(div, 3)).edges("f32");
  rows.add("div/floor", {grid, divisor}, ALL_FORMS(div, y, "floor")).edges(kFloats);
  rows.add("div/trunc", {grid, divisor}, ALL_FORMS(div, y, "trunc")).edges(kFloats);
  rows.add("div/floor_number", {sample({3, 4})}, WITH_IN_PLACE(div, 2, "floor")).only(kReals);
  rows.add("floor_divide", {grid, divisor}, WITH_METHOD(floor_divide, y)).only("i64");
  rows.add("floor_divide/number", {sample({3, 4})}, WITH_METHOD(floor_divide, 2)).only("i32");
  rows.add("div/trunc_number", {sample({3, 4})}, WITH_IN_PLACE(div, -0.7, "trunc")).only(kReals);
  rows.add("div/unknown_mode", {sample({2}), nonzero({2})}, ALL_FORMS(div, y, "nearest"))
      .only("f32");
  rows.add("div/by_zero", {nonzero({2}), with_zero}, ALL_FORMS(div, y)).only("i64");
  rows.add("div/floor_by_zero", {nonzero({2}), with_zero}, ALL_FORMS(div, y, "floor"))
      .only("u8, i32, i64");
  BINARY(remainder, sample, nonzero).edges(kFloats).any_zero_sign();
  rows.add("remainder/number", {grid}, ALL_FORMS(remainder, 2));
  rows.add("remainder/negative_number", {sample({3, 4})}, ALL_FORMS(remainder, -0.7))
      .only("i64, f64");
  rows.add("remainder/by_zero", {nonzero({2}), with_zero}, ALL_FORMS(remainder, y))
      .only("i64, f32");
  BINARY(fmod, sample, nonzero).edges(kFloats);
  rows.add("fmod/number", {grid}, ALL_FORMS(fmod, 2));
  rows.add("fmod/by_zero", {nonzero({2})}, ALL_FORMS(fmod, 0)).only("i64, f32");
}

// Exponents such as 2 and 0.5 tend to get code of their own.
void add_power_rows(Rows& rows) {
  const Input grid = sample({kN, kM});
  const Input base = positive({3, 4});
  BINARY(pow, positive, sample).edges(kFloats);
  rows.add("pow/broadcast", {positive({kN, 1}), positive({kM})}, ALL_FORMS(pow, y))
      .only("i64, f64");
  rows.add("pow/negative_base", {nonzero({4}), indices({4}, {2, 3, -1, 0})}, ALL_FORMS(pow, y))
      .only("i64, f32, f64");
  rows.add("pow/zero_base", {values({3}, {0, 0, 0}), values({3}, {0, 1, 2})}, ALL_FORMS(pow, y))
      .only("i64, f64")
      .not_smooth();
  rows.add("pow/square", {grid}, ALL_FORMS(pow, 2)).edges("f32");
  rows.add("pow/cube", {grid}, ALL_FORMS(pow, 3)).only("i32, f64, c128");
  rows.add("pow/root", {base}, ALL_FORMS(pow, 0.5)).edges("f32, c64");
  rows.add("pow/inverse_root", {base}, ALL_FORMS(pow, -0.5)).only(kInexact);
  rows.add("pow/inverse", {nonzero({3, 4})}, ALL_FORMS(pow, -1)).only("i64, f64, c128");
  rows.add("pow/inverse_square", {nonzero({3, 4})}, ALL_FORMS(pow, -2)).only(kFloats);
  rows.add("pow/zeroth", {values({3}, {0, -2, 3})}, ALL_FORMS(pow, 0))
      .only("i64, f64, c128")
      .edges("f32");
  rows.add("pow/first", {values({3}, {0, -2, 3})}, ALL_FORMS(pow, 1)).only("i64, f64");
  rows.add("pow/fraction", {positive({kN, kM})}, ALL_FORMS(pow, 1.7));
  rows.add("pow/complex_number", {base}, ALL_FORMS(pow, Complex(0.5, -1.5))).only(kInexact);
  rows.add("pow/number_first", {positive({kN, kM})}, NO_METHOD(pow, 2, x));
  rows.add("pow/fraction_first", {sample({3, 4})}, NO_METHOD(pow, 0.3, x)).only("i64, f64, c128");
}

void add_other_arithmetic_rows(Rows& rows) {
  const Input grid = sample({kN, kM});
  const Input row = sample({kM});
  const Input ties = values({3}, {1, 2, 3});
  BINARY(atan2, sample, sample).edges(kFloats);
  rows.add("atan2/broadcast", {sample({kN, 1}), row}, ALL_FORMS(atan2, y)).only("f64");
  rows.add("maximum", {grid, row}, WITH_OUT(maximum, y)).edges(kFloats).any_zero_sign();
  rows.add("maximum/ties", {ties, values({3}, {3, 2, 1})}, WITH_OUT(maximum, y))
      .only("f64")
      .not_smooth();
  rows.add("minimum", {grid, row}, WITH_OUT(minimum, y)).edges(kFloats).any_zero_sign();
  rows.add("minimum/ties", {ties, values({3}, {3, 2, 1})}, WITH_OUT(minimum, y))
      .only("f64")
      .not_smooth();
  rows.add("max/of_two", {sample({4}), sample({4}).as(torch::kInt32)}, WITH_METHOD(max, y))
      .only("u8, i64, f64");
  rows.add("min/of_two", {sample({4}), sample({4}).as(torch::kInt32)}, WITH_METHOD(min, y))
      .only("u8, i64, f64");
  rows.add("lerp", {grid, row, probability({kN, 1})}, ALL_FORMS(lerp, y, z));
  rows.add("lerp/number", {grid, grid}, ALL_FORMS(lerp, y, 0.3));
  rows.add("lerp/beyond_the_end", {sample({4}), sample({4})}, ALL_FORMS(lerp, y, 1.5))
      .only(kFloats);
  rows.add("addcmul", {grid, grid, grid}, ALL_FORMS(addcmul, y, z));
  rows.add("addcmul/value", {row, grid, sample({kN, 1})}, ALL_FORMS(addcmul, y, z, -2))
      .only("i64, f64, c128");
  rows.add("addcdiv", {grid, grid, nonzero({kN, kM})}, ALL_FORMS(addcdiv, y, z));
  rows.add("addcdiv/value", {grid, row, nonzero({kN, 1})}, ALL_FORMS(addcdiv, y, z, 0.5))
      .only(kInexact);
}

void add_operator_rows(Rows& rows) {
  OPERATOR(+, +=, 2);
  OPERATOR(-, -=, 1.5).differs(kIntegral, "the number is not truncated to the tensor's dtype");
  OPERATOR(*, *=, 0.5);
  OPERATOR(/, /=, 2).differs(kIntegral, "the quotient is floating, as in Python; libtorch throws");
  rows.add("operator%", {sample({3, 4})}, CALL(x % 3)).only(kReals);
}

void add_comparison_rows(Rows& rows) {
  COMPARISON(eq, ==);
  COMPARISON(ne, !=);
  COMPARISON(lt, <);
  COMPARISON(le, <=);
  COMPARISON(gt, >);
  COMPARISON(ge, >=);
  // libtorch wraps the number into the tensor's dtype first.
  rows.add("lt/number_outside_dtype", {values({1}, {200})}, AS_METHOD(lt, 300))
      .only("u8")
      .differs("u8", "200 < 300 is true, whatever the dtype");
}

void add_logical_rows(Rows& rows) {
  const Input truths = values({5}, {0, 0, 2, -1, kNan});
  const Input others = values({5}, {0, 3, 0, 1, 1});
  const Input grid = mask({kN, kM});
  rows.add("logical_and", {truths, others}, ALL_FORMS(logical_and, y));
  rows.add("logical_or", {truths, others}, ALL_FORMS(logical_or, y));
  rows.add("logical_xor", {truths, others}, ALL_FORMS(logical_xor, y));
  rows.add("logical_not", {truths}, ALL_FORMS(logical_not));
  rows.add("logical_and/mixed_dtypes", {grid, sample({kM})}, ALL_FORMS(logical_and, y))
      .only("bool, i32, f32");
  rows.add("bitwise_and", {sample({3, 4}), sample({4})}, ALL_FORMS(bitwise_and, y));
  rows.add("bitwise_or", {sample({3, 4}), mask({4})}, ALL_FORMS(bitwise_or, y)).only(kIntegral);
  rows.add("bitwise_xor", {sample({3, 4})}, ALL_FORMS(bitwise_xor, 5)).only(kIntegral);
  rows.add("bitwise_not", {sample({3, 4})}, ALL_FORMS(bitwise_not));
  rows.add("operator&", {sample({kN, kM}), sample({kM})}, CALL(x & y))
      .in_place(CALL(x &= y))
      .only(kIntegral);
  rows.add("operator|", {sample({kN, kM}), sample({kM})}, CALL(x | y))
      .in_place(CALL(x |= y))
      .only(kIntegral);
  rows.add("operator^", {sample({kN, kM}), sample({kM})}, CALL(x ^ y))
      .in_place(CALL(x ^= y))
      .only(kIntegral);
  rows.add("operator~", {sample({kN, kM})}, CALL(~x)).only(kIntegral);
}

}  // namespace

void add_binary_rows(Rows& rows) {
  add_sum_and_product_rows(rows);
  add_promotion_rows(rows);
  add_division_rows(rows);
  add_power_rows(rows);
  add_other_arithmetic_rows(rows);
  add_operator_rows(rows);
  add_comparison_rows(rows);
  add_logical_rows(rows);
}

}  // namespace table
