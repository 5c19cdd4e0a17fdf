#include <gmock/gmock.h>
#include <spoolgrad/spoolgrad.h>

#include <cmath>

#include "tests/support/expect.h"

namespace spoolgrad {
namespace {

/// The module runs, and throws once `change` has set `option`.
template <class Holder, class Change, class... Inputs>
void expect_refusal(Holder module, const char* option, const Change& change,
                    const Inputs&... inputs) {
  module(inputs...);
  change(module->options);
  EXPECT_ERROR(module(inputs...), str("option ", option, " of ", module->name()), "constructor");
}

#define EXPECT_FIXED(module, option, value, ...) \
  expect_refusal(                                \
      module, #option, [&](auto& options) { options.option(value); }, __VA_ARGS__)

TEST(LateOptions, ThatShapedTheModuleThrow) {
  const Tensor x = rand({2, 2, 2});
  EXPECT_FIXED(nn::Linear(2, 2), bias, false, x);
  EXPECT_FIXED(nn::Linear(2, 2), out_features, 3, x);
  EXPECT_FIXED(nn::Conv1d(2, 2, 1), kernel_size, 2, x);
  EXPECT_FIXED(nn::Conv2d(2, 2, 1), bias, false, x);
  EXPECT_FIXED(nn::ConvTranspose1d(2, 2, 1), out_channels, 1, x);
  EXPECT_FIXED(nn::Embedding(2, 2), embedding_dim, 3, tensor({1}));
  EXPECT_FIXED(nn::Embedding(2, 2), _weight, eye(2), tensor({1}));
  EXPECT_FIXED(nn::PReLU(), init, 0.5, x);
  EXPECT_FIXED(nn::BatchNorm1d(2), affine, false, x);
  EXPECT_FIXED(nn::InstanceNorm1d(2), track_running_stats, true, x);
  EXPECT_FIXED(nn::LayerNorm(nn::LayerNormOptions({2})), bias, false, x);
  EXPECT_FIXED(nn::RMSNorm(nn::RMSNormOptions({2})), elementwise_affine, false, x);
  EXPECT_FIXED(nn::GroupNorm(1, 2), affine, false, x);
  EXPECT_FIXED(nn::ConditionalInstanceNorm2d(2, 1), num_features, 1, x, ones({1}));
  EXPECT_FIXED(nn::MultiheadAttention(2, 1), add_bias_kv, true, x, x, x);
  EXPECT_FIXED(nn::PositionalEncoding(2, 4), max_len, 8, x);
  EXPECT_FIXED(nn::TransformerEncoderLayer(2, 1), batch_first, true, x);
  EXPECT_FIXED(nn::TransformerEncoderLayer(2, 1), dropout, 0, x);
  EXPECT_FIXED(nn::TransformerEncoder(nn::TransformerEncoderLayer(2, 1), 1), num_layers, 2, x);
  EXPECT_FIXED(nn::GRU(2, 2), hidden_size, 3, x);
  EXPECT_FIXED(nn::LSTMCell(2, 2), bias, false, x[0]);

  const nn::ConvTranspose1d transposed(2, 2, 1);
  transposed->options.padding_mode(kReflect);
  EXPECT_ERROR(transposed(x), "padding_mode must be kZeros");
  const nn::Linear layer(2, 2);
  layer->options.out_features(3);
  EXPECT_ERROR(layer->clone()->as<nn::Linear>()->forward(x), "out_features", "from 2 to 3");
}

TEST(LateOptions, MayGoWithNewTensors) {
  const nn::Linear pruned(2, 3);
  pruned->weight.set_data(ones({1, 2}));
  pruned->bias = Tensor();
  pruned->options.out_features(1).bias(false);
  EXPECT_SAME_BITS(pruned(ones({2})), tensor({2.0F}));

  const nn::BatchNorm1d norm(1);
  norm->options.track_running_stats(false);
  norm(tensor({{1.0}, {3.0}}));
  EXPECT_SAME_BITS(norm->running_mean, zeros({1}));
}

TEST(LateOptions, GiveALossItsWeights) {
  const Tensor half = tensor({0.5}), one = tensor({1.0});
  const nn::BCELoss loss;
  loss->options.weight(tensor({5.0}));
  EXPECT_CLOSE(loss(half, one), full({}, 5 * std::log(2)));
  loss->options.weight(tensor({3.0}));
  EXPECT_SAME_BITS(loss->state_dict()["weight"], tensor({3.0}));
  loss->options.weight(tensor({2.0}));
  EXPECT_CLOSE(loss->clone()->as<nn::BCELoss>()->forward(half, one), full({}, 2 * std::log(2)));
  loss->options.weight(Tensor());
  EXPECT_CLOSE(loss(half, one), full({}, std::log(2)));

  const nn::BCEWithLogitsLoss with_logits;
  with_logits->options.pos_weight(tensor({4.0}));
  with_logits->to(kFloat64);
  EXPECT_SAME_BITS(with_logits->pos_weight, full({1}, 4, kFloat64));

  const nn::NLLLoss labels(nn::NLLLossOptions().reduction(kSum));
  labels->options.weight(tensor({1.0, 7.0}));
  EXPECT_CLOSE(labels(-ones({1, 2}), tensor({1})), full({}, 7.0));
}

}  // namespace
}  // namespace spoolgrad
