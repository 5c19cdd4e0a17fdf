#include "tests/ops/table/families.h"

// x[index] = value, through a copy and in place.
#define ASSIGN(index, value)                                                               \
  ::table::Forms {                                                                         \
    CALL(assign(x.clone(), index, value)), nullptr, CALL(assign(x, index, value)), nullptr \
  }

namespace table {
namespace {

using torch::indexing::Ellipsis;
using torch::indexing::None;
using torch::indexing::Slice;

template <class Value>
Tensor assign(const Tensor& x, int64_t index, const Value& value) {
  x[index] = value;
  return x;
}

void add_basic_index_rows(Rows& rows) {
  const Input grid = sample({kN, kM});
  const Input block = sample({kN, kM, 2});
  rows.add("operator[]", {grid}, CALL(x[1]));
  rows.add("operator[]/twice", {grid}, CALL(x[-1][2])).only("f64");
  rows.add("operator[]/tensor", {grid, indices({}, {2})}, CALL(x[y])).only("f64").no_replay();
  rows.add("operator[]/assign_number", {grid}, ASSIGN(1, 5));
  rows.add("operator[]/assign_tensor", {grid, sample({kM})}, ASSIGN(-1, y));
  rows.add("index/integers", {block}, AS_METHOD(index, {1, -2})).only("f64");
  rows.add("index/slices", {block}, AS_METHOD(index, {Slice(1), Slice(None, -1, 2)})).only("f64");
  rows.add("index/none", {grid}, AS_METHOD(index, {None, Slice(), None, 0})).only("f64");
  rows.add("index/ellipsis", {block}, AS_METHOD(index, {Ellipsis, 1})).only("f64");
  rows.add("index/ellipsis_between", {block}, AS_METHOD(index, {0, "...", None, Slice(1, 2)}))
      .only("f64");
  rows.add("index/true", {grid}, AS_METHOD(index, {true})).only("f64").may_alias().no_replay();
  rows.add("index/false", {grid}, AS_METHOD(index, {Slice(), false})).only("f64").no_replay();
  rows.add("index/too_many", {sample({2})}, AS_METHOD(index, {0, 0})).only("f64");
}

void add_tensor_index_rows(Rows& rows) {
  const Input grid = sample({kN, kM});
  const Input block = sample({kN, kM, 2});
  const Input of_n = indices_below(kN, {kK});
  const Input of_m = indices_below(kM, {kK});
  const Input of_two = indices_below(2, {kK});
  rows.add("index/rows", {grid, of_n}, AS_METHOD(index, {y}));
  rows.add("index/columns", {grid, indices_below(kM, {2, kK})}, AS_METHOD(index, {Slice(), y}))
      .only(kFloats);
  rows.add("index/negative", {sample({4, kM}), indices({3}, {-1, 0, -4})}, AS_METHOD(index, {y}))
      .only("f64");
  rows.add("index/int32", {grid, of_n.as(torch::kInt32)}, AS_METHOD(index, {y})).only("f64");
  rows.add("index/no_indices", {sample({3, 4}), indices({0}, {})}, AS_METHOD(index, {y}))
      .only("f64");
  rows.add("index/pairs", {grid, of_n, of_m}, AS_METHOD(index, {y, z})).only("i64, f64");
  rows.add("index/broadcast", {block, indices_below(kN, {2, 1}), of_m}, AS_METHOD(index, {y, z}))
      .only("f64");
  rows.add("index/adjacent", {block, of_m, of_two}, AS_METHOD(index, {Slice(1), y, z})).only("f64");
  rows.add("index/apart", {block, of_n, of_two}, AS_METHOD(index, {y, Slice(), z})).only("f64");
  rows.add("index/apart_by_none", {block, of_m, of_two}, AS_METHOD(index, {Slice(), y, None, z}))
      .only("f64");
  rows.add("index/integer_and_tensor", {block, of_two}, AS_METHOD(index, {1, Slice(), y}))
      .only("f64");
  rows.add("index/ellipsis_and_tensor", {block, of_two}, AS_METHOD(index, {Ellipsis, y}))
      .only("f64");
  rows.add("index/function", {sample({3, 4}), indices({2}, {2, 0})}, NO_METHOD(index, x, {y}))
      .only("f64");
  rows.add("index/mask", {grid, mask({kN, kM})}, AS_METHOD(index, {y})).no_replay();
  rows.add("index/leading_mask", {block, mask({kN, kM})}, AS_METHOD(index, {y}))
      .only("f64")
      .no_replay();
  rows.add("index/trailing_mask", {block, mask({kM, 2})}, AS_METHOD(index, {Ellipsis, y}))
      .only("f64")
      .no_replay();
  rows.add("index/mask_and_tensor",
           {sample({3, kM, 2}), values({3}, {1, 0, 1}).as(torch::kBool), indices({2}, {1, 0})},
           AS_METHOD(index, {y, Slice(), z}))
      .only("f64")
      .no_replay();
  rows.add("index/out_of_range", {sample({3}), indices({2}, {0, 3})}, AS_METHOD(index, {y}))
      .only("f64");
  rows.add("index/wrong_mask", {sample({3}), mask({4})}, AS_METHOD(index, {y})).only("f64");
  rows.add("index/floats", {sample({3}), values({1}, {1})}, AS_METHOD(index, {y})).only("f64");
}

void add_index_put_rows(Rows& rows) {
  const Input grid = sample({kN, kM});
  const Input tall = sample({4, kM});
  const Input two_rows = indices({2}, {3, -4});
  rows.add("index_put/number", {grid}, ONLY_IN_PLACE(index_put_, {Slice(), 1}, 5));
  rows.add("index_put/slice", {tall, sample({kM})},
           ONLY_IN_PLACE(index_put_, {Slice(None, None, 2)}, y))
      .only("f64");
  rows.add("index_put/leading_ones", {tall, sample({1, 1, kM})}, ONLY_IN_PLACE(index_put_, {2}, y))
      .only("f64");
  rows.add("index_put/none_and_ellipsis", {grid, sample({kN})},
           ONLY_IN_PLACE(index_put_, {None, Ellipsis, 0}, y))
      .only("f64");
  rows.add("index_put/rows", {tall, two_rows, sample({2, kM})}, ONLY_IN_PLACE(index_put_, {y}, z));
  rows.add("index_put/broadcast", {tall, two_rows, sample({kM})}, ONLY_IN_PLACE(index_put_, {y}, z))
      .only("f64");
  rows.add("index_put/apart", {sample({4, kM, 3}), two_rows, indices({2}, {0, 2}), sample({2, kM})},
           ONLY_IN_PLACE(index_put_, {y, Slice(), z}, w))
      .only("f64");
  rows.add("index_put/repeated", {grid, indices_below(kM, {kK})},
           ONLY_IN_PLACE(index_put_, {Slice(), y}, 2))
      .only("f64");
  rows.add("index_put/accumulate", {grid, indices_below(kN, {kK}), sample({kK, kM})},
           ONLY_IN_PLACE(index_put_, {y}, z, true))
      .only("i64, f32, f64");
  rows.add("index_put/function", {sample({4, 3}), two_rows, sample({3})},
           NO_METHOD(index_put, x, {y}, z))
      .only("f64");
  rows.add("index_put/mask", {grid, mask({kN, kM})}, ONLY_IN_PLACE(index_put_, {y}, 3));
  rows.add("index_put/mask_one_value", {grid, mask({kN, kM}), sample({})},
           ONLY_IN_PLACE(index_put_, {y}, z))
      .only("f64");
  rows.add("index_put/mask_values",
           {sample({kN, 3}), values({3}, {1, 0, 1}).as(torch::kBool), sample({kN, 2})},
           ONLY_IN_PLACE(index_put_, {Slice(), y}, z))
      .only("f64")
      .no_replay();
  rows.add("index_put/out_of_range", {sample({3}), indices({2}, {0, 3})},
           ONLY_IN_PLACE(index_put_, {y}, 1))
      .only("f64");
  rows.add("index_put/wrong_shape", {sample({4}), two_rows, sample({3})},
           ONLY_IN_PLACE(index_put_, {y}, z))
      .only("f64");
}

void add_gather_rows(Rows& rows) {
  const Input grid = sample({kN, kM});
  const Input bad = indices({2}, {0, 3});
  rows.add("index_select", {grid, indices_below(kN, {kK})}, WITH_OUT(index_select, 0, y));
  rows.add("index_select/middle", {sample({kN, kM, 2}), indices_below(kM, {kK})},
           WITH_OUT(index_select, -2, y))
      .only(kFloats);
  rows.add("index_select/int32", {grid, indices_below(kM, {kK}).as(torch::kInt32)},
           WITH_OUT(index_select, 1, y))
      .only("f64");
  rows.add("index_select/long", {sample({5, 2}), indices_below(5, {kL})},
           WITH_OUT(index_select, 0, y))
      .only("f64");
  rows.add("index_select/out_of_range", {sample({3}), bad}, WITH_OUT(index_select, 0, y))
      .only("f64");
  rows.add("gather", {grid, indices_below(kM, {kN, kK})}, WITH_OUT(gather, 1, y));
  rows.add("gather/smaller_index", {sample({kN, kM, 3}), indices_below(kN, {kK, kM, 2})},
           WITH_OUT(gather, -3, y))
      .only(kFloats);
  rows.add("gather/out_of_range", {sample({3}), bad}, WITH_OUT(gather, 0, y)).only("f64");
  rows.add("gather/negative", {sample({3}), indices({1}, {-1})}, WITH_OUT(gather, 0, y))
      .only("f64");
  rows.add("gather/larger_index", {sample({2, 3}), indices_below(3, {3, 2})},
           WITH_OUT(gather, 1, y))
      .only("f64");
}

void add_scatter_rows(Rows& rows) {
  const Input grid = sample({kN, kM});
  const Input bad = indices({2}, {0, 3});
  const Input one_each = indices_below(kM, {kN, 1});
  const char* unchecked = "libtorch skips the range check when the tensor is empty";
  rows.add("index_add", {grid, indices_below(kN, {kK}), sample({kK, kM})},
           ALL_FORMS(index_add, 0, y, z))
      .differs("n=0", unchecked);
  rows.add("index_add/alpha", {grid, indices_below(kM, {kK}), sample({kN, kK})},
           ALL_FORMS(index_add, -1, y, z, 3))
      .only("i64, f64, c128")
      .differs("m=0", unchecked);
  rows.add("index_add/out_of_range", {sample({3}), bad, sample({2})}, ALL_FORMS(index_add, 0, y, z))
      .only("f64");
  rows.add("scatter", {grid, one_each, sample({kN, 1})}, ALL_FORMS(scatter, 1, y, z));
  rows.add("scatter/first_dim", {sample({3, 3}), indices({2, 2}, {2, 0, 1, 2}), sample({2, 2})},
           ALL_FORMS(scatter, -2, y, z))
      .only("f64");
  rows.add("scatter/larger_source", {grid, one_each, grid.constant()}, ALL_FORMS(scatter, 1, y, z))
      .only("f64");
  rows.add("scatter/number", {grid, indices_below(kM, {kN, 3})}, ALL_FORMS(scatter, 1, y, 1));
  rows.add("scatter/out_of_range", {sample({3}), bad}, ALL_FORMS(scatter, 0, y, 1)).only("f64");
  rows.add("scatter_add", {grid, indices_below(kM, {kN, kK}), sample({kN, kK})},
           ALL_FORMS(scatter_add, 1, y, z));
  rows.add("scatter_add/first_dim", {grid, indices_below(kN, {kK, kM}), sample({kK, kM})},
           ALL_FORMS(scatter_add, 0, y, z))
      .only(kFloats);
  rows.add("scatter_add/out_of_range", {sample({3}), bad, sample({2})},
           ALL_FORMS(scatter_add, 0, y, z))
      .only("f64");
  const Input ends = indices({2}, {3, 0});
  rows.add("index_fill", {sample({kN, 4}), ends}, WITH_IN_PLACE(index_fill, -1, y, 2))
      .only("i64, f64");
  rows.add("index_fill/out_of_range", {sample({3}), ends}, WITH_IN_PLACE(index_fill, 0, y, 2))
      .only("f64");
  rows.add("index_copy", {sample({kN, 4}), ends, sample({kN, 2})},
           WITH_IN_PLACE(index_copy, 1, y, z))
      .only("i64, f64");
  rows.add("index_copy/misfit", {sample({2, 4}), ends, sample({1, 2})},
           WITH_IN_PLACE(index_copy, 1, y, z))
      .only("f64");
}

void add_mask_rows(Rows& rows) {
  const Input grid = sample({kN, kM});
  const Input chosen = mask({kN, kM});
  rows.add("masked_fill", {grid, chosen}, WITH_IN_PLACE(masked_fill, y, 2));
  rows.add("masked_fill/infinity", {grid.constant(), mask({kM})},
           WITH_IN_PLACE(masked_fill, y, -kInf))
      .only(kFloats);
  rows.add("masked_fill/tensor", {grid, mask({kN, 1}), sample({})}, ALL_FORMS(masked_fill, y, z))
      .only("i64, f64, c128");
  rows.add("masked_fill/larger_mask", {sample({kM}), chosen}, WITH_IN_PLACE(masked_fill, y, 2))
      .only("f64");
  rows.add("masked_fill/not_a_mask", {sample({3}), sample({3})}, WITH_IN_PLACE(masked_fill, y, 2))
      .only("i64, f64");
  rows.add("masked_select", {grid, chosen}, WITH_OUT(masked_select, y)).no_replay();
  rows.add("masked_select/broadcast", {sample({kN, 1}), mask({2, 1, kM})},
           WITH_OUT(masked_select, y))
      .only("f64")
      .no_replay();
  rows.add("where", {grid, grid, chosen}, NO_METHOD(where, z, x, y));
  rows.add("where/method", {grid, grid, chosen}, AS_METHOD(where, z, y)).only("f64");
  rows.add("where/broadcast", {sample({kN, 1}), sample({}), mask({kM})}, NO_METHOD(where, z, x, y))
      .only("f64");
  rows.add("where/mixed_dtypes", {sample({4}), sample({4}).as(torch::kFloat32), mask({4})},
           NO_METHOD(where, z, x, y));
  rows.add("where/number_second", {grid, chosen}, CALL(torch::where(y, x, 0.5)));
  rows.add("where/number_first", {grid, chosen}, CALL(torch::where(y, 2, x)));
  rows.add("where/numbers", {chosen}, CALL(Tensors{torch::where(x, 1, 2), torch::where(x, 1.5, 0)}))
      .only("f32");
  rows.add("where/hides_nan", {values({2}, {kNan, 1}), values({2}, {2, kInf})},
           CALL(torch::where(x.isnan(), y, x)))
      .only(kFloats);
  rows.add("where/positions", {mask({kN, 2, kM})}, AS_FUNCTION(where)).only("f32").no_replay();
  rows.add("nonzero", {values({2, 3}, {0, 2, -0.0, kNan, 1, 0.5})}, WITH_OUT(nonzero)).no_replay();
  rows.add("nonzero/mask", {mask({kN, kM, kK})}, WITH_OUT(nonzero)).only("f32").no_replay();
  rows.add("one_hot", {indices_below(kM, {kN, kK})}, AS_FUNCTION(one_hot)).only("i64").no_replay();
  rows.add("one_hot/classes", {probability({kN})}, AS_FUNCTION(one_hot, 5)).only("i64, f32");
  rows.add("one_hot/too_few_classes", {indices({2}, {0, 3})}, AS_FUNCTION(one_hot, 3)).only("i64");
  rows.add("one_hot/negative", {indices({2}, {1, -1})}, AS_FUNCTION(one_hot)).only("i64");
}

}  // namespace

void add_indexing_rows(Rows& rows) {
  add_basic_index_rows(rows);
  add_tensor_index_rows(rows);
  add_index_put_rows(rows);
  add_gather_rows(rows);
  add_scatter_rows(rows);
  add_mask_rows(rows);
}

}  // namespace table
