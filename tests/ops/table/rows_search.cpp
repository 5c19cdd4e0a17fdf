#include "tests/ops/table/families.h"

namespace table {
namespace {

Tensors all_three(const std::tuple<Tensor, Tensor, Tensor>& results) {
  return {std::get<0>(results), std::get<1>(results), std::get<2>(results)};
}

void add_binary_search_rows(Rows& rows) {
  const Input edges = values({7}, {-2, -1, 0, 0, 1, 1, 2.5});
  const Input keys = values({2, 4}, {0, 1, -3, 7, 2.5, kNan, -kInf, 0.5});
  const Input lines = values({2, 3}, {-1, 0, 2, 1, 1, 8});
  rows.add("searchsorted", {edges, sample({kN, kM})}, AS_FUNCTION(searchsorted, y))
      .only("i64, f32");
  rows.add("searchsorted/left", {edges, keys}, AS_FUNCTION(searchsorted, y, true)).only("f64, c64");
  rows.add("searchsorted/right", {edges, keys}, AS_FUNCTION(searchsorted, y, false, true))
      .only("i32, f64");
  rows.add("searchsorted/lines", {lines, keys}, AS_FUNCTION(searchsorted, y, false, false, "right"))
      .only("f64");
  rows.add("searchsorted/sorter",
           {values({3}, {2, -1, 0}), keys, indices({3}, {1, 2, 0}).optional()},
           AS_FUNCTION(searchsorted, y, false, false, std::nullopt, z))
      .only("f64");
  rows.add("searchsorted/number", {edges}, AS_FUNCTION(searchsorted, 0.5)).only("i64, f32");
  rows.add("searchsorted/rounded_number", {values({2}, {0.1, 0.2})},
           AS_FUNCTION(searchsorted, 0.1, false, true))
      .only("f32");
  rows.add("searchsorted/wide_number", {values({2}, {1, 200})}, AS_FUNCTION(searchsorted, 300))
      .only("u8")
      .differs("u8", "libtorch wraps the number around to 44");
  rows.add("searchsorted/mixed", {edges.as(torch::kInt64), keys}, AS_FUNCTION(searchsorted, y))
      .only("f32");
  rows.add("searchsorted/empty", {sample({0}), keys}, AS_FUNCTION(searchsorted, y)).only("f32");
  rows.add("searchsorted/nan", {values({3}, {1, 2, kNan}), keys}, AS_FUNCTION(searchsorted, y))
      .only("f32")
      .differs("f32", "NaN is the largest number, as in sort");
  rows.add("bucketize", {keys, edges}, AS_FUNCTION(bucketize, y)).only("i64, f32");
  rows.add("bucketize/number", {edges}, CALL(torch::bucketize(1, x, true, true))).only("f64");
  rows.add("bucketize/matrix", {keys, lines}, AS_FUNCTION(bucketize, y)).only("f64");

  rows.add("isin", {sample({kN, kM}), sample({kK})}, AS_FUNCTION(isin, y)).only("u8, i64");
  rows.add("isin/nan", {keys, values({4}, {kNan, 7, -kInf, 0})}, AS_FUNCTION(isin, y)).only("f32");
  rows.add("isin/invert", {keys, edges}, AS_FUNCTION(isin, y, false, true)).only("f64");
  rows.add("isin/nothing", {keys, sample({0})}, AS_FUNCTION(isin, y, false, true)).only("f64");
  rows.add("isin/one_test", {values({2}, {0.1, 1})}, AS_FUNCTION(isin, 0.1)).only("i64, f32");
  rows.add("isin/one_element", {edges}, CALL(torch::isin(2.5, x))).only("i64, f32");
  rows.add("argwhere", {sample({kN, kM})}, WITH_METHOD(argwhere)).only("bool, f32").no_replay();
}

void add_unique_rows(Rows& rows) {
  const Input grid = sample({kN, kM}).constant();
  const Input runs = values({2, 4}, {2, 2, 1, 1, 1, kNan, kNan, 2}).constant();
  const Input slices = values({5, 3}, {1, 2, 1, 1, 2, 1, 0, 5, 0, 1, 2, 0, 0, 5, 0}).constant();
  rows.add("_unique2", {grid}, CALL(all_three(torch::_unique2(x, true, true, true))))
      .only("bool, i64")
      .no_replay();
  rows.add("_unique2/nan", {runs}, CALL(all_three(torch::_unique2(x, true, false, true))))
      .only("f32")
      .no_replay();
  rows.add("_unique", {slices}, AS_FUNCTION(_unique, true, true)).only("u8, f64").no_replay();
  rows.add("unique_dim", {slices}, CALL(all_three(torch::unique_dim(x, 0, true, true, true))))
      .only("i64, f64")
      .no_replay();
  rows.add("unique_dim/last", {slices}, CALL(all_three(torch::unique_dim(x, -1))))
      .only("bool, f32")
      .no_replay();
  rows.add("unique_consecutive", {grid}, CALL(all_three(torch::unique_consecutive(x, true, true))))
      .only("bool, i64")
      .no_replay();
  rows.add("unique_consecutive/nan", {runs}, CALL(all_three(torch::unique_consecutive(x))))
      .only("f32")
      .no_replay();
  rows.add("unique_consecutive/dim", {slices},
           CALL(all_three(torch::unique_consecutive(x, true, true, 0))))
      .only("f64")
      .no_replay();
}

}  // namespace

void add_search_rows(Rows& rows) {
  add_binary_search_rows(rows);
  add_unique_rows(rows);
}

}  // namespace table
