// Recurrent networks and attention.

#include "tests/onnx/tools/models.h"

namespace onnx_cases {
namespace {

using torch::indexing::None;
using torch::indexing::Slice;

constexpr int64_t kWidth = 8;
constexpr int64_t kHeads = 2;
constexpr int64_t kLongest = 64;

void add_recurrent_layers(Models& m) {
  const table::Input time_first = sample({kM, kN, 2});
  const table::Input batch_first = sample({kN, kM, 2});
  m.add_layer("rnn", time_first, nn::RNN(2, 3));
  m.add_layer("rnn/relu", batch_first,
              nn::RNN(nn::RNNOptions(2, 3)
                          .nonlinearity(torch::kReLU)
                          .num_layers(2)
                          .bidirectional(true)
                          .batch_first(true)));
  m.add_layer("gru", time_first, nn::GRU(nn::GRUOptions(2, 3).bias(false)));
  m.add_layer("gru/deep", batch_first,
              nn::GRU(nn::GRUOptions(2, 3).num_layers(2).bidirectional(true).batch_first(true)));
  m.add_layer("lstm", time_first, nn::LSTM(2, 3));
  m.add_layer("lstm/deep", sample({kN, 5, 2}),
              nn::LSTM(nn::LSTMOptions(2, 3).num_layers(3).dropout(0.3).batch_first(true)));
  m.add_layer("lstm/projected", sample({5, kN, 2}), nn::LSTM(nn::LSTMOptions(2, 3).proj_size(2)));
  {
    auto gru = m.layer("gru", nn::GRU(nn::GRUOptions(2, 3).num_layers(2)));
    m.add("gru/state", {time_first, sample({2, kN, 3})},
          body<2>([&](const Tensor& x, const Tensor& h) { return gru(x, h); }));
  }
  {
    auto lstm = m.layer("lstm", nn::LSTM(nn::LSTMOptions(2, 3).num_layers(2).bidirectional(true)));
    m.add("lstm/state", {time_first, sample({4, kN, 3}), sample({4, kN, 3})},
          body<3>([&](const Tensor& x, const Tensor& h, const Tensor& c) {
            return lstm(x, std::tuple(h, c));
          }));
  }
  {
    auto embed = m.layer("embed", nn::Embedding(9, 2));
    auto lstm = m.layer("lstm", nn::LSTM(nn::LSTMOptions(2, 3).num_layers(2).batch_first(true)));
    auto head = m.layer("head", nn::Linear(3, 4));
    m.add("lstm/classifier", {indices_below(9, {kN, kM})}, body([&](const Tensor& x) {
            const Tensor zeros = torch::zeros({2, x.size(0), 3});
            const Tensor steps = std::get<0>(lstm(embed(x), std::tuple(zeros, zeros)));
            return head(steps.index({Slice(), -1}));
          }));
  }
}

void add_cells(Models& m) {
  // A loop over a time that varies has no fixed list of operations, so it must be refused.
  for (const int64_t time : {int64_t{5}, kM}) {
    auto rnn = m.layer("rnn", nn::RNNCell(2, 3));
    auto gru = m.layer("gru", nn::GRUCell(3, 3));
    auto lstm = m.layer("lstm", nn::LSTMCell(3, 3));
    m.add(time == kM ? "cells_for_any_time" : "cells", {sample({kN, time, 2})},
          body([&](const Tensor& x) {
            Tensor first;
            Tensor second = torch::zeros({x.size(0), 3});
            std::tuple third(second, second);
            Tensors steps;
            for (int64_t t = 0; t < x.size(1); ++t) {
              first = rnn(x.select(1, t), first);
              second = gru(first, second);
              third = lstm(second, third);
              steps.push_back(std::get<0>(third));
            }
            return torch::stack(steps, 1);
          }));
  }
}

nn::TransformerEncoder encoder_of(bool norm_first) {
  auto layer = nn::TransformerEncoderLayerOptions(kWidth, kHeads).dim_feedforward(12);
  if (norm_first) layer.norm_first(true).batch_first(true).activation(torch::kGELU);
  return nn::TransformerEncoder(nn::TransformerEncoderOptions(layer, 2));
}

void add_attention_layers(Models& m) {
  const table::Input time_first = sample({kM, kN, kWidth});
  const table::Input padding = mask({kN, kM});
  const auto attention = [&] { return m.layer("mha", nn::MultiheadAttention(kWidth, kHeads)); };
  auto mha = attention();
  m.add("attention", {time_first}, body([&](const Tensor& x) { return mha(x, x, x); }));
  mha = attention();
  m.add("attention/cross", {sample({5, kN, kWidth}), time_first, padding},
        body<3>([&](const Tensor& x, const Tensor& memory, const Tensor& is_padding) {
          return mha(x, memory, memory, is_padding);
        }));
  mha = attention();
  m.add("attention/masks", {time_first, padding, sample({kM, kM})},
        body<3>([&](const Tensor& x, const Tensor& is_padding, const Tensor& bias) {
          return mha(x, x, x, is_padding, /*need_weights=*/false, bias);
        }));
  m.add("attention/functional", {sample({kN, 2, kM, 4}), mask({kN, 1, kM, kM})},
        body<2>([&](const Tensor& x, const Tensor& allowed) {
          return std::tuple(torch::scaled_dot_product_attention(x, x.sin(), x.cos(), allowed),
                            torch::scaled_dot_product_attention(x, x, x, {}, 0, true));
        }));

  auto encoder = m.layer("encoder", encoder_of(/*norm_first=*/false));
  m.add("encoder/masks", {time_first, padding},
        body<2>([&](const Tensor& x, const Tensor& is_padding) {
          const Tensor later = torch::ones({x.size(0), x.size(0)}, torch::kBool).triu(1);
          return encoder(x, later, is_padding);
        }));
  encoder = m.layer("encoder", encoder_of(/*norm_first=*/true));
  auto embed = m.layer("embed", nn::Embedding(9, kWidth));
  auto positions =
      m.layer("positions", spoolgrad::nn::PositionalEncoding(
                               spoolgrad::nn::PositionalEncodingOptions(kWidth).batch_first(true)));
  m.add("encoder/causal", {indices_below(9, {kN, kM})}, body([&](const Tensor& tokens) {
          return encoder(positions(embed(tokens)), Tensor(), tokens == 0, /*is_causal=*/true);
        }));
  auto whole =
      m.layer("transformer",
              nn::Transformer(nn::TransformerOptions(kWidth, kHeads, 1, 1).dim_feedforward(12)));
  m.add("transformer", {sample({5, kN, kWidth}), time_first},
        body<2>([&](const Tensor& source, const Tensor& target) {
          return whole(source, target, Tensor(),
                       nn::TransformerImpl::generate_square_subsequent_mask(target.size(0)));
        }));
}

// A small GPT. `later_of` gives the mask of later places for a length.
void add_gpt(Models& m, const char* name, const std::function<Tensor(int64_t)>& later_of) {
  auto words = m.layer("wte", nn::Embedding(9, kWidth));
  auto places = m.layer("wpe", nn::Embedding(kLongest, kWidth));
  auto norm = m.layer("ln", nn::LayerNorm(std::vector{kWidth}));
  auto project = m.layer("qkv", nn::Linear(kWidth, 3 * kWidth));
  auto head = m.layer("head", nn::Linear(kWidth, 9));
  m.add(name, {indices_below(9, {kN, kM})}, body([&](const Tensor& tokens) {
          const int64_t batch = tokens.size(0);
          const int64_t time = tokens.size(1);
          const Tensor x = words(tokens) + places(torch::arange(time));
          Tensors qkv = project(norm(x)).split(kWidth, 2);
          for (Tensor& part : qkv) part = part.view({batch, time, kHeads, -1}).transpose(1, 2);
          const Tensor scores = qkv[0].matmul(qkv[1].transpose(-2, -1)) / std::sqrt(qkv[0].size(3));
          const Tensor weights = scores.masked_fill(later_of(time), -table::kInf).softmax(-1);
          const Tensor mixed = weights.matmul(qkv[2]).transpose(1, 2).contiguous();
          return head((x + mixed.view({batch, time, kWidth})).view({batch * time, kWidth}));
        }));
}

void add_attention_by_hand(Models& m) {
  add_gpt(m, "gpt/tril", [](int64_t time) { return torch::tril(torch::ones({time, time})) == 0; });
  add_gpt(m, "gpt/arange", [](int64_t time) {
    return torch::arange(time).unsqueeze(0) > torch::arange(time).unsqueeze(1);
  });
  const Tensor allowed =
      m.net().register_buffer("bias", torch::ones({1, 1, kLongest, kLongest}).tril());
  add_gpt(m, "gpt/buffer", [&](int64_t time) {
    return allowed.index({Slice(), Slice(), Slice(None, time), Slice(None, time)}) == 0;
  });
  m.add("rotary", {sample({kN, kM, kWidth})}, body([](const Tensor& x) {
          const Tensor speeds = torch::pow(100, -torch::arange(0, kWidth, 2) / double{kWidth});
          const Tensor angles = torch::outer(torch::arange(x.size(1), x.options()), speeds);
          const Tensors halves = x.chunk(2, -1);
          const Tensor turned =
              x * angles.cos().repeat({1, 2}) +
              torch::cat({-halves[1], halves[0]}, -1) * angles.sin().repeat({1, 2});
          return torch::einsum("bqd,bkd->bqk", {turned, turned});
        }));
}

}  // namespace

void add_sequence_models(Models& models) {
  add_recurrent_layers(models);
  add_cells(models);
  add_attention_layers(models);
  add_attention_by_hand(models);
}

}  // namespace onnx_cases
