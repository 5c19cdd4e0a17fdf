// A view does not look at its elements, so most rows here run in one dtype.
#include "tests/ops/table/families.h"

namespace table {
namespace {

void add_reshaping_rows(Rows& rows) {
  const Input grid = sample({kN, kM});
  const Input block = sample({2, 3, 4});
  const Input padded = sample({1, kN, 1, kM});
  rows.add("view", {block}, AS_METHOD(view, {4, 6})).contiguous_only();
  rows.add("view/inferred", {grid}, AS_METHOD(view, {1, -1})).only("f64").contiguous_only();
  rows.add("view/of_a_slice", {block}, CALL(x.slice(2, 0, 4, 2).view({6, 2})))
      .only("f64")
      .contiguous_only();
  rows.add("view/unfit_strides", {sample({2, 3})}, CALL(x.t().view({6})))
      .only("f64")
      .contiguous_only();
  rows.add("view/wrong_count", {block}, AS_METHOD(view, {5, -1})).only("f64");
  rows.add("view/dtype", {sample({2, 4})}, AS_METHOD(view, torch::kInt32))
      .only("u8, i64, f32")
      .contiguous_only();
  rows.add("view_as", {block, sample({6, 4}).constant()}, AS_METHOD(view_as, y))
      .only("f64")
      .contiguous_only();
  rows.add("reshape", {block}, WITH_METHOD(reshape, {4, -1, 2}));
  rows.add("reshape_as", {block, sample({6, 4}).constant()}, AS_METHOD(reshape_as, y)).only("f64");
  rows.add("reshape/flat", {grid}, WITH_METHOD(reshape, {-1})).only("f64");
  rows.add("reshape/copies", {sample({3, 4})}, CALL(x.t().reshape({2, 6})));
  rows.add("reshape/two_inferred", {block}, WITH_METHOD(reshape, {-1, -1})).only("f64");
  rows.add("flatten", {grid}, WITH_METHOD(flatten)).only("f64");
  rows.add("flatten/from", {sample({kN, 2, kM})}, WITH_METHOD(flatten, 1)).only("f64");
  rows.add("flatten/between", {sample({2, kN, 2, kM})}, WITH_METHOD(flatten, -3, -2)).only("f64");
  rows.add("unflatten", {sample({kN, 6})}, WITH_METHOD(unflatten, 1, {2, 3})).only("f64");
  rows.add("unflatten/inferred", {sample({6, kM})}, WITH_METHOD(unflatten, -2, {-1, 2}))
      .only("f64");
  rows.add("squeeze", {padded}, WITH_METHOD(squeeze)).only("f64");
  rows.add("squeeze/dim", {padded}, WITH_METHOD(squeeze, -2)).only("f64");
  rows.add("squeeze/longer_dim", {grid}, WITH_METHOD(squeeze, 0)).only("f64");
  rows.add("squeeze/dims", {padded}, WITH_METHOD(squeeze, {0, 1})).only("f64");
  rows.add("squeeze/in_place", {padded}, CALL(x.clone().squeeze_(0).unsqueeze_(-1))).only("f64");
  rows.add("unsqueeze", {grid}, WITH_METHOD(unsqueeze, 1)).only("f64");
  rows.add("unsqueeze/last", {grid}, WITH_METHOD(unsqueeze, -1)).only("f64");
  rows.add("expand", {sample({kN, 1})}, AS_METHOD(expand, {2, -1, 4}));
  rows.add("expand/to_nothing", {sample({1, 3})}, AS_METHOD(expand, {0, 3})).only("f64");
  rows.add("expand/longer_dim", {sample({2, 3})}, AS_METHOD(expand, {4, 3})).only("f64");
  rows.add("expand_as", {sample({kM}), grid.constant()}, AS_METHOD(expand_as, y)).only("f64");
  rows.add("broadcast_to", {sample({3, 1})}, WITH_METHOD(broadcast_to, {2, 3, 2})).only("f64");
  rows.add("broadcast_tensors", {sample({3, 1}), sample({2})},
           CALL(torch::broadcast_tensors({x, y})))
      .only("f64");
  const Input fixed = sample({2, 3}).constant();
  rows.add("resize_", {fixed}, CALL(x.contiguous().clone().resize_({2, 2}))).only("i64");
  rows.add("resize_/larger", {fixed}, CALL(x.contiguous().clone().resize_({4, 2}).narrow(0, 0, 3)))
      .only("i64");
}

void add_reordering_rows(Rows& rows) {
  const Input block = sample({kN, 2, kM});
  rows.add("transpose", {block}, WITH_METHOD(transpose, 0, -1));
  rows.add("transpose/bad_dim", {sample({2, 3})}, WITH_METHOD(transpose, 0, 2)).only("f64");
  rows.add("transpose/in_place", {sample({kN, kM})},
           CALL(Tensors{x.clone().transpose_(0, -1), x.clone().t_()}))
      .only("f64");
  rows.add("t", {sample({kN, kM})}, WITH_METHOD(t)).only("f64");
  rows.add("t/vector", {sample({3})}, WITH_METHOD(t)).only("f64");
  rows.add("t/three_dims", {sample({2, 2, 2})}, WITH_METHOD(t)).only("f64");
  rows.add("mT", {block}, AS_METHOD(mT)).only("f64, c128").skip("0-dim");
  rows.add("numpy_T", {sample({kN, kM})}, AS_METHOD(numpy_T)).only("f64").skip("0-dim");
  rows.add("permute", {block}, WITH_METHOD(permute, {2, 0, -2})).only("f64");
  rows.add("permute/repeated_dim", {sample({2, 3})}, WITH_METHOD(permute, {0, 0})).only("f64");
  rows.add("movedim", {block}, WITH_METHOD(movedim, 0, -1)).only("f64");
  rows.add("movedim/forward", {block}, WITH_METHOD(movedim, 2, 0)).only("f64");
  rows.add("swapaxes", {block}, WITH_METHOD(swapaxes, 0, 2)).only("f64");
}

void add_part_rows(Rows& rows) {
  const Input grid = sample({kN, kM});
  rows.add("select", {grid}, WITH_METHOD(select, 1, 2));
  rows.add("select/negative", {grid}, WITH_METHOD(select, -2, -1)).only("f64");
  rows.add("select/out_of_range", {sample({2, 3})}, WITH_METHOD(select, 0, 2)).only("f64");
  rows.add("slice", {grid}, WITH_METHOD(slice, 1, 1, 3));
  rows.add("slice/step", {sample({kK, kM})}, WITH_METHOD(slice, 0, 1, std::nullopt, 2)).only("f64");
  rows.add("slice/clamped", {grid}, WITH_METHOD(slice, -1, -3, 100)).only("f64");
  rows.add("slice/reversed", {grid}, WITH_METHOD(slice, 1, 3, 1)).only("f64");
  rows.add("slice/zero_step", {sample({3})}, WITH_METHOD(slice, 0, 0, 3, 0)).only("f64");
  rows.add("narrow", {grid}, WITH_METHOD(narrow, 1, 1, 2)).only("f64");
  rows.add("narrow/negative", {grid}, WITH_METHOD(narrow, -2, -2, 2)).only("f64");
  rows.add("narrow/too_long", {sample({3})}, WITH_METHOD(narrow, 0, 2, 2)).only("f64");
  rows.add("diagonal", {grid}, WITH_METHOD(diagonal));
  rows.add("diagonal/dims", {sample({kN, 2, kM})}, WITH_METHOD(diagonal, -1, 2, 0)).only("f64");
  rows.add("diagonal/outside", {grid}, WITH_METHOD(diagonal, 7)).only("f64");
  rows.add("unfold", {sample({kN, kK})}, AS_METHOD(unfold, 1, 3, 1));
  rows.add("unfold/gaps", {sample({8, kM})}, AS_METHOD(unfold, -2, 2, 3)).only("f64");
  rows.add("as_strided", {sample({12})}, WITH_METHOD(as_strided, {2, 3}, {1, 4}, 1))
      .contiguous_only();
  rows.add("as_strided/overlapping", {sample({3, 4})},
           WITH_METHOD(as_strided, {3, 3, 2}, {2, 1, 0}))
      .only("f64, c128")
      .contiguous_only();
  rows.add("as_strided/of_a_view", {sample({3, 4})}, CALL(x[1].as_strided({2, 2}, {2, 1})))
      .only("f64")
      .contiguous_only();
  rows.add("as_strided/outside", {sample({4})}, WITH_METHOD(as_strided, {3, 2}, {2, 1}))
      .only("f64")
      .contiguous_only();
}

void add_splitting_rows(Rows& rows) {
  rows.add("split", {sample({kN, 5})}, WITH_METHOD(split, 2, 1)).only("i64, f64");
  rows.add("split/sizes", {sample({5, kM})}, WITH_METHOD(split, {1, 0, 4})).only("f64");
  rows.add("split/wrong_sizes", {sample({5})}, WITH_METHOD(split, {1, 3})).only("f64");
  rows.add("split/one_part_used", {sample({kN, 5})}, CALL(x.split(2, -1)[1]))
      .only("f64")
      .skip("0-dim");
  rows.add("split_with_sizes", {sample({kN, 5})}, WITH_METHOD(split_with_sizes, {2, 3}, -1))
      .only("f64");
  rows.add("chunk", {sample({kN, kM})}, WITH_METHOD(chunk, 2)).only("i64, f64");
  rows.add("chunk/fewer_than_asked", {sample({kN, 4})}, WITH_METHOD(chunk, 3, -1)).only("f64");
  rows.add("unbind", {sample({2, kM})}, WITH_METHOD(unbind)).only("i64, f64");
  rows.add("unbind/last", {sample({kN, 3})}, WITH_METHOD(unbind, -1)).only("f64");
}

void add_complex_rows(Rows& rows) {
  const Input grid = sample({kN, kM});
  rows.add("real", {grid}, AS_FUNCTION(real)).only(kComplexes);
  rows.add("real/of_reals", {sample({3})}, AS_FUNCTION(real)).only("i64, f64");
  rows.add("imag", {grid}, AS_FUNCTION(imag)).only(kComplexes);
  rows.add("imag/of_reals", {sample({3})}, AS_FUNCTION(imag)).only("f64");
  rows.add("view_as_real", {grid}, AS_FUNCTION(view_as_real)).only(kComplexes);
  rows.add("view_as_complex", {sample({kN, kM, 2})}, AS_FUNCTION(view_as_complex))
      .contiguous_only();
  rows.add("view_as_complex/no_pairs", {sample({2, 3})}, AS_FUNCTION(view_as_complex)).only("f64");
}

}  // namespace

void add_views_rows(Rows& rows) {
  add_reshaping_rows(rows);
  add_reordering_rows(rows);
  add_part_rows(rows);
  add_splitting_rows(rows);
  add_complex_rows(rows);
}

}  // namespace table
