// Other names and rarer forms of operations.
#include "tests/ops/table/families.h"

namespace table {
namespace {

// A function, its method, and a method of another name that writes in place.
#define WITH_ASSIGNMENT(op, in_place, ...) \
  FORMS(op, AS_METHOD(in_place, __VA_ARGS__), nullptr, __VA_ARGS__)
// The row for a tensor and that for a number, with ties.
#define BINARY_ALIAS(op)                                                                \
  rows.add(#op, {values({3}, {1, 2, 5}), values({3}, {3, 2, 4})}, WITH_IN_PLACE(op, y)) \
      .only("i64, f64");                                                                \
  rows.add(#op "/number", {values({3}, {1, 2, 5})}, WITH_IN_PLACE(op, 2)).only("f64")

void add_alias_rows(Rows& rows) {
  const Input four = sample({4}), divisors = nonzero({4});
  BINARY_ALIAS(multiply);
  BINARY_ALIAS(divide);
  BINARY_ALIAS(true_divide);
  BINARY_ALIAS(subtract);
  BINARY_ALIAS(greater);
  BINARY_ALIAS(greater_equal);
  BINARY_ALIAS(less);
  BINARY_ALIAS(less_equal);
  BINARY_ALIAS(not_equal);
  rows.add("absolute", {four}, WITH_IN_PLACE(absolute)).only("f64");
  rows.add("negative", {four}, WITH_IN_PLACE(negative)).only("f64");
  rows.add("fix", {values({2}, {-1.5, 2.5})}, WITH_IN_PLACE(fix)).only("f64");
  rows.add("positive", {four}, WITH_METHOD(positive)).only("bool, f64");
  rows.add("subtract/alpha", {four, four}, WITH_IN_PLACE(subtract, y, 3)).only("f64");
  rows.add("divide/trunc", {four, divisors}, WITH_IN_PLACE(divide, y, "trunc")).only("i64");
  rows.add("divide/floor", {four}, WITH_IN_PLACE(divide, 2, "floor")).only("i64");
  rows.add("floor_divide/in_place", {four, divisors}, WITH_IN_PLACE(floor_divide, y)).only("i64");
  rows.add("floor_divide/number_in_place", {four}, WITH_IN_PLACE(floor_divide, 2)).only("i64");
  rows.add("clip/tensors",
           {values({3}, {-3, 0.5, 4}), values({1}, {-1}).optional(), values({1}, {2}).optional()},
           WITH_IN_PLACE(clip, y, z))
      .only("f64");
  rows.add("rsub", {four, four}, AS_FUNCTION(rsub, y, 2)).only("i64, f64");
  rows.add("rsub/number", {four}, AS_FUNCTION(rsub, 0.5, 3)).only("i64, f64");
  rows.add("concatenate", {four, four}, CALL(torch::concatenate({x, y}))).only("f64");
  rows.add("conj_physical", {four}, WITH_IN_PLACE(conj_physical)).only("c128");
  rows.add("conj_physical/real", {four}, WITH_METHOD(conj_physical)).only("f64");
  rows.add("resolve_conj", {four}, WITH_METHOD(resolve_conj)).only("c128");
  rows.add("resolve_neg", {four}, WITH_METHOD(resolve_neg)).only("f64");
}

void add_bit_rows(Rows& rows) {
  const Input four = sample({4});
  rows.add("__and__", {four, four}, WITH_ASSIGNMENT(__and__, __iand__, y)).only("bool, i64");
  rows.add("__or__", {four}, WITH_ASSIGNMENT(__or__, __ior__, 5)).only("i64");
  rows.add("__xor__", {four, four}, WITH_ASSIGNMENT(__xor__, __ixor__, y)).only("i64");
  rows.add("__lshift__", {four}, WITH_ASSIGNMENT(__lshift__, __ilshift__, 2)).only("i64");
  rows.add("__rshift__", {four}, WITH_ASSIGNMENT(__rshift__, __irshift__, 1)).only("i64");
  rows.add("bitwise_and/number_first", {four}, CALL(torch::bitwise_and(6, x))).only("i32");
  rows.add("bitwise_or/number_first", {four}, CALL(torch::bitwise_or(6, x))).only("i32");
  rows.add("bitwise_xor/number_first", {four}, CALL(torch::bitwise_xor(6, x))).only("i32");

  const Input numbers = values({2, 1}, {-77, 101});
  const Input counts = values({9}, {0, 1, 5, 7, 8, 31, 32, 64, -1});
  const char* const dtypes = "bool, u8, i32, i64, f32";
  rows.add("bitwise_left_shift", {numbers, counts}, WITH_METHOD(bitwise_left_shift, y))
      .only(dtypes);
  rows.add("bitwise_right_shift", {numbers, counts}, WITH_METHOD(bitwise_right_shift, y))
      .only(dtypes);
  rows.add("bitwise_left_shift/number", {four}, WITH_IN_PLACE(bitwise_left_shift, 6))
      .only(kIntegral);
  rows.add("bitwise_right_shift/number", {four}, WITH_IN_PLACE(bitwise_right_shift, 1))
      .only(kIntegral);
  rows.add("bitwise_left_shift/number_first", {counts}, CALL(torch::bitwise_left_shift(3, x)))
      .only("i32");
  rows.add("bitwise_right_shift/number_first", {counts}, CALL(torch::bitwise_right_shift(-99, x)))
      .only("i32");
}

void add_rare_product_rows(Rows& rows) {
  const char* const dtypes = "i64, f64, c128";
  const Input two = sample({2}), three = sample({3}), matrix = sample({2, 3});
  const Input nans = values({1}, {kNan}).constant();
  rows.add("ger", {two, three}, WITH_METHOD(ger, y)).only("f64");
  rows.add("inner", {matrix, sample({2, 1, 3})}, WITH_METHOD(inner, y)).only(dtypes);
  rows.add("inner/vectors", {sample({kN}), sample({kN})}, WITH_METHOD(inner, y)).only("f64");
  rows.add("inner/mismatch", {matrix, two}, WITH_METHOD(inner, y)).only("f64");
  rows.add("vdot", {three, three}, WITH_METHOD(vdot, y)).only(dtypes);
  rows.add("addmv", {two, matrix, three}, WITH_IN_PLACE(addmv, y, z, 2, 3)).only(dtypes);
  rows.add("addmv/broadcast", {sample({}), matrix, three}, WITH_IN_PLACE(addmv, y, z)).only("f64");
  rows.add("addmv/no_beta", {nans, matrix, three}, WITH_METHOD(addmv, y, z, 0)).only("f64");
  rows.add("addr", {matrix, two, three}, WITH_IN_PLACE(addr, y, z, 2, 3)).only(dtypes);
  rows.add("addr/broadcast", {three, two, three}, WITH_IN_PLACE(addr, y, z)).only("bool, f32");
  rows.add("addr/no_beta", {nans, two, three}, WITH_METHOD(addr, y, z, 0)).only("f64");
  const Input left = sample({2, 2, 3}), right = sample({2, 3, 1});
  rows.add("addbmm", {sample({2, 1}), left, right}, WITH_IN_PLACE(addbmm, y, z, 2, 3)).only(dtypes);
  rows.add("baddbmm/in_place", {sample({2, 2, 1}), left, right}, WITH_IN_PLACE(baddbmm, y, z, 2, 3))
      .only("f64");
  rows.add("cumprod/in_place", {matrix}, WITH_IN_PLACE(cumprod, 1)).only("i64, f64");
}

// Answers to questions about x, as a tensor beside it.
#define ANSWERS(...) CALL(torch::tensor({__VA_ARGS__}, x.options().dtype(torch::kInt64)))

void add_layout_rows(Rows& rows) {
  const Input matrix = sample({2, 3});
  rows.add("range", {}, CALL(torch::range(1, 7, 2, options))).only("i64, f32");
  rows.add("range/fractions", {}, CALL(torch::range(1, 0, -0.25, options))).only("f64");
  rows.add("range/default_dtype", {}, CALL(torch::range(2, 4, torch::device(options.device()))))
      .only("f32");
  rows.add("range/wrong_way", {}, CALL(torch::range(1, 0, 1, options))).only("f32");
  rows.add("new_empty_strided", {matrix}, CALL(x.new_empty_strided({2, 2}, {1, 2}).fill_(1)))
      .only("i32");
  rows.add("alias", {matrix}, WITH_METHOD(alias)).only("f64");
  rows.add("expand/implicit", {matrix}, AS_METHOD(expand, {2, 2, 3}, true)).only("f64");
  rows.add("swapaxes_", {matrix}, CALL(x.clone().swapaxes_(0, 1) * 2)).only("f64");
  rows.add("operator[]/scalar", {matrix}, CALL(x[torch::Scalar(1)])).only("f64");
  rows.add("nonzero_numpy", {mask({2, 3})}, WITH_METHOD(nonzero_numpy)).only("bool").no_replay();
  rows.add("count_nonzero/dims", {values({2, 2, 2}, {0, 1, 2, 3, 0, 0, 4, 5})},
           WITH_METHOD(count_nonzero, {0, -1}))
      .only("bool, f64");
  rows.add("index_fill/tensor", {matrix, indices({3}, {2, 0, 2}), sample({})},
           WITH_IN_PLACE(index_fill, 1, y, z))
      .only("i64, f64");

  rows.add("result_type", {matrix, sample({}).as(torch::kInt32)},
           CALL(Tensors{y.to(torch::result_type(x, y)), y.to(torch::result_type(x, 0.5)),
                        y.to(torch::result_type(2, x)), y.to(torch::result_type(2, 0.5))}))
      .only("bool, u8, f64")
      .no_gradient()
      .may_alias();
  const auto ask = [&](const char* name, Call call) {
    rows.add(name, {matrix}, call).only("i64").contiguous_only().no_replay();
  };
  ask("is_conj", ANSWERS(x.is_conj()));
  ask("is_neg", ANSWERS(x.is_neg()));
  ask("is_non_overlapping_and_dense", ANSWERS(x.t().is_non_overlapping_and_dense(),
                                              x.narrow(1, 0, 2).is_non_overlapping_and_dense()));
  ask("packed_accessor32", ANSWERS(x.packed_accessor32<int64_t, 2>().size(1)));
  ask("packed_accessor64", ANSWERS(x.packed_accessor64<int64_t, 2>().stride(0)));
}

}  // namespace

void add_aliases_rows(Rows& rows) {
  add_alias_rows(rows);
  add_bit_rows(rows);
  add_rare_product_rows(rows);
  add_layout_rows(rows);
}

}  // namespace table
