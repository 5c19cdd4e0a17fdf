#include "tests/ops/table/families.h"

namespace table {
namespace {

void add_literal_rows(Rows& rows) {
  rows.add("tensor/nested", {}, CALL(torch::tensor({{1, 0, 3}, {4, 5, 6}}, options))).no_replay();
  rows.add("tensor/floats", {}, CALL(torch::tensor({1.5, 0.0, 2.25}, options))).no_replay();
  rows.add("tensor/number", {}, CALL(torch::tensor(3, options))).no_replay();
  rows.add("tensor/vector", {}, CALL(torch::tensor(std::vector<double>{0.1, 2, 7}, options)))
      .no_replay();
  rows.add("tensor/default_dtypes", {},
           CALL(Tensors{torch::tensor({1, 2}), torch::tensor({1.5, 2.0}),
                        torch::tensor({true, false}), torch::tensor(2.5),
                        torch::tensor(std::vector<int64_t>{4, 5})}))
      .only("f32");
  rows.add("tensor/complex", {},
           CALL(torch::tensor({c10::complex<double>(1, 2), c10::complex<double>(0, -3)}, options)))
      .only(kComplexes)
      .no_replay();
  rows.add("from_blob", {sample({3, 4})}, CALL(torch::from_blob(x.data_ptr(), {2, 6}, options)))
      .contiguous_only()
      .no_gradient()
      .no_replay();
  rows.add("from_blob/strides", {sample({3, 4})},
           CALL(torch::from_blob(x.data_ptr(), {4, 2}, {1, 8}, options)))
      .contiguous_only()
      .no_gradient()
      .no_replay();
}

void add_filled_rows(Rows& rows) {
  rows.add("empty", {}, CALL(torch::empty({2, 3}, options).fill_(2)));
  rows.add("empty/out", {}, CALL(torch::empty({2, 3}, options).zero_()))
      .out(CALL(torch::empty_out(out, {2, 3}).zero_()))
      .only("f64");
  rows.add("empty_strided", {},
           CALL(torch::empty_strided({2, 3}, {1, 2}, options).fill_(2).t().view({6})))
      .only("f64");
  rows.add("scalar_tensor", {}, CALL(torch::scalar_tensor(2.5, options)));
  rows.add("empty/negative_size", {}, CALL(torch::empty({2, -3}, options))).only("f32");
  rows.add("zeros", {}, FACTORY(zeros, {2, 3}));
  rows.add("zeros/no_elements", {}, CALL(torch::zeros({2, 0, 3}, options))).only("f32");
  rows.add("ones", {}, FACTORY(ones, {2, 37}));
  rows.add("ones/no_dimensions", {}, CALL(torch::ones({}, options)));
  rows.add("full", {}, FACTORY(full, {2, 3}, 2.5));
  rows.add("full/complex", {}, CALL(torch::full({2}, c10::complex<double>(1, -2), options)))
      .only(kInexact);
  rows.add("full/default_dtypes", {},
           CALL(Tensors{torch::full({2}, 3), torch::full({2}, 0.5), torch::full({2}, true)}))
      .only("f32");
  rows.add("eye", {}, FACTORY(eye, 3));
  rows.add("eye/wide", {}, FACTORY(eye, 2, 5)).only("i64, f32");
  rows.add("eye/tall_and_empty", {},
           CALL(Tensors{torch::eye(4, 2, options), torch::eye(0, options)}))
      .only("f32");
}

void add_range_rows(Rows& rows) {
  rows.add("arange", {}, FACTORY(arange, 5));
  rows.add("arange/start", {}, CALL(torch::arange(2, 7, options)));
  rows.add("arange/step", {}, FACTORY(arange, 1, 100, 3));
  rows.add("arange/down", {}, CALL(torch::arange(5, -4, -2, options))).only("i32, i64, f32");
  rows.add("arange/fractions", {}, CALL(torch::arange(-1, 2, 0.07, options))).only(kFloats);
  rows.add("arange/nothing", {}, CALL(torch::arange(3, 3, options))).only("i64, f32");
  rows.add("arange/wrong_direction", {}, CALL(torch::arange(0, 5, -1, options))).only("i64, f32");
  rows.add("arange/zero_step", {}, CALL(torch::arange(0, 5, 0, options))).only("i64, f32");
  rows.add("arange/default_dtypes", {},
           CALL(Tensors{torch::arange(3), torch::arange(2.5), torch::arange(0, 1, 0.25)}))
      .only("f32");
  rows.add("linspace", {}, FACTORY(linspace, 0, 10, 5));
  rows.add("linspace/down", {}, CALL(torch::linspace(2.5, -1, 41, options))).only(kInexact);
  rows.add("linspace/few", {},
           CALL(Tensors{torch::linspace(2, 5, 1, options), torch::linspace(2, 5, 0, options)}))
      .only("i64, f32");
}

void add_derived_rows(Rows& rows) {
  const Input grid = sample({kN, kM});
  rows.add("empty_like", {grid}, CALL(torch::empty_like(x).fill_(2))).no_gradient();
  rows.add("zeros_like", {grid}, CALL(torch::zeros_like(x))).no_gradient();
  rows.add("ones_like", {grid}, CALL(torch::ones_like(x))).no_gradient();
  rows.add("ones_like/dtype", {sample({3})}, CALL(torch::ones_like(x, torch::kFloat64)))
      .no_gradient();
  rows.add("full_like", {grid}, CALL(torch::full_like(x, 2.5))).no_gradient();
  rows.add("empty_like/out", {sample({3})}, CALL(torch::empty_like(x).zero_()))
      .out(CALL(torch::empty_like_out(out, x).zero_()))
      .only("f64")
      .no_gradient();
  rows.add("zeros_like/out", {sample({3})}, NO_METHOD(zeros_like, x)).only("f64").no_gradient();
  rows.add("ones_like/out", {sample({3})}, NO_METHOD(ones_like, x)).only("f64").no_gradient();
  rows.add("full_like/out", {sample({3})}, NO_METHOD(full_like, x, 2)).only("f64").no_gradient();
  rows.add("new_empty", {sample({3})}, CALL(x.new_empty({2, 2}).fill_(2))).no_gradient();
  rows.add("new_zeros", {sample({3})}, CALL(x.new_zeros({2, 2}))).no_gradient();
  rows.add("new_ones", {sample({3})}, CALL(x.new_ones({2, 2}))).no_gradient();
  rows.add("new_full", {sample({3})}, CALL(x.new_full({2, 2}, 7))).no_gradient();
  rows.add("new_full/dtype", {sample({3})}, CALL(x.new_full({2}, 7, torch::kInt32))).only("f32");
  rows.add("complex", {grid, grid}, NO_METHOD(complex, x, y));
  rows.add("complex/broadcast", {sample({kN, 1}), sample({kM})}, NO_METHOD(complex, x, y))
      .only(kFloats);
  rows.add("meshgrid/ij", {sample({kN}), sample({kM}), sample({2})},
           CALL(torch::meshgrid({x, y, z}, "ij")))
      .only("i64, f64");
  rows.add("meshgrid/xy", {sample({kN}), sample({kM})}, CALL(torch::meshgrid({x, y}, "xy")));
}

}  // namespace

void add_creation_rows(Rows& rows) {
  add_literal_rows(rows);
  add_filled_rows(rows);
  add_range_rows(rows);
  add_derived_rows(rows);
}

}  // namespace table
