#include <cmath>

#include "tests/ops/table/families.h"
#include "tests/ops/table/modules.h"

#define ATTEND(...) CALL(torch::scaled_dot_product_attention(__VA_ARGS__))

namespace table {
namespace {

// What libtorch lacks is written out for it in the usual way.
#if __has_include(<spoolgrad/spoolgrad.h>)
using nn::causal_mask;
Tensor with_positions(const Tensor& x) {
  nn::PositionalEncoding encoding(x.size(2), 16);
  encoding->to(x.device(), x.scalar_type());
  return encoding(x);
}
#else
Tensor causal_mask(int64_t length, torch::TensorOptions options) {
  return torch::full({length, length}, -kInf, options).triu(1);
}
Tensor with_positions(const Tensor& x) {
  const Tensor column = torch::arange(x.size(2), torch::kFloat64);
  const Tensor angle = torch::arange(x.size(0), torch::kFloat64).view({-1, 1, 1}) /
                       torch::pow(10000, (column - column % 2) / x.size(2));
  return x + torch::where(column % 2 == 0, angle.sin(), angle.cos()).to(x.scalar_type());
}
#endif

void add_scaled_dot_product_rows(Rows& rows) {
  const auto add = [&](const char* variant, std::initializer_list<Input> inputs, Call call) {
    const std::string name = std::string("scaled_dot_product_attention") + variant;
    return rows.add(name.c_str(), inputs, call).only(kFloats);
  };
  const Input query = sample({2, 2, 3, 2});
  const Input key = sample({2, 2, 4, 2});
  const Input rows_of_3 = sample({3, 2});
  const Input rows_of_4 = sample({4, 2});

  add("", {sample({2, kN, kK}), sample({2, kM, kK}), sample({2, kM, 2})}, ATTEND(x, y, z))
      .only("i64, f32, f64, c64");
  add("/heads", {query, key, key}, ATTEND(x, y, z));
  add("/causal", {sample({kM, 2})}, ATTEND(x, x, x, {}, 0, true));
  add("/causal_more_keys", {rows_of_3, rows_of_4}, ATTEND(x, y, y, {}, 0, true));
  add("/causal_more_queries", {rows_of_4, rows_of_3}, ATTEND(x, y, y, {}, 0, true));
  add("/scale", {rows_of_3, rows_of_4}, ATTEND(x, y, y, {}, 0, false, -0.3));
  add("/bool_mask", {query, key, mask({2, 1, 3, 4}).optional()}, ATTEND(x, y, y, z));
  add("/padding", {query, key, mask({2, 1, 1, 4}).optional()}, ATTEND(x, y, y, z));
  add("/mask_of_queries", {rows_of_3, rows_of_4, mask({3, 1}).optional()}, ATTEND(x, y, y, z));
  add("/additive_mask", {query, key, sample({2, 3, 4}).optional()}, ATTEND(x, y, y, z));
  add("/float32_mask", {rows_of_3, sample({3, 3}).as(torch::kFloat32).constant().optional()},
      ATTEND(x, x, x, y));
  add("/blind_row",
      {sample({2, 2}), values({2, 2}, {-kInf, -kInf, 0, -kInf}).constant().optional()},
      ATTEND(x, x, x, y));
  add("/broadcast", {sample({2, 1, 2, 2}), sample({2, 3, 2}), sample({3, 1})}, ATTEND(x, y, z));
  add("/five_dims",
      {sample({2, 2, 1, 2, 2}), sample({2, 2, 3, 2}), mask({2, 1, 1, 2, 3}).optional()},
      ATTEND(x, y, y, z));
  add("/grouped", {sample({1, 4, 2, 2}), sample({1, 2, 3, 2})},
      ATTEND(x, y, y, {}, 0, false, std::nullopt, true));
  add("/no_features", {sample({2, 0}), sample({3, 0}), rows_of_3}, ATTEND(x, y, z));
  add("/all_dropped", {rows_of_3}, ATTEND(x, x, x, {}, 1));
  add("/bad_dropout", {rows_of_3}, ATTEND(x, x, x, {}, 1.5)).only("f32");
  add("/bad_mask", {rows_of_3, mask({2, 3}).optional()}, ATTEND(x, x, x, y)).only("f32");
  add("/bad_values", {rows_of_3, rows_of_4}, ATTEND(x, x, y)).only("f32");
  add("/mask_and_causal", {rows_of_3, mask({1, 3}).optional()}, ATTEND(x, x, x, y, 0, true))
      .differs("f32, f64", "a mask and is_causal both apply");
  rows.add("causal_mask", {}, CALL(causal_mask(3, options))).only(kFloats);
}

void add_embedding_rows(Rows& rows) {
  using Options = nn::EmbeddingOptions;
  const Input tokens = indices({2, 3}, {0, 3, 3, 1, 0, 3});
  rows.add("embedding", {sample({5, kM}), indices_below(5, {kN, 2})}, NO_METHOD(embedding, x, y));
  rows.add("embedding/one", {sample({4, 2}), indices({}, {2}).as(torch::kInt32)},
           CALL(torch::embedding(x, y)))
      .only(kFloats);
  rows.add("embedding/padding", {sample({4, 2}), tokens},
           CALL(F::embedding(y, x, F::EmbeddingFuncOptions().padding_idx(-1))))
      .only(kFloats)
      .not_smooth();
  rows.add("embedding/by_frequency", {sample({4, 2}), tokens},
           CALL(torch::embedding(x, y, -1, true)))
      .only(kFloats)
      .not_smooth();
  rows.add("embedding/negative", {sample({4, 2}), indices({1}, {-1})}, CALL(torch::embedding(x, y)))
      .only("f32");
  rows.add("Embedding", {tokens, nudges()}, CALL(MODULE(nn::Embedding(4, 3))(x))).only(kFloats);
  rows.add("Embedding/padding", {tokens, nudges()},
           CALL(MODULE(nn::Embedding(Options(4, 3).padding_idx(1)))(x)))
      .only(kFloats)
      .not_smooth();
  rows.add("Embedding/max_norm", {tokens, nudges().constant()},
           CALL(MODULE(nn::Embedding(Options(4, 3).max_norm(1.5).norm_type(1)))(x)))
      .only(kFloats);
}

void add_multihead_rows(Rows& rows) {
  using Options = nn::MultiheadAttentionOptions;
  const auto add = [&](const char* name, std::initializer_list<Input> inputs, Call call) {
    rows.add(name, inputs, call).only(kFloats);
  };
  const Input queries = sample({2, 2, 4});
  const Input keys = sample({3, 2, 4});
  const Input padding = values({2, 3}, {0, 0, 1, 1, 0, 0}).as(torch::kBool).optional();

  add("MultiheadAttention", {queries, nudges()},
      CALL(MODULE(nn::MultiheadAttention(4, 2))(x, x, x)));
  add("MultiheadAttention/no_weights", {keys, nudges(), padding, sample({3, 3}).optional()},
      CALL(std::get<0>(MODULE(nn::MultiheadAttention(4, 2))(x, x, x, z, false, w))));
  add("MultiheadAttention/each_head", {queries, nudges(), keys, padding},
      CALL(MODULE(nn::MultiheadAttention(Options(4, 2).bias(false)))(x, z, z, w, true, Tensor(),
                                                                     false)));
  add("MultiheadAttention/widths", {queries, nudges(), sample({3, 2, 3}), sample({3, 2, 3})},
      CALL(std::get<0>(MODULE(nn::MultiheadAttention(Options(4, 2).kdim(3).vdim(3)))(
          x, z, w, Tensor(), false))));
  add("MultiheadAttention/appended",
      {keys, nudges(), padding, sample({3, 3}).constant().optional()},
      CALL(MODULE(nn::MultiheadAttention(Options(4, 2).add_bias_kv(true).add_zero_attn(true)))(
          x, x, x, z, true, w)));
  add("multi_head_attention_forward", {queries, sample({12, 4}), sample({4, 3, 2})},
      CALL(F::multi_head_attention_forward(
          x, x, x,
          F::MultiheadAttentionForwardFuncOptions(4, 2, y, {}, {}, {}, false, 0, y.narrow(0, 2, 4),
                                                  y[0])
              .static_k(z)
              .static_v(z.flip(1)))));
}

nn::TransformerEncoderLayerOptions small_layer() {
  return nn::TransformerEncoderLayerOptions(4, 2).dim_feedforward(3).dropout(0);
}

nn::TransformerEncoder small_encoder() {
  const nn::AnyModule norm(nn::LayerNorm(nn::LayerNormOptions({4})));
  return nn::TransformerEncoder(nn::TransformerEncoderOptions(small_layer(), 2).norm(norm));
}

nn::TransformerEncoder drawn_again(nn::TransformerEncoder encoder) {
  encoder->reset_parameters();
  return encoder;
}

void add_transformer_rows(Rows& rows) {
  using Layer = nn::TransformerEncoderLayer;
  const Input source = sample({3, 2, 4});
  const Input padding = values({2, 3}, {0, 0, 1, 0, 1, 1}).as(torch::kBool).optional();
  rows.add("TransformerEncoderLayer", {source, nudges()},
           CALL(MODULE(Layer(small_layer()))(x, causal_mask(3, options))))
      .only(kFloats);
  rows.add("TransformerEncoderLayer/gelu", {sample({2, 1, 4}), nudges()},
           CALL(MODULE(Layer(small_layer().activation(torch::kGELU)))(x)))
      .only(kFloats);
  rows.add(
          "TransformerEncoderLayer/function", {sample({2, 1, 4}), nudges()},
          CALL(MODULE(Layer(small_layer().activation([](const Tensor& t) { return t.sin(); })))(x)))
      .only("f32");
  rows.add("TransformerEncoder", {source, nudges(), padding},
           CALL(MODULE(small_encoder())(x, Tensor(), z)))
      .only(kFloats);
  // The weights of whatever comes next are right only if making the copies draws as libtorch does.
  rows.add("TransformerEncoder/drawn_again", {source, nudges()},
           CALL(MODULE(drawn_again(small_encoder()))(x)))
      .only("f32");
  rows.add("PositionalEncoding", {sample({5, 2, 6})}, CALL(with_positions(x))).only("f32");
  rows.add("PositionalEncoding/odd", {sample({4, 1, 5})}, CALL(with_positions(x))).only("f32");
}

}  // namespace

void add_attention_rows(Rows& rows) {
  add_scaled_dot_product_rows(rows);
  add_embedding_rows(rows);
  add_multihead_rows(rows);
  add_transformer_rows(rows);
}

}  // namespace table
