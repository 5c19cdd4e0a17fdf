#include "tests/ops/table/families.h"

// A function of one element, in all four forms, on samples from `domain` and on the edge values.
#define UNARY(op, domain) rows.add(#op, {domain({kN, kM})}, ALL_FORMS(op)).edges()

namespace table {
namespace {

void add_smooth_rows(Rows& rows) {
  UNARY(rsqrt, positive);
  UNARY(sqrt, positive);
  UNARY(reciprocal, nonzero);
  UNARY(square, sample);
  UNARY(exp, sample);
  UNARY(expm1, sample);
  UNARY(log, positive);
  UNARY(log1p, positive);
  UNARY(log2, positive);
  UNARY(log10, positive);
  UNARY(sin, sample);
  UNARY(cos, sample);
  UNARY(tan, unit);
  UNARY(asin, unit);
  UNARY(acos, unit);
  UNARY(atan, sample);
  UNARY(sinh, sample);
  UNARY(cosh, sample);
  UNARY(tanh, sample);
  UNARY(atanh, unit);
  UNARY(sigmoid, sample);
  UNARY(erf, sample);
  UNARY(neg, sample);
  rows.add("operator-/unary", {sample({kN, kM})}, CALL(-x));
  rows.add("rsqrt/whole_plane", {sample({3, 4})}, ALL_FORMS(rsqrt)).only(kComplexes);
  rows.add("sqrt/whole_plane", {sample({3, 4})}, ALL_FORMS(sqrt)).only(kComplexes);
  rows.add("log/whole_plane", {sample({3, 4})}, ALL_FORMS(log)).only(kComplexes);
  rows.add("conj", {sample({kN, kM})}, WITH_METHOD(conj)).may_alias();
}

void add_piecewise_rows(Rows& rows) {
  const Input kink = values({4}, {-1, 0, -0.0, 2});
  UNARY(abs, sample);
  UNARY(sign, sample).any_zero_sign();
  UNARY(floor, sample);
  UNARY(ceil, sample);
  UNARY(round, sample);
  UNARY(trunc, sample);
  UNARY(sgn, sample).any_zero_sign();
  rows.add("round/decimals", {sample({3, 4})}, ALL_FORMS(round, 1)).only(kFloats);
  rows.add("relu", {sample({kN, kM})}, WITH_IN_PLACE(relu)).edges(kFloats).any_zero_sign();
  rows.add("angle", {sample({kN, kM})}, WITH_OUT(angle)).edges().any_zero_sign();
  rows.add("abs/at_zero", {kink}, ALL_FORMS(abs)).only("f64, c128").not_smooth();
  rows.add("relu/at_zero", {kink}, ALL_FORMS(relu)).only("f64").not_smooth();
  rows.add("angle/at_zero", {values({2}, {0, 2})}, WITH_OUT(angle)).only("c128").not_smooth();
}

void add_clamp_rows(Rows& rows) {
  const Input grid = sample({kN, kM});
  const Input on_bounds = values({5}, {0, 1, 1.5, 2, 3});
  rows.add("clamp", {grid}, ALL_FORMS(clamp, 1, 2)).edges(kFloats);
  rows.add("clip", {grid}, WITH_IN_PLACE(clip, -0.55, 1.45)).only("f64");
  rows.add("clamp/fractions", {grid}, ALL_FORMS(clamp, -0.5, 1.5));
  rows.add("clamp/low", {grid}, ALL_FORMS(clamp, -1)).only("i64, f64");
  rows.add("clamp/high", {grid}, ALL_FORMS(clamp, std::nullopt, 1)).only("i64, f64");
  rows.add("clamp/crossed", {sample({3, 4})}, ALL_FORMS(clamp, 1, -1)).only("i64, f64");
  rows.add("clamp/on_bounds", {on_bounds}, ALL_FORMS(clamp, 1, 2)).only("f64").not_smooth();
  rows.add("clamp/nan_bound", {sample({3})}, ALL_FORMS(clamp, kNan, 1)).only("f32");
  rows.add("clamp/tensors", {grid, sample({kM}).optional(), positive({kN, 1}).optional()},
           ALL_FORMS(clamp, y, z));
  rows.add("clamp_min", {grid}, ALL_FORMS(clamp_min, 1)).edges(kFloats);
  rows.add("clamp_min/tensor", {grid, sample({kM})}, ALL_FORMS(clamp_min, y)).only(kReals);
  rows.add("clamp_min/on_bound", {on_bounds}, ALL_FORMS(clamp_min, 1)).only("f64").not_smooth();
  rows.add("clamp_max", {grid}, ALL_FORMS(clamp_max, 0.5)).edges(kFloats);
  rows.add("clamp_max/tensor", {grid, sample({kN, 1})}, ALL_FORMS(clamp_max, y)).only(kReals);
  rows.add("clamp_max/on_bound", {on_bounds}, ALL_FORMS(clamp_max, 2)).only("f64").not_smooth();
}

void add_nonfinite_rows(Rows& rows) {
  const Input grid = sample({kN, kM});
  rows.add("nan_to_num", {grid}, ALL_FORMS(nan_to_num)).edges("f32");
  rows.add("nan_to_num/replacements", {values({4}, {kNan, kInf, -kInf, 2})},
           ALL_FORMS(nan_to_num, 1.5, 7.0, -9.0))
      .only(kFloats);
  rows.add("isnan", {grid}, WITH_OUT(isnan))
      .edges()
      .differs("into-i64", "out may have any dtype that holds the result");
  rows.add("isinf", {grid}, WITH_OUT(isinf))
      .edges()
      .differs("into-i64", "out may have any dtype that holds the result");
  rows.add("isfinite", {grid}, WITH_METHOD(isfinite)).edges();
}

}  // namespace

void add_unary_rows(Rows& rows) {
  add_smooth_rows(rows);
  add_piecewise_rows(rows);
  add_clamp_rows(rows);
  add_nonfinite_rows(rows);
}

}  // namespace table
