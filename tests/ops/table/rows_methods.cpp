// Methods of Tensor that have no function of their name, or whose function is called differently.
#include "tests/ops/table/families.h"

namespace table {
namespace {

// A change of shape in place, on a result that has history and is used afterwards.
#define RESHAPED(op_, ...) CALL(x.clone().op_(__VA_ARGS__) * 2)

void add_in_place_shape_rows(Rows& rows) {
  const Input grid = sample({kN, kM});
  const Input padded = sample({1, kN, 1, kM});
  rows.add("squeeze_", {padded}, RESHAPED(squeeze_)).only("i64, f64");
  rows.add("squeeze_/dim", {padded}, RESHAPED(squeeze_, -2)).only("f64");
  rows.add("squeeze_/dims", {padded}, RESHAPED(squeeze_, {0, 1})).only("f64");
  rows.add("unsqueeze_", {grid}, RESHAPED(unsqueeze_, -1)).only("i64, f64");
  rows.add("unsqueeze_/bad_dim", {sample({2})}, RESHAPED(unsqueeze_, 2)).only("f64");
  rows.add("transpose_", {sample({kN, 2, kM})}, RESHAPED(transpose_, 0, -1)).only("i64, f64, c128");
  rows.add("t_", {grid}, RESHAPED(t_)).only("i64, f64");
  rows.add("t_/three_dims", {sample({2, 2, 2})}, RESHAPED(t_)).only("f64");
  rows.add("as_strided_", {sample({12})}, RESHAPED(as_strided_, {2, 3}, {1, 4}, 1))
      .only("i64, f64, c128");
  rows.add("as_strided_/overlapping", {sample({6})}, RESHAPED(as_strided_, {3, 2}, {1, 1}))
      .only("f64");
  rows.add("as_strided_/outside", {sample({4})}, RESHAPED(as_strided_, {3, 2}, {2, 1})).only("f64");
  rows.add("resize_as_", {sample({6}).constant(), sample({2, 2}).constant()},
           RESHAPED(resize_as_, y))
      .only("i64, f64");
}

void add_history_rows(Rows& rows) {
  const Input grid = sample({kN, kM});
  rows.add("detach_", {grid}, CALL(x.clone().detach_())).only("i64, f64").no_gradient();
  rows.add("data", {grid}, AS_METHOD(data)).only("i64, f64").no_gradient();
  rows.add("tensor_data", {grid}, AS_METHOD(tensor_data)).only("i64, f64").no_gradient();
  rows.add("variable_data", {grid}, AS_METHOD(variable_data)).only("i64, f64").no_gradient();
}

using torch::MemoryFormat;

// A tensor, and what it says of its order in memory.
Results with_order(const Tensor& x) {
  Shape order = x.strides().vec();
  order.push_back(x.is_contiguous(MemoryFormat::ChannelsLast));
  order.push_back(x.suggest_memory_format() == MemoryFormat::Contiguous);
  return Tensors{x, torch::tensor(order).to(x.device())};
}

void add_memory_format_rows(Rows& rows) {
  const auto add = [&](const char* name, Sizes shape, Call call) {
    return rows.add(name, {sample(shape)}, call)
        .only("f64")
        .contiguous_only()
        .may_alias()
        .no_replay();
  };
  static constexpr MemoryFormat kLast = MemoryFormat::ChannelsLast;
  add("contiguous/channels_last", {2, 3, 4, 5}, CALL(with_order(x.contiguous(kLast))));
  add("contiguous/channels_last_already", {2, 1, 4, 5}, CALL(with_order(x.contiguous(kLast))));
  add("contiguous/volumes", {2, 3, 1, 2, 2},
      CALL(with_order(x.contiguous(MemoryFormat::ChannelsLast3d))));
  add("clone/channels_last", {1, 3, 2, 2}, CALL(with_order(x.clone(kLast).clone())));
  add("to/channels_last", {2, 3, 4, 5}, CALL(with_order(x.to(kLast) * 2)));
  add("to/one_channel_last", {2, 1, 4, 5}, CALL(with_order(x.to(kLast))));
  add("to/one_pixel", {2, 3, 1, 1}, CALL(with_order(x.to(kLast))));
  add("to/one_element", {2, 1, 1, 1}, CALL(with_order(x.to(kLast))));
  add("to/row_major", {2, 3, 2, 2},
      CALL(with_order(x.to(kLast).to(x.scalar_type(), false, false, MemoryFormat::Contiguous))));
  add("zeros_like/channels_last", {2, 3, 2, 2}, CALL(with_order(torch::zeros_like(x, {}, kLast))))
      .no_gradient();
  add("ones_like/preserve", {2, 3, 2, 2},
      CALL(with_order(torch::ones_like(x.to(kLast), MemoryFormat::Preserve))))
      .no_gradient();
  add("empty/channels_last", {2, 3, 2, 2},
      CALL(with_order(torch::empty(x.sizes(), options.memory_format(kLast)).zero_())))
      .no_gradient();
}

void add_overload_rows(Rows& rows) {
  const Input grid = sample({kN, kM});
  rows.add("to/tensor", {positive({3}).as(torch::kFloat64), sample({2}).constant()},
           AS_METHOD(to, y));
  rows.add("to/device_and_dtype", {grid}, AS_METHOD(to, options.device(), torch::kFloat64))
      .only("i32, f32, f64");
  rows.add("narrow/tensor_start", {grid, indices({}, {1})}, AS_METHOD(narrow, -1, y, 2))
      .only("f64")
      .no_replay();
}

void add_function_and_method_rows(Rows& rows) {
  const Input tall = sample({4, kM});
  const Input two_rows = indices({2}, {3, 0});
  const auto both = [](Call function, Call method) { return Forms{function, method}; };
  rows.add("index/both_forms", {tall, two_rows}, WITH_METHOD(index, {y})).only("f64");
  rows.add("index_put/both_forms", {tall, two_rows, sample({kM})},
           WITH_METHOD(index_put, {y}, z, true))
      .only("f64");
  rows.add("where/both_forms", {sample({kN, kM}), sample({kM}), mask({kN, kM})},
           both(CALL(torch::where(z, x, y)), AS_METHOD(where, z, y)))
      .only("f64");
  rows.add("where/both_forms_number", {sample({4}), mask({4})},
           both(CALL(torch::where(y, x, 0.5)), AS_METHOD(where, y, 0.5)))
      .only("i64, f64");
  const Input close[] = {values({2}, {1, 100}), values({2}, {1, 100.0005})};
  rows.add("equal/both_forms", {close[0], close[1]},
           both(CALL(torch::tensor({torch::equal(x, y)})), CALL(torch::tensor({x.equal(y)}))))
      .only("i64, f64")
      .no_replay();
  rows.add("allclose/both_forms", {close[0], close[1]},
           both(CALL(torch::tensor({torch::allclose(x, y, 1e-7)})),
                CALL(torch::tensor({x.allclose(y, 1e-7)}))))
      .only("i64, f64")
      .no_replay();
}

}  // namespace

void add_methods_rows(Rows& rows) {
  add_in_place_shape_rows(rows);
  add_history_rows(rows);
  add_memory_format_rows(rows);
  add_overload_rows(rows);
  add_function_and_method_rows(rows);
}

}  // namespace table
