#include "tests/ops/table/families.h"
#include "tests/ops/table/modules.h"

// An activation has no method, and its in-place form is a function.
#define IN_PLACE(op, ...) AS_FUNCTION(op##_, __VA_ARGS__)
#define ACTIVATION(op, ...)                                                                   \
  ::table::Forms {                                                                            \
    AS_FUNCTION(op, __VA_ARGS__), nullptr, IN_PLACE(op, __VA_ARGS__), AS_OUT(op, __VA_ARGS__) \
  }
#define DROPOUT(op, ...) \
  ::table::Forms { AS_FUNCTION(op, __VA_ARGS__), nullptr, IN_PLACE(op, __VA_ARGS__), nullptr }

namespace table {
namespace {

void add_function_rows(Rows& rows) {
  const Input grid = sample({kN, kM});
  const Input small = sample({3, 4});
  const Input far = values({8}, {-1e4, -90, -30, -9, 9, 30, 90, 1e4});
  const Input kink = values({4}, {-1, 0, -0.0, 2});
  rows.add("gelu", {grid}, ACTIVATION(gelu)).only(kInexact);
  rows.add("gelu/tanh", {grid}, ACTIVATION(gelu, "tanh")).only(kFloats);
  rows.add("gelu/far", {far}, ACTIVATION(gelu)).only(kFloats);
  rows.add("gelu/tanh_far", {far}, ACTIVATION(gelu, "tanh")).only(kFloats);
  rows.add("gelu/unknown", {small}, ACTIVATION(gelu, "fast")).only("f32");
  rows.add("silu", {grid}, ACTIVATION(silu)).only(kFloats).edges(kFloats);
  rows.add("silu/far", {far}, ACTIVATION(silu)).only("f64");
  rows.add("elu", {grid}, ACTIVATION(elu)).only(kFloats).edges(kFloats).any_zero_sign();
  rows.add("elu/scaled", {small}, ACTIVATION(elu, 0.7, 1.5, 2)).only(kFloats);
  rows.add("elu/far", {far}, ACTIVATION(elu)).only("f64");
  rows.add("elu/at_zero", {kink}, ACTIVATION(elu, 0.5)).only("f64").not_smooth();
  rows.add("leaky_relu", {grid}, ACTIVATION(leaky_relu)).only(kFloats).edges(kFloats);
  rows.add("leaky_relu/flat", {small}, ACTIVATION(leaky_relu, 0)).only("f64");
  rows.add("leaky_relu/negative", {small}, ACTIVATION(leaky_relu, -0.5)).only("f64");
  rows.add("leaky_relu/at_zero", {kink}, ACTIVATION(leaky_relu, 0.2)).only("f64").not_smooth();
  rows.add("softplus", {grid}, NO_METHOD(softplus, x)).only(kFloats).edges(kFloats);
  rows.add("softplus/sharp", {small}, NO_METHOD(softplus, x, 2.5, 3)).only(kFloats);
  rows.add("softplus/negative", {small}, NO_METHOD(softplus, x, -2)).only("f64");
  rows.add("softplus/far", {far}, NO_METHOD(softplus, x)).only("f64");
}

void add_dropout_rows(Rows& rows) {
  const Input small = sample({3, 4});
  const Input images = sample({kN, kM, 2, 3});
  rows.add("dropout", {sample({kN, kM})}, DROPOUT(dropout, 0.3, true))
      .only(kFloats)
      .contiguous_only();
  rows.add("dropout/transposed", {small}, CALL(torch::dropout(x.t(), 0.5, true)))
      .only("f32")
      .contiguous_only();
  rows.add("dropout/all", {small}, DROPOUT(dropout, 1, true)).only(kFloats);
  rows.add("dropout/none", {small}, AS_FUNCTION(dropout, 0, true)).only("f64").may_alias();
  rows.add("dropout/evaluation", {small}, AS_FUNCTION(dropout, 0.5, false)).may_alias();
  rows.add("dropout/bad_probability", {small}, DROPOUT(dropout, 1.5, true)).only("f32");
  rows.add("dropout/integers", {small}, DROPOUT(dropout, 0.5, true)).only("i64");
  rows.add("feature_dropout", {images}, DROPOUT(feature_dropout, 0.4, true)).only(kFloats);
  rows.add("feature_dropout/vector", {sample({4})}, DROPOUT(feature_dropout, 0.4, true))
      .only("f32");
  rows.add("Dropout", {small}, CALL(nn::Dropout(0.25)(x))).only(kFloats).contiguous_only();
  rows.add("Dropout2d", {sample({3, 4, 2, 2})}, CALL(nn::Dropout2d(0.25)(x))).only(kFloats);
  rows.add("Dropout2d/unbatched", {sample({3, 4, 2})}, CALL(nn::Dropout2d()(x))).only("f32");
}

void add_activation_module_rows(Rows& rows) {
  const auto add = [&](const char* name, Call call) {
    rows.add(name, {sample({3, 4})}, call).only(kFloats);
  };
  add("ReLU", CALL(nn::ReLU()(x)));
  add("LeakyReLU", CALL(nn::LeakyReLU(nn::LeakyReLUOptions().negative_slope(0.2))(x)));
  add("ELU", CALL(nn::ELU(nn::ELUOptions().alpha(0.5))(x)));
  add("GELU", CALL(nn::GELU()(x)));
  add("GELU/tanh", CALL(nn::GELU(nn::GELUOptions().approximate("tanh"))(x)));
  add("SiLU", CALL(nn::SiLU()(x)));
  add("Softplus", CALL(nn::Softplus(nn::SoftplusOptions().beta(2).threshold(3))(x)));
  add("Sigmoid", CALL(nn::Sigmoid()(x)));
  add("Tanh", CALL(nn::Tanh()(x)));
  add("Softmax", CALL(nn::Softmax(0)(x)));
  add("LogSoftmax", CALL(nn::LogSoftmax(1)(x)));
  add("ReLU6", CALL(nn::ReLU6()(x * 3.7)));
  add("ReLU6/in_place", CALL(nn::ReLU6(nn::ReLU6Options(true))(x * 3.7)));
  add("SELU", CALL(nn::SELU()(x)));
  add("SELU/in_place", CALL(nn::SELU(nn::SELUOptions(true))(x.clone())));
  add("Mish", CALL(nn::Mish()(x)));
  add("logsigmoid", CALL(F::logsigmoid(x)));
  rows.add("PReLU", {sample({3, 4}), nudges()},
           CALL(MODULE(nn::PReLU(nn::PReLUOptions().num_parameters(4).init(0.1)))(x)))
      .only(kFloats);
}

void add_composed_activation_rows(Rows& rows) {
  const Input grid = sample({kN, kM});
  const Input wide = values({8}, {-90, -7, -2.5, -0.5, 0.7, 2.9, 6.5, 90});
  const Input kinks = values({6}, {-3, -1, 0, 1, 3, 6});
  rows.add("hardtanh", {grid}, AS_FUNCTION(hardtanh, -0.55, 1.45)).only(kFloats);
  rows.add("hardtanh/at_bounds", {kinks}, AS_FUNCTION(hardtanh)).only("i64, f64").not_smooth();
  rows.add("relu6", {wide}, AS_FUNCTION(relu6)).only("bool, i64, f32, f64, c64");
  rows.add("relu6/at_bounds", {kinks}, AS_FUNCTION(relu6)).only("f64").not_smooth();
  rows.add("hardsigmoid", {wide}, AS_FUNCTION(hardsigmoid)).only("f32");
  rows.add("hardswish", {wide}, AS_FUNCTION(hardswish)).only(kFloats);
  rows.add("hardswish/at_bounds", {kinks}, AS_FUNCTION(hardswish)).only("f64").not_smooth();
  rows.add("selu", {grid}, AS_FUNCTION(selu)).only(kFloats);
  rows.add("mish", {grid}, AS_FUNCTION(mish)).only(kFloats);
  rows.add("mish/far", {wide}, AS_FUNCTION(mish)).only(kFloats);
  rows.add("log_sigmoid", {wide}, AS_FUNCTION(log_sigmoid)).only(kFloats);
  rows.add("prelu", {sample({kN, 3, 2}), sample({3})}, AS_FUNCTION(prelu, y)).only(kFloats);
  rows.add("prelu/one_slope", {sample({4}), sample({1})}, AS_FUNCTION(prelu, y)).only("f64");
  rows.add("prelu/misfit", {sample({2, 3}), sample({2})}, AS_FUNCTION(prelu, y)).only("f64");
  rows.add("glu", {sample({kN, 4})}, AS_FUNCTION(glu)).only(kFloats);
  rows.add("glu/odd", {sample({3, 4})}, AS_FUNCTION(glu, 0)).only("f64");
}

}  // namespace

void add_activation_rows(Rows& rows) {
  add_function_rows(rows);
  add_dropout_rows(rows);
  add_activation_module_rows(rows);
  add_composed_activation_rows(rows);
}

}  // namespace table
