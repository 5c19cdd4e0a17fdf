// The options that libtorch lacks, against plain uses of the modules that its answers vouch for.
#include <spoolgrad/spoolgrad.h>

#include <cmath>
#include <string>
#include <vector>

#include "tests/support/expect.h"
#include "tests/support/largest_operand.h"

namespace spoolgrad::nn {
namespace {

using Names = std::vector<std::string>;

/// The same weights for the same sizes, in float64, and with biases that are not zero.
template <class Holder, class Options>
Holder seeded(const Options& options) {
  manual_seed(1);
  Holder module(options);
  module->to(kFloat64);
  for (const Tensor& parameter : module->parameters()) init::uniform_(parameter, -0.5, 0.5);
  return module;
}

MultiheadAttentionOptions two_heads() { return {6, 2}; }
TransformerEncoderLayerOptions small_layer() {
  return TransformerEncoderLayerOptions(6, 2).dim_feedforward(5).dropout(0);
}
Tensor random(IntArrayRef sizes) { return randn(sizes, kFloat64); }
Tensor padding() { return tensor({{false, false, false, true}, {false, true, false, true}}); }

TEST(Multihead, BatchFirstSwapsTwoDimensions) {
  const auto plain = seeded<MultiheadAttention>(two_heads());
  const auto swapped = seeded<MultiheadAttention>(two_heads().batch_first(true));
  const Tensor keys = random({2, 4, 6});
  for (const Tensor& queries : {keys, random({2, 3, 6})}) {
    const Tensor turned = keys.transpose(0, 1);
    const auto [result, weights] = plain(queries.transpose(0, 1), turned, turned, padding());
    EXPECT_CLOSE(std::get<1>(swapped(queries, keys, keys, padding())), weights);
    for (const bool need_weights : {false, true}) {
      EXPECT_CLOSE(std::get<0>(swapped(queries, keys, keys, padding(), need_weights)),
                   result.transpose(0, 1));
    }
  }
}

TEST(Multihead, UnbatchedInputIsABatchOfOne) {
  for (const bool batch_first : {false, true}) {
    const auto attention = seeded<MultiheadAttention>(two_heads().batch_first(batch_first));
    const Tensor x = random({4, 6});
    const Tensor batch = x.unsqueeze(batch_first ? 0 : 1);
    const Tensor mask = random({2, 4, 4});
    const auto [result, weights] =
        attention(batch, batch, batch, padding().narrow(0, 1, 1), true, mask, false);
    EXPECT_CLOSE(std::get<1>(attention(x, x, x, padding()[1], true, mask, false)), weights[0]);
    EXPECT_CLOSE(std::get<0>(attention(x, x, x, padding()[1], false, mask)), result.view({4, 6}));
  }
}

TEST(Multihead, EveryWayToHideAKeyAgrees) {
  for (const auto& options : {two_heads(), two_heads().add_bias_kv(true).add_zero_attn(true)}) {
    const auto attention = seeded<MultiheadAttention>(options);
    const Tensor x = random({4, 2, 6});
    const Tensor future = causal_mask(4, kFloat64);
    const Tensor added = padding().logical_not().to(kFloat64).log();
    const Tensor expected = std::get<0>(attention(x, x, x, padding(), true, future));
    for (const bool weights : {false, true}) {
      const auto run = [&](const Tensor& pad, const Tensor& mask, bool causal) {
        return std::get<0>(attention(x, x, x, pad, weights, mask, true, causal));
      };
      EXPECT_CLOSE(run(padding(), future.isinf(), false), expected);
      EXPECT_CLOSE(run(added, {}, true), expected);
      EXPECT_CLOSE(
          run({}, (added.view({2, 1, 1, 4}) + future).repeat_interleave(2, 0).squeeze(1), false),
          expected);
      EXPECT_CLOSE(run(padding(), zeros({4, 4}), true), expected);
      EXPECT_CLOSE(run(padding(), zeros({4, 4}, kBool), true), expected);
    }
  }
}

TEST(Multihead, ASequenceOfNothingButPaddingGivesTheBias) {
  const auto attention = seeded<MultiheadAttention>(two_heads());
  for (const bool need_weights : {false, true}) {
    const Tensor x = random({3, 1, 6}).requires_grad_();
    const Tensor result = std::get<0>(attention(x, x, x, ones({1, 3}, kBool), need_weights));
    EXPECT_CLOSE(result, attention->out_proj->bias.expand({3, 1, 6}));
    result.sum().backward();
    EXPECT_CLOSE(x.grad(), zeros_like(x));
  }
}

TEST(Multihead, TakesEmptyInputs) {
  const auto attention = seeded<MultiheadAttention>(two_heads());
  for (const Tensor& x : {random({0, 2, 6}), random({3, 0, 6})}) {
    for (const bool need_weights : {false, true}) {
      const Tensor result = std::get<0>(attention(x, x, x, Tensor(), need_weights));
      EXPECT_EQ(result.sizes(), x.sizes());
      result.sum().backward();
      EXPECT_FALSE(attention->in_proj_weight.grad().any().item<bool>());
    }
  }
}

TEST(Multihead, DropsWeightsInTrainingAlone) {
  const auto attention = seeded<MultiheadAttention>(two_heads().dropout(0.5));
  const Tensor x = random({4, 2, 6});
  const Tensor whole = std::get<0>(seeded<MultiheadAttention>(two_heads())(x, x, x));
  for (const bool need_weights : {false, true}) {
    attention->train();
    EXPECT_FALSE(std::get<0>(attention(x, x, x, Tensor(), need_weights)).allclose(whole));
    attention->eval();
    EXPECT_CLOSE(std::get<0>(attention(x, x, x, Tensor(), need_weights)), whole);
  }
}

TEST(Multihead, KeysAndValuesCanDifferInWidth) {
  const auto attention =
      seeded<MultiheadAttention>(MultiheadAttentionOptions(6, 1).kdim(3).vdim(1).bias(false));
  const Tensor query = random({2, 6});
  const Tensor key = random({4, 3});
  const Tensor value = random({4, 1});
  const Tensor attended = scaled_dot_product_attention(linear(query, attention->q_proj_weight),
                                                       linear(key, attention->k_proj_weight),
                                                       linear(value, attention->v_proj_weight));
  EXPECT_CLOSE(std::get<0>(attention(query, key, value)), attention->out_proj(attended));
}

struct KernelNames : spoolgrad::detail::Observer {
  void on_launch(const spoolgrad::detail::KernelCall& call) override {
    names.emplace_back(call.name);
    proceed(call);
  }
  void on_host_access(const char* operation, spoolgrad::detail::Storage* /*storage*/) override {
    names.emplace_back(operation);
  }

