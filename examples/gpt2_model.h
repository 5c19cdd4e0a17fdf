#pragma once

// GPT-2. Each part is registered under its name in Hugging Face's files, so they load as they are.
// There is no dropout, in training either.

#include <spoolgrad/spoolgrad.h>

#include <cstdint>
#include <string>
#include <vector>

namespace gpt2 {

using namespace spoolgrad;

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

/// What one layer has computed for the tokens so far: [batch, heads, length, width / heads].
struct KeysAndValues {
  Tensor keys, values;
};

/// With the keys and values of the earlier tokens at hand, a new token costs one row of work.
struct Cache {
  std::vector<KeysAndValues> layers;
  int64_t length = 0;
};

struct AttentionImpl : nn::Module {
  explicit AttentionImpl(const Config& config)
      : heads(config.heads),
        in(register_module("c_attn", Projection(config.width, 3 * config.width))),
        out(register_module("c_proj", Projection(config.width, config.width))) {}

  Tensor forward(const Tensor& x, const Tensor& visible, KeysAndValues& past) {
    const Tensor parts = in(x).unflatten(2, {3, heads, -1}).permute({2, 0, 3, 1, 4});
    const Tensor queries = parts[0], keys = parts[1], values = parts[2];
    past.keys = past.keys.defined() ? cat({past.keys, keys}, 2) : keys;
    past.values = past.values.defined() ? cat({past.values, values}, 2) : values;
    const Tensor mixed = scaled_dot_product_attention(queries, past.keys, past.values, visible);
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

  Tensor forward(const Tensor& x, const Tensor& visible, KeysAndValues& past) {
    const Tensor y = x + attention(norm1(x), visible, past);
    return y + mlp(norm2(y));
  }

  nn::LayerNorm norm1;
  Attention attention;
  nn::LayerNorm norm2;
  nn::Sequential mlp;
};
SPOOLGRAD_MODULE(Block);

struct ModelImpl : nn::Module {
  explicit ModelImpl(const Config& config)
      : words(register_module("wte", nn::Embedding(config.vocabulary, config.width))),
        positions(register_module("wpe", nn::Embedding(config.context, config.width))),
        norm(register_module("ln_f", config.make_norm())) {
    for (int64_t i = 0; i < config.layers; ++i) blocks->push_back(Block(config));
    register_module("h", blocks);
  }

  /// The most tokens that the model can see.
  int64_t context() const { return positions->weight.size(0); }

  /// From the tokens that follow those in `cache`, [batch, length], to [batch, length, width].
  Tensor forward(const Tensor& tokens, Cache& cache) {
    const Tensor all = arange(cache.length + tokens.size(1), tokens.options());
    const Tensor fresh = all.slice(0, cache.length);
    const Tensor visible = all <= fresh.unsqueeze(1);  // a token sees itself and those before it
    Tensor x = words(tokens) + positions(fresh);
    cache.layers.resize(blocks->size());
    for (size_t i = 0; i < blocks->size(); ++i) {
      x = Block(blocks->ptr<BlockImpl>(i))(x, visible, cache.layers[i]);
    }
    cache.length = all.size(0);
    return norm(x);
  }

  /// From rows of forward's result to a score for each next token. It reuses the embeddings.
  Tensor logits(const Tensor& x) const { return nn::functional::linear(x, words->weight); }

  nn::Embedding words, positions;
  nn::LayerNorm norm;
  nn::ModuleList blocks;
};
SPOOLGRAD_MODULE(Model);

}  // namespace gpt2
