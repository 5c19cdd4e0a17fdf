#include "tests/ops/table/families.h"

namespace table {
namespace {

constexpr const char* kNoTruncation = "an integer `out` is refused; libtorch truncates the input";

Input with_ties() { return values({2, 4}, {1, 3, 3, 1, 2, 2, 2, 2}); }
Input with_nan() { return values({2, 4}, {1, kNan, 9, kNan, -kInf, 2, kInf, 0}); }

void add_sum_rows(Rows& rows) {
  const Input grid = sample({kN, kM});
  const Input block = sample({kN, kM, kK});
  rows.add("sum", {grid}, WITH_METHOD(sum));
  rows.add("sum/last", {grid}, WITH_OUT(sum, -1)).differs("into-i64", kNoTruncation);
  rows.add("sum/first", {grid}, WITH_OUT(sum, 0, true)).differs("into-i64", kNoTruncation);
  rows.add("sum/middle", {block}, WITH_OUT(sum, 1))
      .only(kFloats)
      .differs("into-i64", kNoTruncation);
  rows.add("sum/two_dims", {block}, WITH_OUT(sum, {0, -1}, true))
      .only(kFloats)
      .differs("into-i64", kNoTruncation);
  rows.add("sum/no_dims", {sample({3, 4})}, WITH_OUT(sum, torch::IntArrayRef{})).only("f64");
  rows.add("sum/dim_of_one", {sample({3, 1})}, WITH_OUT(sum, 1, true)).only("f64");
  rows.add("sum/long", {sample({kL})}, WITH_METHOD(sum)).only(kFloats);
  rows.add("sum/long_columns", {sample({kL, 3})}, WITH_METHOD(sum, 0)).only(kFloats);
  rows.add("sum/dtype", {sample({3, 4})}, WITH_METHOD(sum, torch::kFloat64)).only(kReals);
  rows.add("sum/dim_and_dtype", {sample({3, 4})}, WITH_METHOD(sum, 1, false, torch::kInt32))
      .only(kIntegral);
  rows.add("sum/nan", {with_nan()}, WITH_METHOD(sum, 0)).only("f32");
  rows.add("sum/repeated_dim", {sample({2, 3})}, WITH_OUT(sum, {1, -1})).only("f64");
  rows.add("sum/bad_dim", {sample({2, 3})}, WITH_OUT(sum, 2)).only("f64");
  rows.add("sum_to_size", {sample({2, 3, 4})}, AS_METHOD(sum_to_size, {3, 1})).only("f64");
  rows.add("mean", {grid}, WITH_METHOD(mean));
  rows.add("mean/last", {grid}, WITH_OUT(mean, -1, true)).only(kInexact);
  rows.add("mean/two_dims", {block}, WITH_OUT(mean, {0, 1})).only(kFloats);
  rows.add("mean/long_rows", {sample({2, kL})}, WITH_METHOD(mean, 1)).only(kFloats);
  rows.add("mean/dtype", {sample({3, 4})}, WITH_METHOD(mean, torch::kFloat64)).only(kReals);
  rows.add("cumsum", {grid}, ALL_FORMS(cumsum, -1)).differs("into-i64", kNoTruncation);
  rows.add("cumsum/middle", {block}, ALL_FORMS(cumsum, 1))
      .only(kFloats)
      .differs("into-i64", kNoTruncation);
  rows.add("cumsum/dtype", {sample({3, 4})}, WITH_METHOD(cumsum, 0, torch::kFloat64)).only(kReals);
}

void add_product_rows(Rows& rows) {
  const Input with_zeros = values({3, 3}, {2, 0, 3, 0, 5, 0, 1.5, 2, -1});
  rows.add("prod", {nonzero({2, kM})}, WITH_METHOD(prod));
  rows.add("prod/last", {nonzero({kM, kN})}, WITH_OUT(prod, -1)).differs("into-i64", kNoTruncation);
  rows.add("prod/first", {nonzero({kN, kM})}, WITH_OUT(prod, 0, true))
      .only(kFloats)
      .differs("into-i64", kNoTruncation);
  rows.add("prod/dtype", {nonzero({4})}, WITH_METHOD(prod, torch::kFloat64)).only(kReals);
  rows.add("prod/zeros", {with_zeros}, WITH_OUT(prod, 1)).only("f64, c128");
  rows.add("prod/one_zero", {values({3}, {2, 0, 3})}, WITH_METHOD(prod)).only("f64");
  rows.add("cumprod", {nonzero({kN, 5})}, WITH_METHOD(cumprod, -1));
  rows.add("cumprod/zeros", {values({5}, {2, 0, 3, 0, -1})}, WITH_METHOD(cumprod, 0)).only("f64");
  rows.add("cumprod/dtype", {nonzero({3, 2})}, WITH_METHOD(cumprod, 0, torch::kFloat64))
      .only("i32, f32");
}

void add_spread_rows(Rows& rows) {
  const Input grid = sample({kN, kM});
  const Input block = sample({kN, kM, kK});
  const Input flat = values({3}, {2, 2, 2});
  rows.add("var", {grid}, WITH_METHOD(var));
  rows.add("var/biased", {grid}, WITH_METHOD(var, false)).only("f64");
  rows.add("var/dim", {grid}, WITH_METHOD(var, -1)).only(kInexact);
  rows.add("var/two_dims", {block}, WITH_OUT(var, {0, 2}, false, true)).only(kFloats);
  rows.add("var/first", {grid}, WITH_OUT(var, 0, true, false)).only(kFloats);
  rows.add("var/correction", {sample({3, 4})}, WITH_OUT(var, 1, torch::Scalar(2), true))
      .only("f64");
  rows.add("var/long", {sample({kL})}, WITH_METHOD(var)).only(kFloats);
  rows.add("var/large_mean", {values({3}, {9999, 10000, 10001})}, WITH_METHOD(var)).only("f32");
  rows.add("std", {grid}, WITH_METHOD(std));
  rows.add("std/biased", {sample({3, 4})}, WITH_METHOD(std, false)).only("f64");
  rows.add("std/dim", {grid}, WITH_METHOD(std, 0)).only(kInexact);
  rows.add("std/two_dims", {block}, WITH_OUT(std, {1, 2}, true, true)).only(kFloats);
  rows.add("std/no_spread", {flat}, WITH_METHOD(std)).only("f64").not_smooth();
}

void add_vector_norm_rows(Rows& rows) {
  const Input grid = sample({kN, kM});
  rows.add("norm", {grid}, WITH_METHOD(norm));
  rows.add("norm/1", {grid}, WITH_METHOD(norm, 1)).only(kInexact);
  rows.add("norm/dim", {grid}, WITH_OUT(norm, 2, -1, true)).only(kInexact);
  rows.add("norm/3", {sample({kN, 2, kM})}, WITH_OUT(norm, 3, {0, 2})).only(kInexact);
  rows.add("norm/fraction", {sample({3, 4})}, WITH_OUT(norm, 0.5, 0)).only("f64");
  rows.add("norm/dtype", {sample({3, 4})}, WITH_METHOD(norm, 2, torch::kFloat64)).only(kFloats);
  rows.add("norm/0", {values({2, 2}, {0, 2, -1, 3})}, WITH_METHOD(norm, 0, 1)).only("f32");
  rows.add("norm/infinity", {sample({3, 4})}, WITH_METHOD(norm, kInf, 1)).only(kInexact);
  rows.add("norm/minus_infinity", {sample({3, 4})}, WITH_METHOD(norm, -kInf)).only("f64");
  rows.add("norm/at_zero", {values({2, 2}, {0, 0, 0, 3})}, WITH_METHOD(norm, 2, 1))
      .only("f64")
      .not_smooth();
  rows.add("logsumexp", {grid}, WITH_OUT(logsumexp, -1)).only(kReals);
  rows.add("logsumexp/two_dims", {sample({kN, kM, kK})}, WITH_OUT(logsumexp, {0, 2}, true))
      .only(kFloats);
  rows.add("logsumexp/extremes",
           {values({4, 2}, {1000, 1000, -kInf, -kInf, kInf, 1, -kInf, 2}).constant()},
           WITH_OUT(logsumexp, 1))
      .only(kFloats);
}

// The rows that max and min share with their relatives.
#define EXTREMUM(op, of_dims, position)                                                       \
  rows.add(#op, {sample({kN, kM})}, WITH_METHOD(op));                                         \
  rows.add(#op "/last", {sample({kN, kM})}, WITH_TWO_OUTS(op, -1));                           \
  rows.add(#op "/first", {sample({kN, kM})}, WITH_TWO_OUTS(op, 0, true)).only(kFloats);       \
  rows.add(#op "/ties", {with_ties()}, WITH_METHOD(op)).only("f64").not_smooth();             \
  rows.add(#op "/ties_in_dim", {with_ties()}, WITH_TWO_OUTS(op, 1)).only("f64").not_smooth(); \
  rows.add(#op "/nan", {with_nan()}, WITH_METHOD(op)).only("f32");                            \
  rows.add(#op "/nan_in_dim", {with_nan()}, WITH_TWO_OUTS(op, 1)).only("f32");                \
  rows.add(#of_dims, {sample({kN, kM})}, WITH_OUT(of_dims));                                  \
  rows.add(#of_dims "/two_dims", {sample({kN, kM, 2})}, WITH_OUT(of_dims, {0, -1}, true))     \
      .only(kFloats);                                                                         \
  rows.add(#of_dims "/ties", {with_ties()}, WITH_OUT(of_dims, 1)).only("f64").not_smooth();   \
  rows.add(#of_dims "/nan", {with_nan()}, WITH_OUT(of_dims, 0)).only("f32");                  \
  rows.add(#position, {sample({kN, kM})}, WITH_METHOD(position))                              \
      .differs("bool", "truth values are ordered, as in max and min");                        \
  rows.add(#position "/dim", {sample({kN, kM, 2})}, WITH_OUT(position, -2, true))             \
      .only("i32, f32, f64");                                                                 \
  rows.add(#position "/long_with_ties", {sample({kL})}, WITH_METHOD(position)).only("i32");   \
  rows.add(#position "/nan", {with_nan()}, WITH_METHOD(position, 1)).only("f32")

void add_extremum_rows(Rows& rows) {
  EXTREMUM(max, amax, argmax);
  EXTREMUM(min, amin, argmin);
}

void add_truth_rows(Rows& rows) {
  const Input truths = values({3, 2}, {0, 0, 2, 0, 1, 3});
  const Input grid = mask({kN, kM});
  rows.add("all", {truths}, WITH_METHOD(all));
  rows.add("all/dim", {truths}, WITH_OUT(all, 1))
      .differs("into-i64", "out may have any dtype that holds the result");
  rows.add("all/mask", {grid}, WITH_OUT(all, 0, true)).only("bool");
  rows.add("all/true", {nonzero({kN, kM})}, WITH_METHOD(all)).only("bool, f32");
  rows.add("any", {truths}, WITH_METHOD(any));
  rows.add("any/dim", {truths}, WITH_OUT(any, -1))
      .differs("into-i64", "out may have any dtype that holds the result");
  rows.add("any/mask", {grid}, WITH_OUT(any, 0, true)).only("bool");
  rows.add("any/two_dims", {mask({2, kN, 2})}, WITH_METHOD(any, {0, -1})).only("bool");
  rows.add("any/false", {values({2}, {0, -0.0})}, WITH_METHOD(any)).only("bool, f32");
  const Input sparse = values({2, 3}, {0, 2, 0, -0.0, 1, 3});
  rows.add("count_nonzero", {sparse}, WITH_METHOD(count_nonzero));
  rows.add("count_nonzero/dim", {sparse}, WITH_METHOD(count_nonzero, std::optional<int64_t>(-1)))
      .only("f32");
  const Input bins = values({5}, {3, 0, 3, 1, 3});
  rows.add("bincount", {bins}, WITH_METHOD(bincount)).only("u8, i32, i64").no_replay();
  rows.add("bincount/weights", {bins.as(torch::kInt64), sample({5}).constant().optional()},
           WITH_METHOD(bincount, y, 6))
      .only("i64, f32, f64")
      .no_replay();
  rows.add("bincount/negative", {values({2}, {1, -1})}, WITH_METHOD(bincount)).only("i64");
}

}  // namespace

void add_reduce_rows(Rows& rows) {
  add_sum_rows(rows);
  add_product_rows(rows);
  add_spread_rows(rows);
  add_vector_norm_rows(rows);
  add_extremum_rows(rows);
  add_truth_rows(rows);
}

}  // namespace table