  Names names;
};

TEST(Multihead, SelfAttentionCopiesNothingAroundItsHeads) {
  for (const bool batch_first : {false, true}) {
    const auto attention =
        seeded<MultiheadAttention>(two_heads().bias(false).batch_first(batch_first));
    const Tensor x = random({4, 3, 6}).requires_grad_();
    const Tensor upstream = random({4, 3, 6});
    KernelNames kernels;
    std::get<0>(attention(x, x, x, Tensor(), /*need_weights=*/false)).backward(upstream);
    EXPECT_EQ(kernels.names, (Names{"linear", "multi_head_attention", "linear", "matmul", "matmul",
                                    "attention_backward", "matmul", "matmul"}));
  }
}

TEST(Multihead, HasPythonsKeys) {
  const MultiheadAttention attention(two_heads().kdim(3).add_bias_kv(true));
  EXPECT_EQ(attention->state_dict().keys(),
            (Names{"q_proj_weight", "k_proj_weight", "v_proj_weight", "in_proj_bias", "bias_k",
                   "bias_v", "out_proj.weight", "out_proj.bias"}));
}

TEST(Multihead, ExplainsWhatDoesNotFit) {
  EXPECT_ERROR(MultiheadAttention(6, 4), "4 heads", "width of 6");
  EXPECT_ERROR(MultiheadAttention(6, 0), "0 heads");
  EXPECT_ERROR(MultiheadAttention(two_heads().dropout(2)), "[0, 1]");
  EXPECT_ERROR(MultiheadAttention(two_heads().kdim(-1)), "kdim", "-1");
  const MultiheadAttention attention(6, 2);
  const Tensor x = ones({4, 2, 6});
  EXPECT_ERROR(attention(ones({4, 2, 5}), x, x), "5 features", "embed_dim is 6");
  EXPECT_ERROR(attention(x, ones({4, 2, 5}), x), "key [4, 2, 5]", "kdim");
  EXPECT_ERROR(attention(x, x, ones({3, 2, 6})), "[3, 2, 6]", "one length");
  EXPECT_ERROR(attention(x, x[0], x[0]), "[length, batch, width]");
  EXPECT_ERROR(attention(x, x, Tensor()), "undefined");
  EXPECT_ERROR(attention(x, x, x, padding().t()), "key_padding_mask is [4, 2]", "[2, 4]");
  EXPECT_ERROR(attention(x, x, x, padding().to(kInt64)), "int64", "bool");
  EXPECT_ERROR(attention(x, x, x, Tensor(), true, causal_mask(3)), "[3, 3]", "[4, 4]");
}

TEST(EncoderLayer, NormFirstLeavesTheResidualAlone) {
  const auto layer = seeded<TransformerEncoderLayer>(
      small_layer().norm_first(true).batch_first(true).layer_norm_eps(0.5));
  const Tensor x = random({2, 4, 6});
  const Tensor first = layer_norm(x, {6}, layer->norm1->weight, layer->norm1->bias, 0.5);
  const Tensor y = x + std::get<0>(layer->self_attn(first, first, first, padding()));
  const Tensor second = layer_norm(y, {6}, layer->norm2->weight, layer->norm2->bias, 0.5);
  EXPECT_CLOSE(layer(x, Tensor(), padding()), y + layer->linear2(layer->linear1(second).relu()));
}

TEST(Encoder, ACausalOneCannotSeeAhead) {
  const auto encoder = seeded<TransformerEncoder>(TransformerEncoderOptions(small_layer(), 2));
  const Tensor x = random({70, 2, 6});
  const Tensor whole = encoder(x, Tensor(), Tensor(), /*is_causal=*/true);
  EXPECT_CLOSE(whole.narrow(0, 0, 9), encoder(x.narrow(0, 0, 9), causal_mask(9)));
}

TEST(Encoder, MemoryGrowsLinearly) {
  const TransformerEncoder encoder(TransformerEncoderOptions(small_layer().dropout(0.1), 1));
  const auto largest = [&](int64_t length) {
    const Tensor ignored = (arange(length) >= length - 3).unsqueeze(0);
    test::LargestOperand watch;
    encoder(randn({length, 1, 6}), Tensor(), ignored, /*is_causal=*/true).sum().backward();
    return watch.bytes();
  };
  EXPECT_LE(largest(2048), 2 * largest(1024));
}

TEST(Encoder, LayersAndClonesShareNothing) {
  const TransformerEncoder encoder(TransformerEncoderOptions(small_layer(), 2)
                                       .norm(AnyModule(LayerNorm(LayerNormOptions({6})))));
  const Tensor x = randn({3, 2, 6});
  init::uniform_(encoder->named_parameters()["norm.weight"]);
  const Tensor before = encoder(x);
  const auto copy = std::dynamic_pointer_cast<TransformerEncoderImpl>(encoder->clone());
  init::zeros_(encoder->named_parameters()["layers.0.linear1.weight"]);
  EXPECT_TRUE(encoder->named_parameters()["layers.1.linear1.weight"].any().item<bool>());
  EXPECT_SAME_BITS(copy->forward(x), before);
}

TEST(Encoder, NamesItsParts) {
  const TransformerEncoder encoder(TransformerEncoderOptions(small_layer(), 1));
  EXPECT_ERROR(encoder(ones({3, 2, 5})), "layers.0.self_attn", "[3, 2, 5]");
  EXPECT_TRUE(str(encoder).starts_with(
      "TransformerEncoder(\n  (layers): ModuleList(\n    (0): TransformerEncoderLayer(\n"
      "      (self_attn): MultiheadAttention(\n        (out_proj): Linear("))
      << encoder;
  EXPECT_ERROR(TransformerEncoder(TransformerEncoderOptions(small_layer(), -1)), "num_layers");
}

TEST(Positions, FollowTheFormulaFarAlong) {
  const Tensor table = functional::positional_encoding(5000, 7);
  for (int64_t i = 0; i < 7; ++i) {
    const double angle = 4999 / std::pow(10000, (i - i % 2) / 7.0);
    EXPECT_NEAR(table[4999][i].item<double>(), i % 2 ? std::cos(angle) : std::sin(angle), 1e-7);
  }
}

TEST(Positions, RunAlongTheLengthInEachLayout) {
  const Tensor table = functional::positional_encoding(4, 3);
  const PositionalEncoding plain(3);
  const PositionalEncoding batch_first(PositionalEncodingOptions(3).batch_first(true).max_len(4));
  EXPECT_CLOSE(plain(zeros({4, 2, 3})).select(1, 1), table);
  EXPECT_CLOSE(plain(zeros({4, 3})), table);
  EXPECT_CLOSE(batch_first(zeros({2, 4, 3}))[1], table);
  EXPECT_TRUE(plain->state_dict().is_empty());
  EXPECT_ERROR(batch_first(zeros({2, 5, 3})), "5 positions", "max_len is 4");
  EXPECT_ERROR(plain(zeros({4, 2})), "[4, 2]", "[length, batch, 3]");
  EXPECT_ERROR(PositionalEncoding(0), "positive");
}

}  // namespace
}  // namespace spoolgrad::nn
