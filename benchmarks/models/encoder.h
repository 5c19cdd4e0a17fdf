#pragma once

#include <memory>

#include "../steps.h"

namespace benchmarks {

// A transformer of the library's own layers.
struct Encoder : nn::Module {
  static constexpr int64_t kWords = 65;
  nn::Embedding embed{nullptr};
  nn::TransformerEncoder encoder{nullptr};
  nn::Linear head{nullptr};

  Encoder(int64_t width, int64_t heads, int64_t layers) {
    embed = register_module("embed", nn::Embedding(kWords, width));
    nn::TransformerEncoderLayer layer(
        nn::TransformerEncoderLayerOptions(width, heads).dim_feedforward(4 * width).dropout(0.0));
    encoder = register_module("encoder", nn::TransformerEncoder(layer, layers));
    head = register_module("head", nn::Linear(width, kWords));
  }

  Tensor forward(const Tensor& tokens) { return head(encoder(embed(tokens))).flatten(0, 1); }
};

inline Job transformer(int64_t width, int64_t heads, int64_t layers, int64_t length,
                       int64_t batch) {
  Tensor tokens = random_labels(Encoder::kWords, {length, batch});
  Tensor labels = random_labels(Encoder::kWords, {length * batch});
  return classifier_training(std::make_shared<Encoder>(width, heads, layers), tokens, labels);
}

}  // namespace benchmarks
