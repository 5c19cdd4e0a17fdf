#pragma once

// GPT-2. Each part is registered under its name in Hugging Face's files, so they load as they are.
// There is no dropout, in training either.

#include <spoolgrad/spoolgrad.h>

#include <cstdint>

namespace gpt2 {

using namespace spoolgrad;

/// `context` is the most tokens that the model can see, and `hidden` the width inside its MLPs.
struct Config {
  int64_t vocabulary, context, width, hidden, heads, layers;
  double eps;

  nn::LayerNorm make_norm() const { return nn::LayerNorm(nn::LayerNormOptions({width}).eps(eps)); }
};

/// A linear layer whose weight is [in, out], the transpose of nn::Linear's.
struct ProjectionImpl : nn::Module {
  ProjectionImpl(int64_t in, int64_t out)
      : weight(register_parameter("weight", nn::init::normal_(empty({in, out}), 0, 0.02))),
        bias(register_parameter("bias", zeros({out}))) {}

  /// LoRA learns a change of the weight as the product of two thin matrices. It starts at zero.
  void add_lora(int64_t rank, double alpha) {
    const auto thin = [](int64_t in, int64_t out) {
      return nn::LinearOptions(in, out).bias(false);
    };
    lora_a = register_module("lora_A", nn::Linear(thin(weight.size(0), rank)));
    lora_b = register_module("lora_B", nn::Linear(thin(rank, weight.size(1))));
    nn::init::zeros_(lora_b->weight);
    lora_scale = alpha / rank;
  }

  Tensor forward(const Tensor& x) {
    const Tensor y = nn::functional::linear(x, weight.t(), bias);
    return lora_a ? y + lora_b(lora_a(x)) * lora_scale : y;
  }

  Tensor weight, bias;
  nn::Linear lora_a = nullptr, lora_b = nullptr;
  double lora_scale = 0;
};
SPOOLGRAD_MODULE(Projection);

/// With the keys and values of the earlier tokens at hand, a new token costs one row of work.
struct Cache {
  Cache(const Config& c, Device device) {
    keys_and_values = empty({c.layers, 2, 1, c.heads, c.context, c.width / c.heads}, device);
  }

  /// [layers, 2, batch, heads, context, width / heads], for a batch of one.
  Tensor keys_and_values;
  /// How many tokens it holds.
  int64_t length = 0;
};

struct AttentionImpl : nn::Module {
  explicit AttentionImpl(const Config& config)
      : heads(config.heads),
        in(register_module("c_attn", Projection(config.width, 3 * config.width))),
        out(register_module("c_proj", Projection(config.width, config.width))) {}

  /// `cached`, if it is defined, has the earlier keys and values, and then space for those of `x`.
  Tensor forward(const Tensor& x, const Tensor& visible, const Tensor& cached) {
    // Queries, keys and values: [3, batch, heads, length, width / heads].
    const Tensor parts = in(x).unflatten(2, {3, heads, -1}).permute({2, 0, 3, 1, 4});
    if (cached.defined()) cached.slice(3, -x.size(1)).copy_(parts.slice(0, 1));
    const Tensor seen = cached.defined() ? cached : parts.slice(0, 1);
    const Tensor mixed = scaled_dot_product_attention(parts[0], seen[0], seen[1], visible);
    return out(mixed.transpose(1, 2).flatten(2));
  }

  int64_t heads;
  Projection in, out;
};
SPOOLGRAD_MODULE(Attention);

struct BlockImpl : nn::Module {
  explicit BlockImpl(const Config& config)
      : norm1(register_module("ln_1", config.make_norm())),
        attention(register_module("attn", Attention(config))),
        norm2(register_module("ln_2", config.make_norm())) {
    mlp->push_back("c_fc", Projection(config.width, config.hidden));
    mlp->push_back("act", nn::GELU(nn::GELUOptions().approximate("tanh")));
    mlp->push_back("c_proj", Projection(config.hidden, config.width));
    register_module("mlp", mlp);
  }

  Tensor forward(const Tensor& x, const Tensor& visible, const Tensor& cached) {
    const Tensor y = x + attention(norm1(x), visible, cached);
    return y + mlp(norm2(y));
  }

  nn::LayerNorm norm1;
  Attention attention;
  nn::LayerNorm norm2;
  nn::Sequential mlp;
};
SPOOLGRAD_MODULE(Block);

struct ModelImpl : nn::Module {
  explicit ModelImpl(const Config& sizes)
      : config(sizes),
        words(register_module("wte", nn::Embedding(config.vocabulary, config.width))),
        positions(register_module("wpe", nn::Embedding(config.context, config.width))),
        norm(register_module("ln_f", config.make_norm())) {
    for (int64_t i = 0; i < config.layers; ++i) blocks->push_back(Block(config));
    register_module("h", blocks);
  }

  /// From tokens [batch, length], which follow any in `cache`, to [batch, length, width].
  Tensor forward(const Tensor& tokens, Cache* cache = nullptr) {
    const int64_t start = cache ? cache->length : 0, end = start + tokens.size(1);
    const Tensor all = arange(end, tokens.options()), fresh = all.slice(0, start);
    const Tensor visible = all <= fresh.unsqueeze(1);  // a token sees itself and those before it
    Tensor x = words(tokens) + positions(fresh);
    for (int64_t i = 0; i < config.layers; ++i) {
      const Tensor cached = cache ? cache->keys_and_values[i].narrow(3, 0, end) : Tensor();
      x = Block(blocks->ptr<BlockImpl>(i))(x, visible, cached);
    }
    if (cache) cache->length = end;
    return norm(x);
  }

  /// From rows of forward's result to a score for each next token. It reuses the embeddings.
  Tensor logits(const Tensor& x) const { return nn::functional::linear(x, words->weight); }

  Config config;
  nn::Embedding words, positions;
  nn::LayerNorm norm;
  nn::ModuleList blocks;
};
SPOOLGRAD_MODULE(Model);

}  // namespace gpt2
