#include "tests/ops/table/families.h"
#include "tests/ops/table/modules.h"

// Initialises a tensor like x, after a fixed seed.
#define INIT(name, ...)                                                                    \
  CALL(torch::manual_seed(1),                                                              \
       nn::init::name(torch::zeros(x.sizes(), x.scalar_type()) __VA_OPT__(, ) __VA_ARGS__) \
           .to(x.device()))

namespace table {
namespace {

void add_layer_rows(Rows& rows) {
  const auto add = [&](const char* name, Input input, Call call) {
    return rows.add(name, {std::move(input), nudges()}, call).only(kFloats);
  };
  add("Linear", sample({kN, 4}), CALL(MODULE(nn::Linear(4, 3))(x)));
  add("Linear/no_bias", sample({2, kN, 4}),
      CALL(MODULE(nn::Linear(nn::LinearOptions(4, 3).bias(false)))(x)));
  // Layers draw their weights as they are made, and compilers make arguments in different orders.
  static constexpr auto sequence_ending_in = [](const nn::Linear& last) {
    return nn::Sequential(nn::Linear(4, 3), nn::Tanh(), last);
  };
  static constexpr auto list_ending_in = [](const nn::Linear& last) {
    return nn::ModuleList(nn::Linear(2, 3), last);
  };
  add("Sequential", sample({kN, 4}),
      CALL(MODULE(sequence_ending_in(nn::Linear(3, 2)))->forward(x)));
  add("ModuleList", sample({kN, 4}),
      CALL(MODULE(list_ending_in(nn::Linear(4, 3)))->at<nn::LinearImpl>(1).forward(x)));

  rows.add("Identity", {sample({kN, kM}).optional()}, CALL(nn::Identity()(x)));
  rows.add("Flatten", {sample({kN, 2, 3})}, CALL(nn::Flatten()(x))).may_alias();
  rows.add("Unflatten", {sample({kN, 6})}, CALL(nn::Unflatten(1, Shape{2, 3})(x)));
  rows.add("Functional", {sample({kN, kM})}, CALL(nn::Functional(torch::tanh)(x))).only(kFloats);
}

void add_loss_rows(Rows& rows) {
  const auto add = [&](const char* name, std::initializer_list<Input> inputs, Call call) {
    rows.add(name, inputs, call).only("f64");
  };
  const Input any = sample({2, 3});
  const Input other = positive({2, 3});
  const Input chances = probability({2, 3});
  const Input labels = indices({2}, {2, 1});
  const Input weights = positive({3}).constant().optional();
  add("MSELoss", {any, other}, CALL(nn::MSELoss(torch::kSum)(x, y)));
  add("L1Loss", {any, other}, CALL(nn::L1Loss()(x, y)));
  add("SmoothL1Loss", {any, other},
      CALL(nn::SmoothL1Loss(nn::SmoothL1LossOptions(torch::kNone).beta(2))(x, y)));
  add("HuberLoss", {any, other}, CALL(nn::HuberLoss(nn::HuberLossOptions().delta(2))(x, y)));
  add("KLDivLoss", {any, chances}, CALL(nn::KLDivLoss(torch::kBatchMean)(x, y)));
  add("NLLLoss", {any, labels, weights},
      CALL(nn::NLLLoss(nn::NLLLossOptions().weight(z).ignore_index(1).reduction(torch::kSum))(x,
                                                                                              y)));
  add("CrossEntropyLoss", {any, labels, weights},
      CALL(nn::CrossEntropyLoss(nn::CrossEntropyLossOptions().weight(z).label_smoothing(0.2))(x,
                                                                                              y)));
  add("BCELoss", {chances, chances, weights},
      CALL(nn::BCELoss(nn::BCELossOptions().weight(z))(x, y)));
  add("BCEWithLogitsLoss", {any, chances, weights, weights},
      CALL(nn::BCEWithLogitsLoss(nn::BCEWithLogitsLossOptions().weight(z).pos_weight(w))(x, y)));
}

void add_init_rows(Rows& rows) {
  const auto add = [&](const char* name, Sizes shape, Call call) {
    rows.add(name, {sample(shape)}, call).only(kFloats).no_gradient().no_replay();
  };
  add("init/constant", {2, 3}, INIT(constant_, 0.25));
  add("init/zeros", {2, 3}, INIT(zeros_));
  add("init/ones", {2, 3}, INIT(ones_));
  add("init/eye", {2, 3}, INIT(eye_));
  add("init/uniform", {2, 3}, INIT(uniform_, -2, 3));
  add("init/normal", {2, 3}, INIT(normal_, 1, 2));
  add("init/xavier_uniform", {2, 3, 2},
      INIT(xavier_uniform_, nn::init::calculate_gain(torch::kTanh)));
  add("init/xavier_normal", {4, 5}, INIT(xavier_normal_, nn::init::calculate_gain(torch::kConv2D)));
  add("init/kaiming_uniform", {2, 3, 2}, INIT(kaiming_uniform_, 0.5));
  add("init/kaiming_normal", {2, 3, 2}, INIT(kaiming_normal_, 0, torch::kFanOut, torch::kReLU));
  // libtorch finds these in float32, whatever the dtype.
  rows.add("init/orthogonal_wide", {sample({3, 2, 3})}, INIT(orthogonal_, 2))
      .only("f32")
      .no_gradient()
      .no_replay();
  rows.add("init/orthogonal_tall", {sample({5, 3})}, INIT(orthogonal_))
      .only("f32")
      .no_gradient()
      .no_replay();
  rows.add("init/orthogonal_square", {sample({4, 4})}, INIT(orthogonal_))
      .only("f32")
      .no_gradient()
      .no_replay();
}

}  // namespace

void add_modules_rows(Rows& rows) {
  add_layer_rows(rows);
  add_loss_rows(rows);
  add_init_rows(rows);
}

}  // namespace table
