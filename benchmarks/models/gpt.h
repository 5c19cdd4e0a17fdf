#pragma once

#include <cmath>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "../steps.h"

namespace benchmarks {

// A language model with every part written out: RMS norm, masked attention, a gated layer.
struct Gpt : nn::Module {
  struct Sizes {
    int64_t width, heads, layers, words;
  };
  struct Block {
    nn::Linear qkv, out, up, down;
  };
  int64_t heads;
  nn::Embedding embed{nullptr};
  std::vector<Block> blocks;

  explicit Gpt(const Sizes& sizes) : heads(sizes.heads) {
    const int64_t width = sizes.width;
    embed = register_module("embed", nn::Embedding(sizes.words, width));
    for (int64_t i = 0; i < sizes.layers; ++i) {
      const auto linear = [&](const char* name, int64_t in, int64_t out) {
        return register_module(name + std::to_string(i),
                               nn::Linear(nn::LinearOptions(in, out).bias(false)));
      };
      blocks.push_back({linear("qkv", width, 3 * width), linear("out", width, width),
                        linear("up", width, 4 * width), linear("down", 2 * width, width)});
    }
  }

  static Tensor norm(const Tensor& x) { return x * torch::rsqrt(x.pow(2).mean(-1, true) + 1e-5); }

  // `past`, if given, holds the keys and values of earlier positions.
  Tensor forward(const Tensor& tokens, const Tensor& past = {}) {
    const int64_t batch = tokens.size(0), length = tokens.size(1);
    Tensor x = embed(tokens);
    Tensor hidden = torch::ones({length, length}, tokens.options().dtype(torch::kBool)).triu(1);
    for (Block& block : blocks) {
      Tensor qkv = block.qkv(norm(x)).view({batch, length, 3, heads, -1}).permute({2, 0, 3, 1, 4});
      Tensor q = qkv[0], k = qkv[1], v = qkv[2];
      if (past.defined()) {
        k = torch::cat({past[0], k}, 2);
        v = torch::cat({past[1], v}, 2);
      }
      Tensor scores = q.matmul(k.transpose(-2, -1)) / std::sqrt(q.size(-1));
      if (!past.defined()) scores = scores.masked_fill(hidden, -INFINITY);
      x = x + block.out(scores.softmax(-1).matmul(v).transpose(1, 2).reshape_as(x));
      const auto halves = block.up(norm(x)).chunk(2, -1);
      x = x + block.down(torch::silu(halves[0]) * halves[1]);
    }
    return norm(x).matmul(embed->weight.t());
  }
};

// A `Scope` lives while the loss is computed.
template <class Scope = std::monostate>
Job gpt(const Gpt::Sizes& sizes, int64_t batch, int64_t length) {
  Tensor tokens = random_labels(sizes.words, {batch, length});
  Tensor next = random_labels(sizes.words, {batch * length});
  return training(std::make_shared<Gpt>(sizes),
                  [=](Gpt& net) {
                    [[maybe_unused]] const Scope scope;
                    return F::cross_entropy(net.forward(tokens).flatten(0, 1), next);
                  },
                  {{"input", tokens}, {"labels", next}});
}

inline Job gpt_next_token(const Gpt::Sizes& sizes, int64_t past_length, torch::ScalarType dtype) {
  Tensor token = random_labels(sizes.words, {1, 1});
  Tensor past =
      torch::randn({2, 1, sizes.heads, past_length, sizes.width / sizes.heads}).to(device, dtype);
  return inference(
      std::make_shared<Gpt>(sizes), [=](Gpt& net) { return net.forward(token, past); },
      {{"token", token}, {"past", past}}, dtype);
}

}  // namespace benchmarks
