#include "tests/ops/table/families.h"

namespace table {
namespace {

void add_constructed_rows(Rows& rows) {
  rows.add("logspace", {}, CALL(torch::logspace(0, 2, 5, 10, options)))
      .only("bool, i64, f32, f64, c128");
  rows.add("logspace/base", {}, CALL(torch::logspace(3, -1, 5, -2, options))).only("f32");
  rows.add("logspace/one", {}, CALL(torch::logspace(1.5, 9, 1, 2, options))).only("i32, f64");
  rows.add("tril_indices", {}, CALL(torch::tril_indices(4, 3, 0, options))).only("i32, i64, f32");
  rows.add("tril_indices/below", {}, CALL(torch::tril_indices(4, 5, -2, options))).only("i64");
  rows.add("triu_indices", {}, CALL(torch::triu_indices(4, 3, -1, options))).only("i64");
  rows.add("triu_indices/none", {}, CALL(torch::triu_indices(2, 3, 7, options))).only("i64");

  const Input matrix = sample({2, 3}), vector = sample({3}), number = sample({});
  rows.add("diag_embed", {sample({kN, 2})}, WITH_METHOD(diag_embed)).only("bool, f32");
  rows.add("diag_embed/dims", {matrix}, WITH_METHOD(diag_embed, 1, 2, 0)).only("f64, c128");
  rows.add("diagflat", {matrix}, WITH_METHOD(diagflat, -1)).only("i64, f64");
  rows.add("block_diag", {matrix, vector, number}, CALL(torch::block_diag({x, y, z})))
      .only("bool, f64, c128");
  rows.add("block_diag/mixed", {sample({2, 0}), mask({2})}, CALL(torch::block_diag({x, y})))
      .only("f32");
  rows.add("fill_diagonal", {sample({kN, kM})}, ONLY_IN_PLACE(fill_diagonal_, 5)).only("f32");
  rows.add("fill_diagonal/wrap", {sample({7, 2})}, ONLY_IN_PLACE(fill_diagonal_, 5, true))
      .only("i64, f64");
  rows.add("fill_diagonal/cube", {sample({2, 2, 2})}, ONLY_IN_PLACE(fill_diagonal_, 5)).only("f64");

  rows.add("kron", {sample({kN, 2}), matrix}, WITH_METHOD(kron, y)).only("i64, f32");
  rows.add("kron/ranks", {vector, sample({2, 1, 2})}, WITH_METHOD(kron, y)).only("f64, c128");
  const Input block = sample({2, 3, 4});
  rows.add("tensordot", {block, sample({4, 2, 3})}, AS_FUNCTION(tensordot, y, {-1, 1}, {0, 2}))
      .only("i64, f32, f64, c128");
  rows.add("tensordot/outer", {matrix, vector}, AS_FUNCTION(tensordot, y, {}, {})).only("f64");
  rows.add("tensordot/all", {matrix, matrix}, AS_FUNCTION(tensordot, y, {0, 1}, {0, 1}))
      .only("f64");
  rows.add("tensordot/broadcast", {sample({2, 1}), block}, AS_FUNCTION(tensordot, y, {1}, {2}))
      .only("f64");
  rows.add("cartesian_prod", {vector, sample({2}), vector}, CALL(torch::cartesian_prod({x, y, z})))
      .only("i64, f64");
}

void add_rearranged_rows(Rows& rows) {
  const Input matrix = sample({2, 3}), vector = sample({3}), number = sample({});
  const Input block = sample({2, 3, 4});
  rows.add("atleast_1d", {number}, AS_FUNCTION(atleast_1d)).only("f64");
  rows.add("atleast_1d/list", {number, matrix}, CALL(torch::atleast_1d({x, y}))).only("f64");
  rows.add("atleast_2d", {vector}, AS_FUNCTION(atleast_2d)).only("f64");
  rows.add("atleast_2d/list", {number, block}, CALL(torch::atleast_2d({x, y}))).only("f64");
  rows.add("atleast_3d", {matrix}, AS_FUNCTION(atleast_3d)).only("f64");
  rows.add("atleast_3d/list", {number, vector}, CALL(torch::atleast_3d({x, y}))).only("f64");
  rows.add("column_stack", {matrix, sample({2})}, CALL(torch::column_stack({x, y})))
      .only("i64, f64");
  rows.add("column_stack/numbers", {number, number}, CALL(torch::column_stack({x, y}))).only("f64");
  rows.add("row_stack", {matrix, vector}, CALL(torch::row_stack({x, y}))).only("f64");
  rows.add("dstack", {matrix, block}, CALL(torch::dstack({x, y}))).only("i64, f64");

  rows.add("tensor_split", {sample({kN, kM})}, WITH_METHOD(tensor_split, 3, -1)).only("f32");
  rows.add("tensor_split/indices", {sample({5})}, WITH_METHOD(tensor_split, {3, 1, -1, 9}))
      .only("f64");
  rows.add("tensor_split/tensor", {block}, WITH_METHOD(tensor_split, torch::tensor({1, 3}), 2))
      .only("f64")
      .no_replay();
  rows.add("tensor_split/count", {vector}, WITH_METHOD(tensor_split, torch::tensor(4)))
      .only("f64")
      .no_replay();
  rows.add("vsplit", {block}, WITH_METHOD(vsplit, 2)).only("f64");
  rows.add("vsplit/uneven", {block}, WITH_METHOD(vsplit, 3)).only("f64");
  rows.add("hsplit", {vector}, WITH_METHOD(hsplit, 3)).only("f64");
  rows.add("hsplit/indices", {block}, WITH_METHOD(hsplit, {1, 2})).only("f64");
  rows.add("dsplit", {block}, WITH_METHOD(dsplit, 2)).only("f64");

  rows.add("rot90", {sample({kN, kM})}, WITH_METHOD(rot90)).only("f32");
  rows.add("rot90/half", {matrix}, WITH_METHOD(rot90, -2)).only("f64");
  rows.add("rot90/back", {block}, WITH_METHOD(rot90, -1, {2, 0})).only("f64");
  rows.add("rot90/whole", {matrix}, WITH_METHOD(rot90, 4)).only("f64");
  rows.add("fliplr", {block}, WITH_METHOD(fliplr)).only("f64");
  rows.add("fliplr/vector", {vector}, WITH_METHOD(fliplr)).only("f64");
  rows.add("flipud", {matrix}, WITH_METHOD(flipud)).only("f64");
  rows.add("ravel", {sample({kN, kM})}, WITH_METHOD(ravel)).only("f32").may_alias();
  rows.add("movedim/lists", {block}, WITH_METHOD(movedim, {0, -1}, {1, 0})).only("f64");
  rows.add("moveaxis", {block}, WITH_METHOD(moveaxis, 0, -1)).only("f64");
  rows.add("moveaxis/lists", {block}, WITH_METHOD(moveaxis, {1, 2}, {0, 1})).only("f64");
  rows.add("swapdims", {block}, WITH_METHOD(swapdims, 0, -1)).only("f64");
  rows.add("swapdims_", {block}, CALL(x.clone().swapdims_(0, -1))).only("f64");
}

void add_flat_index_rows(Rows& rows) {
  const Input grid = sample({3, 4});
  const Input places = indices({2, 2}, {11, 0, -3, 5});
  rows.add("take", {grid, indices_below(12, {kN, 2})}, WITH_METHOD(take, y)).only("bool, f32");
  rows.add("take/negative", {grid, places}, WITH_METHOD(take, y)).only("f64, c128");
  rows.add("take/outside", {sample({3}), places}, WITH_METHOD(take, y)).only("f64");
  rows.add("put", {grid, places, sample({4})}, WITH_IN_PLACE(put, y, z)).only("i64, f64");
  rows.add("put/accumulate", {grid, indices({3}, {2, 7, 2}), sample({3})},
           WITH_IN_PLACE(put, y, z, true))
      .only("f64");
  rows.add("take_along_dim", {grid, indices_below(4, {3, 5})}, WITH_METHOD(take_along_dim, y, -1))
      .only("i64, f64");
  rows.add("take_along_dim/broadcast", {sample({1, 3, 4}), indices({2, 1, 2}, {3, 0, -1, 1})},
           WITH_METHOD(take_along_dim, y, 2))
      .only("f64");
  rows.add("take_along_dim/flat", {grid, indices_below(12, {2, 2})}, WITH_METHOD(take_along_dim, y))
      .only("f64");
  rows.add("masked_scatter", {sample({kN, kM}), mask({kM}), sample({kN, kM})},
           WITH_IN_PLACE(masked_scatter, y, z))
      .only("bool, f32");
  rows.add("masked_scatter/whole", {grid, mask({3, 4}), sample({13})},
           WITH_IN_PLACE(masked_scatter, y, z))
      .only("f64, c128");
  rows.add("masked_scatter/too_few", {grid, mask({3, 4}), sample({1})},
           WITH_IN_PLACE(masked_scatter, y, z))
      .only("f64");
}

// A reduction with the old elements and without.
#define REDUCTION_ROWS(reduce, dtypes)                                     \
  rows.add("scatter_reduce/" reduce, {old, index, source},                 \
           WITH_IN_PLACE(scatter_reduce, 1, y, z, reduce))                 \
      .only(dtypes);                                                       \
  rows.add("scatter_reduce/" reduce "_without_self", {old, index, source}, \
           WITH_IN_PLACE(scatter_reduce, -1, y, z, reduce, false))         \
      .only("i64, f64")

void add_scatter_reduce_rows(Rows& rows) {
  const Input old = values({2, 3}, {1.25, -0.75, 2.5, 0.5, 3.25, -1.5});
  const Input index = indices({2, 5}, {0, 2, 0, 0, 2, 1, 1, 0, 1, 1});
  const Input source = distinct({2, 5});
  REDUCTION_ROWS("sum", "bool, f64, c128");
  REDUCTION_ROWS("mean", "bool, i64, f32, f64");
  REDUCTION_ROWS("prod", "bool, f32, f64, c128");
  REDUCTION_ROWS("amax", "bool, f32, f64, c64");
  REDUCTION_ROWS("amin", "i32, f64");
  rows.add("scatter_reduce/sizes", {sample({3, kM}), indices_below(3, {kN, kM}), sample({kN, kM})},
           WITH_IN_PLACE(scatter_reduce, 0, y, z, "amax"))
      .only("i64");

  rows.add("scatter_reduce/0-dim", {values({}, {1}), indices({}, {0}), values({}, {2})},
           WITH_IN_PLACE(scatter_reduce, 0, y, z, "amax"))
      .only("f64");
  rows.add("scatter_reduce/corner", {old, indices({1, 2}, {1, 1}), source.constant()},
           WITH_IN_PLACE(scatter_reduce, 0, y, z, "amin"))
      .only("f64");

  const Input three = values({3}, {3, 1, 0}), groups = indices({5}, {0, 0, 1, 1, 2});
  const Input tied = values({5}, {3, 3, 2, 2, -kInf});
  rows.add("scatter_reduce/zeros", {three, groups, values({5}, {0, 3, 0, 0, 5})},
           WITH_IN_PLACE(scatter_reduce, 0, y, z, "prod"))
      .only("f64");
  rows.add("scatter_reduce/ties", {three, groups, tied},
           WITH_IN_PLACE(scatter_reduce, 0, y, z, "amax"))
      .only("f64")
      .not_smooth();
  rows.add("scatter_reduce/ties_without_self", {three, groups, tied},
           WITH_IN_PLACE(scatter_reduce, 0, y, z, "amax", false))
      .only("f64")
      .not_smooth()
      .differs("grad", "an old element that is left out takes no share of the gradient");

  const Input of_three = indices({5}, {2, 0, 2, 2, 0});
  rows.add("index_reduce", {old, of_three, source}, WITH_IN_PLACE(index_reduce, 1, y, z, "prod"))
      .only("i64, f64");
  rows.add("index_reduce/mean", {old, of_three, source},
           WITH_IN_PLACE(index_reduce, 1, y, z, "mean", false))
      .only("f64");
  rows.add("index_reduce/amin", {old, of_three, source},
           WITH_IN_PLACE(index_reduce, -1, y, z, "amin", false))
      .only("f64");
  // libtorch has no derivative for these.
  rows.add("scatter/add", {old.constant(), index, source.constant()},
           WITH_IN_PLACE(scatter, 1, y, z, "add"))
      .only("f64");
  rows.add("scatter/multiply_value", {old.constant(), index},
           WITH_IN_PLACE(scatter, 1, y, 2, "multiply"))
      .only("i64, f64");
}

#undef REDUCTION_ROWS

}  // namespace

void add_arrange_rows(Rows& rows) {
  add_constructed_rows(rows);
  add_rearranged_rows(rows);
  add_flat_index_rows(rows);
  add_scatter_reduce_rows(rows);
}

}  // namespace table
