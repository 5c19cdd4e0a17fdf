#include "tests/ops/table/families.h"

namespace table {

void add_sort_rows(Rows& rows) {
  const Input grid = sample({kN, kM});
  const Input ties = values({6}, {2, 1, 2, 0, -0.0, 1});
  const Input with_nan = values({5}, {1, kNan, -kInf, kInf, 0});
  rows.add("sort", {grid}, WITH_TWO_OUTS(sort, -1));
  rows.add("sort/defaults", {sample({2, 5})}, WITH_METHOD(sort)).only("f64");
  rows.add("sort/descending", {sample({kN, kM, 2})}, WITH_TWO_OUTS(sort, 1, true))
      .only("i32, f32, f64");
  rows.add("sort/ties", {ties}, WITH_TWO_OUTS(sort, 0)).only(kFloats).not_smooth();
  rows.add("sort/ties_descending", {ties}, WITH_TWO_OUTS(sort, 0, true))
      .only("i64, f64")
      .not_smooth();
  rows.add("sort/stable", {sample({kN, kM})}, WITH_TWO_OUTS(sort, true, -1, true)).only("i64");
  rows.add("sort/nan", {with_nan}, WITH_TWO_OUTS(sort, 0)).only("f32");
  rows.add("sort/nan_descending", {with_nan}, WITH_TWO_OUTS(sort, 0, true)).only("f32");
  rows.add("argsort", {grid}, WITH_METHOD(argsort));
  rows.add("argsort/stable", {grid}, WITH_OUT(argsort, true, 1, false)).only("i64");
  rows.add("argsort/descending", {grid}, WITH_METHOD(argsort, 0, true)).only("i64, f32");
  // Which of several equal elements topk takes is unspecified.
  rows.add("topk", {distinct({kN, kK})}, WITH_TWO_OUTS(topk, 2))
      .differs("bool", "truth values are ordered, as in sort");
  rows.add("topk/smallest", {sample({kN, kM})}, WITH_TWO_OUTS(topk, 2, 0, false)).only(kFloats);
  rows.add("topk/one", {sample({kN, kM})}, WITH_TWO_OUTS(topk, 1)).only("f64");
  rows.add("topk/all", {distinct({2, 4})}, WITH_TWO_OUTS(topk, 4, -1)).only("i64, f64");
  rows.add("topk/none", {sample({2, 4})}, WITH_TWO_OUTS(topk, 0)).only("f64");
  rows.add("topk/too_many", {sample({2, 4})}, WITH_TWO_OUTS(topk, 5)).only("f64");
  rows.add("topk/nan", {with_nan}, WITH_TWO_OUTS(topk, 3)).only("f32");
  rows.add("median", {distinct({6})}, WITH_METHOD(median)).only("u8, i64, f32, f64");
  rows.add("median/ties", {ties}, WITH_METHOD(median)).only("f64").not_smooth();
  rows.add("median/dim", {distinct({kN, 4})}, WITH_METHOD(median, -1)).only("i64, f32, f64");
  rows.add("median/kept", {sample({3, 2})}, WITH_METHOD(median, 0, true)).only("f64");
  rows.add("median/nan", {with_nan}, WITH_METHOD(median, 0)).only("f32");
}

}  // namespace table
