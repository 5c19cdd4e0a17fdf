#include "tests/ops/table/families.h"

namespace table {
namespace {

void add_concatenation_rows(Rows& rows) {
  const Input grid = sample({kN, kM});
  rows.add("cat", {grid, sample({2, kM})}, NO_METHOD(cat, {x, y}));
  rows.add("cat/last", {grid, sample({kN, 1}), sample({kN, kK})}, NO_METHOD(cat, {x, y, z}, -1))
      .only(kFloats);
  rows.add("cat/same_twice", {grid}, NO_METHOD(cat, {x, x}, 1)).only("f64");
  rows.add("cat/one", {grid}, NO_METHOD(cat, {x})).only("f64");
  rows.add("cat/mixed_dtypes", {sample({2, 3}), sample({1, 3}).as(torch::kFloat32)},
           NO_METHOD(cat, {x, y}));
  rows.add("cat/skips_empty_vector", {sample({0}), sample({2, 3})}, NO_METHOD(cat, {x, y}, 1))
      .only("f64");
  rows.add("cat/wrong_shapes", {sample({2, 3}), sample({2, 4})}, NO_METHOD(cat, {x, y}))
      .only("f64");
  rows.add("cat/nothing", {}, CALL(torch::cat(Tensors{}))).only("f64");
  rows.add("concat", {sample({2, 3}), sample({2, 1})}, NO_METHOD(concat, {x, y}, 1)).only("f64");
  rows.add("stack", {grid, grid}, NO_METHOD(stack, {x, y}));
  rows.add("stack/last", {grid, grid, grid}, NO_METHOD(stack, {x, y, z}, -1)).only(kFloats);
  rows.add("stack/mixed_dtypes", {sample({3}), sample({3}).as(torch::kInt32)},
           NO_METHOD(stack, {x, y}, 1));
  rows.add("stack/wrong_shapes", {sample({2}), sample({3})}, NO_METHOD(stack, {x, y})).only("f64");
  rows.add("hstack", {grid, sample({kN, 2})}, CALL(torch::hstack({x, y}))).only("f64");
  rows.add("hstack/vectors", {sample({3}), sample({})}, CALL(torch::hstack({x, y}))).only("f64");
  rows.add("vstack", {sample({2, 3}), sample({3})}, CALL(torch::vstack({x, y}))).only("f64");
}

void add_repetition_rows(Rows& rows) {
  const Input grid = sample({kN, kM});
  rows.add("repeat", {grid}, AS_METHOD(repeat, {2, 3}));
  rows.add("repeat/more_dims", {grid}, AS_METHOD(repeat, {2, 1, 2}))
      .out(AS_OUT(repeat, {2, 1, 2}))
      .only("f64");
  rows.add("repeat/once", {grid}, AS_METHOD(repeat, {1, 1})).only("f64");
  rows.add("repeat/never", {grid}, AS_METHOD(repeat, {0, 2})).only("f64");
  rows.add("repeat/too_few_dims", {sample({2, 3})}, AS_METHOD(repeat, {2})).only("f64");
  rows.add("repeat_interleave", {grid}, WITH_METHOD(repeat_interleave, 2));
  rows.add("repeat_interleave/dim", {grid}, WITH_METHOD(repeat_interleave, 3, -2)).only("f64");
  rows.add("repeat_interleave/counts", {grid, indices_below(3, {kM})},
           WITH_METHOD(repeat_interleave, y, 1))
      .no_replay();
  rows.add("repeat_interleave/one_count", {grid, indices({1}, {2})},
           WITH_METHOD(repeat_interleave, y, 0))
      .only("f64")
      .no_replay();
  rows.add("repeat_interleave/positions", {indices({3}, {2, 0, 1})},
           NO_METHOD(repeat_interleave, x))
      .only("i64")
      .no_replay();
  rows.add("repeat_interleave/negative", {sample({2}), indices({2}, {2, -1})},
           WITH_METHOD(repeat_interleave, y))
      .only("f64");
  rows.add("tile", {grid}, WITH_METHOD(tile, {2})).only("f64");
  rows.add("tile/more_dims", {sample({3})}, WITH_METHOD(tile, {2, 2})).only("f64");
}

void add_rearranging_rows(Rows& rows) {
  const Input grid = sample({kN, kM});
  const Input block = sample({kN, 2, kM});
  rows.add("flip", {grid}, WITH_METHOD(flip, {-1}));
  rows.add("flip/two_dims", {block}, WITH_OUT(flip, {0, 2})).only("f64");
  rows.add("flip/repeated_dim", {sample({2, 3})}, WITH_METHOD(flip, {1, -1})).only("f64");
  rows.add("roll", {grid}, WITH_METHOD(roll, 1, 1));
  rows.add("roll/flat", {grid}, WITH_OUT(roll, -5)).only("f64");
  rows.add("roll/two_dims", {block}, WITH_METHOD(roll, {-1, 9}, {0, -1})).only("f64");
  rows.add("roll/by_nothing", {sample({3})}, WITH_METHOD(roll, 0, 0)).only("f64");
  rows.add("tril", {grid}, ALL_FORMS(tril));
  rows.add("tril/batched", {block}, ALL_FORMS(tril, 1)).only("f64");
  rows.add("tril/hides_nan", {values({2, 2}, {1, kNan, 2, 3})}, ALL_FORMS(tril)).only("f32");
  rows.add("triu", {grid}, ALL_FORMS(triu));
  rows.add("triu/above", {sample({2, kM, kN})}, ALL_FORMS(triu, 1)).only("bool, f64");
  rows.add("triu/below", {sample({kM, kN})}, ALL_FORMS(triu, -2)).only("f64");
  rows.add("diag/of_vector", {sample({kM})}, WITH_OUT(diag));
  rows.add("diag/of_vector_below", {sample({kM})}, WITH_OUT(diag, -1)).only("f64");
  rows.add("diag/of_matrix", {grid}, WITH_OUT(diag, 1));
  rows.add("constant_pad_nd", {grid}, AS_FUNCTION(constant_pad_nd, {1, 2}));
  rows.add("constant_pad_nd/value", {block}, NO_METHOD(constant_pad_nd, x, {0, 1, 2, 0}, 1.5))
      .only("i64, f64");
  rows.add("constant_pad_nd/crops", {sample({kK, 4})}, AS_FUNCTION(constant_pad_nd, {-1, 2, 1, -2}))
      .only("f64");
  rows.add("constant_pad_nd/odd_list", {sample({3})}, AS_FUNCTION(constant_pad_nd, {1}))
      .only("f64");
}

}  // namespace

void add_join_rows(Rows& rows) {
  add_concatenation_rows(rows);
  add_repetition_rows(rows);
  add_rearranging_rows(rows);
}

}  // namespace table
