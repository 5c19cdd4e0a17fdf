#include "tests/ops/table/families.h"

namespace table {
namespace {

// For dtypes that can be stored but not computed in.
Tensor round_trip(const Tensor& x, ScalarType narrow) { return x.to(narrow).to(torch::kFloat64); }

void add_dtype_rows(Rows& rows) {
  const Input grid = sample({kN, kM});
  rows.add("to/bool", {values({5}, {0, 2, -1, 0.5, kNan})}, AS_METHOD(to, torch::kBool));
  rows.add("to/uint8", {positive({kN, kM})}, AS_METHOD(to, torch::kUInt8)).only(kReals);
  rows.add("to/int32", {grid}, AS_METHOD(to, torch::kInt32)).only(kReals);
  rows.add("to/int64", {grid}, AS_METHOD(to, torch::kInt64)).only(kReals);
  rows.add("to/float32", {grid}, AS_METHOD(to, torch::kFloat32)).only(kReals).edges("f64");
  rows.add("to/float64", {grid}, AS_METHOD(to, torch::kFloat64)).edges("f32");
  rows.add("to/complex64", {grid}, AS_METHOD(to, torch::kComplexFloat));
  rows.add("to/complex128", {grid}, AS_METHOD(to, torch::kComplexDouble));
  rows.add("to/wraps_integers", {indices({3}, {-1, 256, 300})}, AS_METHOD(to, torch::kUInt8))
      .only("i64");
  rows.add("to/int8", {grid}, CALL(round_trip(x, torch::kInt8))).only(kReals).no_gradient();
  rows.add("to/int16", {grid}, CALL(round_trip(x, torch::kInt16))).only(kReals).no_gradient();
  rows.add("to/float16", {grid}, CALL(round_trip(x, torch::kFloat16)))
      .only(kReals)
      .edges("f32")
      .not_smooth();
  rows.add("to/bfloat16", {grid}, CALL(round_trip(x, torch::kBFloat16)))
      .only(kReals)
      .edges("f32")
      .not_smooth();
  rows.add("to/options", {sample({3}).as(torch::kFloat64)}, AS_METHOD(to, options)).only(kInexact);
  rows.add("to/device", {grid}, AS_METHOD(to, options.device())).only("f64");
  rows.add("to/forced_copy", {grid}, AS_METHOD(to, torch::kFloat64, false, true)).only(kFloats);
  rows.add("toType", {grid}, AS_METHOD(toType, torch::kFloat64)).only("i32, f32, f64");
  rows.add("type_as", {positive({3}).as(torch::kFloat64), sample({2}).constant()},
           AS_METHOD(type_as, y));
  rows.add("cpu", {grid}, AS_METHOD(cpu)).only("f64").may_alias().on_host();
}

void add_copy_rows(Rows& rows) {
  const Input grid = sample({kN, kM});
  rows.add("clone", {grid}, WITH_METHOD(clone)).edges();
  rows.add("contiguous", {grid}, AS_METHOD(contiguous)).only("f64");
  rows.add("contiguous/permuted", {sample({3, 4, kK})}, CALL(x.permute({2, 0, 1}).contiguous()));
  rows.add("detach", {grid}, AS_METHOD(detach)).no_gradient();
  rows.add("copy", {grid, grid}, ONLY_IN_PLACE(copy_, y));
  rows.add("copy/broadcast", {grid, sample({kM})}, ONLY_IN_PLACE(copy_, y));
  rows.add("copy/converts", {grid, positive({kN, 1}).as(torch::kFloat64)}, ONLY_IN_PLACE(copy_, y));
  rows.add("copy/wrong_shape", {sample({3}), sample({2, 3})}, ONLY_IN_PLACE(copy_, y)).only("f32");
  rows.add("fill", {grid}, ONLY_IN_PLACE(fill_, 2.5));
  rows.add("fill/tensor", {grid, sample({})}, ONLY_IN_PLACE(fill_, y));
  rows.add("fill/out_of_range", {sample({2})}, ONLY_IN_PLACE(fill_, 1e12)).only("u8, i32, i64");
  rows.add("zero", {grid}, ONLY_IN_PLACE(zero_)).edges("f32");
}

void add_question_rows(Rows& rows) {
  const Input grid = sample({kN, kM});
  rows.add("item", {sample({1, 1})}, CALL(torch::full({}, x.item(), options)))
      .no_gradient()
      .no_replay();
  rows.add("item/many", {sample({2})}, CALL(torch::full({}, x.item(), options))).only("f32");
  rows.add("equal", {grid, grid}, CALL(torch::tensor({torch::equal(x, y), x.equal(x.clone())})))
      .no_replay();
  rows.add("equal/shapes", {values({2}, {1, 1}), values({1}, {1})},
           CALL(torch::tensor({x.equal(y)})))
      .only("f32");
  rows.add("equal/nan", {values({2}, {1, kNan})}, CALL(torch::tensor({x.equal(x.clone())})))
      .only(kInexact)
      .no_replay();
  rows.add(
          "allclose", {values({2}, {1, 100}), values({2}, {1, 100.0005})},
          CALL(torch::tensor({torch::allclose(x, y), x.allclose(y, 1e-7), x.allclose(y, 0, 1e-3)})))
      .no_replay();
  rows.add("isclose", {grid, sample({kM})}, WITH_METHOD(isclose, y, 0.5, 0.3)).edges("f32");
  rows.add("allclose/nan", {values({3}, {kInf, kNan, 2})},
           CALL(torch::tensor({x.allclose(x), x.allclose(x, 1e-5, 1e-8, true)})))
      .only(kFloats)
      .no_replay();
}

}  // namespace

void add_convert_rows(Rows& rows) {
  add_dtype_rows(rows);
  add_copy_rows(rows);
  add_question_rows(rows);
}

}  // namespace table
