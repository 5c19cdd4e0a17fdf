#include "tests/ops/table/families.h"

namespace table {
namespace {

void add_moment_rows(Rows& rows) {
  const Input grid = sample({3, 4});
  const Input gaps = values({2, 4}, {1, kNan, -2, 5, kNan, kNan, 3, 0.5});
  rows.add("var_mean", {grid}, AS_FUNCTION(var_mean)).only("i64, f32, f64, c128");
  rows.add("var_mean/biased", {grid}, AS_FUNCTION(var_mean, false)).only("f64");
  rows.add("var_mean/dim", {grid}, AS_FUNCTION(var_mean, {0}, true, true)).only("f64");
  rows.add("std_mean", {grid}, AS_FUNCTION(std_mean)).only(kFloats);
  rows.add("std_mean/correction", {grid}, AS_FUNCTION(std_mean, {-1}, torch::Scalar(2)))
      .only("f64");
  rows.add("nansum", {sample({kN, kM})}, WITH_METHOD(nansum)).only("bool, f32");
  rows.add("nansum/nan", {gaps}, WITH_METHOD(nansum, {0}, true)).only(kFloats).not_smooth();
  rows.add("nansum/dtype", {gaps}, WITH_METHOD(nansum, {1}, false, torch::kInt64)).only("f32");
  rows.add("nanmean", {grid}, WITH_METHOD(nanmean)).only("i64, f32, f64");
  rows.add("nanmean/nan", {gaps}, WITH_METHOD(nanmean, {1})).only(kFloats).not_smooth();
  rows.add("nanmean/dtype", {grid}, WITH_METHOD(nanmean, {0}, true, torch::kFloat64)).only("f32");
  rows.add("aminmax", {distinct({kM})}, WITH_METHOD(aminmax)).only("bool, i64, f32, c64");
  rows.add("aminmax/dim", {distinct({kN, 4})}, WITH_METHOD(aminmax, -1, true)).only("f64");

  const Input counts = indices({4}, {1, 3, 0, 2});
  rows.add("cov", {grid}, WITH_METHOD(cov)).only("bool, i64, f32, f64, c128");
  rows.add("cov/vector", {sample({5})}, WITH_METHOD(cov, 0)).only("f64");
  rows.add("cov/one_observation", {sample({2, 1}).constant()}, WITH_METHOD(cov)).only("f32");
  rows.add("cov/fweights", {grid, counts.optional()}, WITH_METHOD(cov, 1, y)).only("f64");
  rows.add("cov/aweights", {grid, positive({4}).optional()}, WITH_METHOD(cov, 1, {}, y))
      .only("f64");
  rows.add("cov/both", {grid, counts.optional(), positive({4}).optional()},
           WITH_METHOD(cov, 2, y, z))
      .only(kFloats);
  rows.add("corrcoef", {sample({3, 5})}, WITH_METHOD(corrcoef)).only("i64, f32, f64, c128");
  rows.add("corrcoef/vector", {distinct({5})}, WITH_METHOD(corrcoef)).only("f64");

  rows.add("dist", {grid, positive({4})}, WITH_METHOD(dist, y)).only("i64, f32, f64, c128");
  rows.add("dist/p", {grid, positive({4})}, WITH_METHOD(dist, y, 3)).only("f64");
  const Input lines = values({3, 2}, {3, -4, 0.5, 0.25, 1, 2});
  rows.add("renorm", {lines}, WITH_IN_PLACE(renorm, 2, 0, 1.5)).only("i64, f32, f64");
  rows.add("renorm/block", {sample({2, 3, 2})}, WITH_IN_PLACE(renorm, 1, -2, 1)).only("f64");
}

void add_scan_rows(Rows& rows) {
  const Input ties = values({2, 5}, {1, 1, 0, 0, 3, 2, kNan, 4, kNan, -kInf});
  rows.add("cummax", {distinct({kN, kM})}, WITH_METHOD(cummax, -1)).only("bool, i64, f32");
  rows.add("cummax/odd", {distinct({7})}, WITH_METHOD(cummax, 0)).only("f64, c64");
  rows.add("cummax/ties", {ties}, WITH_METHOD(cummax, 1)).only("f64").not_smooth();
  rows.add("cummin", {distinct({2, 6})}, WITH_METHOD(cummin, 1)).only("u8, f64");
  rows.add("cummin/ties", {ties}, WITH_METHOD(cummin, 1)).only("f64").not_smooth();
  rows.add("logcumsumexp", {sample({kN, kM})}, WITH_METHOD(logcumsumexp, -1)).only("f32");
  rows.add("logcumsumexp/first", {unit({7, 2})}, WITH_METHOD(logcumsumexp, 0))
      .only("i64, f64, c128");
  rows.add("logcumsumexp/far_apart", {values({6}, {-2000, -2001, 3, 2, 1500, 1501})},
           WITH_METHOD(logcumsumexp, 0))
      .only("f64");
  rows.add("logcumsumexp/not_finite",
           {values({2, 4}, {-kInf, -kInf, 1, kNan, 1, kInf, kInf, 2}).constant()},
           WITH_METHOD(logcumsumexp, 1))
      .only("f32");

  const Input grid = sample({3, 4});
  rows.add("diff", {sample({kN, kM})}, WITH_METHOD(diff)).only("bool, u8, f32");
  rows.add("diff/twice", {grid}, WITH_METHOD(diff, 2, 0)).only("f64, c128");
  rows.add("diff/too_often", {grid}, WITH_METHOD(diff, 5)).only("f64");
  rows.add("diff/ends", {grid, sample({3, 1}).optional(), sample({3, 2}).optional()},
           WITH_METHOD(diff, 1, 1, y, z))
      .only("f64");
  rows.add("trapezoid", {grid}, AS_FUNCTION(trapezoid)).only("bool, i64, f32, c128");
  rows.add("trapezoid/dx", {grid}, AS_FUNCTION(trapezoid, 0.25, 0)).only("f64");
  rows.add("trapezoid/points", {grid, sample({3})}, AS_FUNCTION(trapezoid, y, 0)).only("i64, f64");
  rows.add("trapezoid/broadcast", {sample({2, 3, 4}), grid}, AS_FUNCTION(trapezoid, y, 1))
      .only("f64");
  rows.add("trapezoid/too_few_points", {grid, sample({3})}, AS_FUNCTION(trapezoid, y)).only("f64");
  rows.add("trapezoid/empty", {sample({2, 0}).constant()}, AS_FUNCTION(trapezoid)).only("f32");
  rows.add("trapz", {grid}, AS_FUNCTION(trapz, 2.0)).only("f64");
  rows.add("trapz/points", {grid, grid}, AS_FUNCTION(trapz, y)).only("f64");
  rows.add("cumulative_trapezoid", {grid}, AS_FUNCTION(cumulative_trapezoid, 3, 0))
      .only("i64, f64");
  rows.add("cumulative_trapezoid/points", {grid, sample({4})}, AS_FUNCTION(cumulative_trapezoid, y))
      .only(kFloats);
}

void add_order_rows(Rows& rows) {
  const Input lines = distinct({3, 6});
  const Input fractions = values({3}, {0.25, 0.5, 0.875});
  const Input gaps = values({3, 4}, {1, kNan, -2, 5, 4, 7, 3, 0.5, kNan, 2, 6, -1});
  rows.add("quantile", {distinct({6})}, WITH_METHOD(quantile, 0.25)).only("i64, f32, f64");
  rows.add("quantile/kept", {lines}, WITH_METHOD(quantile, 1.0, std::nullopt, true)).only("f64");
  rows.add("quantile/several", {lines, fractions}, WITH_METHOD(quantile, y, -1, true))
      .only(kFloats);
  rows.add("quantile/first", {distinct({6})}, CALL(x.view({3, 1, 2}).quantile(0.75, 0)))
      .only("f64");
  rows.add("quantile/0-dim", {sample({})}, WITH_METHOD(quantile, 0.5, 0)).only("f64");
  rows.add("quantile/lower", {lines, fractions.constant()},
           WITH_METHOD(quantile, y, 1, false, "lower"))
      .only("f64");
  rows.add("quantile/higher", {lines}, WITH_METHOD(quantile, 0.25, 1, false, "higher")).only("f64");
  rows.add("quantile/nearest", {lines, fractions.constant()},
           WITH_METHOD(quantile, y, 1, false, "nearest"))
      .only("f64");
  rows.add("quantile/midpoint", {lines}, WITH_METHOD(quantile, 0.25, 1, false, "midpoint"))
      .only("f64");
  rows.add("quantile/nan", {gaps}, WITH_METHOD(quantile, 0.5, 1)).only("f64").not_smooth();
  rows.add("quantile/infinity", {values({2}, {1, kInf}).constant()}, WITH_METHOD(quantile, 1.0))
      .only("f32")
      .differs("f32", "the largest element is infinity, where libtorch gives NaN");
  rows.add("quantile/exact_rank", {distinct({11})}, WITH_METHOD(quantile, 0.7, 0, false, "lower"))
      .only("f32")
      .differs("f32", "libtorch rounds q to float32, and so picks the element before");
  rows.add("nanquantile", {gaps}, WITH_METHOD(nanquantile, 0.25)).only(kFloats).not_smooth();
  rows.add("nanquantile/several", {gaps, fractions}, WITH_METHOD(nanquantile, y, 1))
      .only("f64")
      .not_smooth();
  rows.add("nanmedian", {distinct({6})}, WITH_METHOD(nanmedian)).only("i64, f64");
  rows.add("nanmedian/ties", {values({5}, {1, kNan, 1, 2, -kInf})}, WITH_METHOD(nanmedian))
      .only("f64")
      .not_smooth();
  rows.add("nanmedian/dim", {gaps}, WITH_METHOD(nanmedian, 1, true)).only("f64").not_smooth();

  rows.add("kthvalue", {distinct({kN, kM})}, WITH_METHOD(kthvalue, 1)).only("f32");
  rows.add("kthvalue/kept", {lines}, WITH_METHOD(kthvalue, 4, 1, true)).only("i64, f64");
  rows.add("kthvalue/nan", {gaps}, WITH_METHOD(kthvalue, 4)).only("f64").not_smooth();
  const Input repeats = values({2, 7}, {2, 1, 2, 1, 3, 1, 2, 5, 4, 5, 0, 3, 2, 1});
  rows.add("mode", {repeats}, WITH_METHOD(mode)).only("bool, i64, f64").not_smooth();
  rows.add("mode/kept", {distinct({5})}, WITH_METHOD(mode, 0, true)).only("f64");
  rows.add("msort", {distinct({6})}, CALL(torch::msort(x.view({3, 2})))).only("i64, f64");
  rows.add("msort/vector", {distinct({6})}, WITH_METHOD(msort)).only("f32");

  const Input tenths = values({12}, {0, 0.1, 0.2, 0.3, 0.6, 0.7, 0.9, 1, -1, 2, kInf, kNan});
  rows.add("histc", {sample({kN, kM})}, WITH_METHOD(histc, 5)).only("f32").no_gradient();
  rows.add("histc/edges", {tenths}, WITH_METHOD(histc, 10, 0, 1)).only(kFloats).no_gradient();
  rows.add("histc/no_range", {tenths}, WITH_METHOD(histc)).only("f32").no_gradient();
}

}  // namespace

void add_statistics_rows(Rows& rows) {
  add_moment_rows(rows);
  add_scan_rows(rows);
  add_order_rows(rows);
}

}  // namespace table
