#pragma once

#include "../steps.h"

// Models that spend their time on gathering and scattering rows.

namespace benchmarks {

// Messages along the edges of a graph.
inline Job graph_network(int64_t width, int64_t nodes, int64_t edges) {
  Tensor features = torch::randn({nodes, width}).to(device), labels = random_labels(width, {nodes});
  Tensor from = random_labels(nodes, {edges}), to = random_labels(nodes, {edges});
  Tensor weights = (torch::rand({edges, 1}) * nodes / edges).to(device);
  nn::ModuleList layers(nn::Linear(width, width), nn::Linear(width, width));
  return training(layers.ptr(), [=](nn::ModuleListImpl& net) {
    Tensor h = features;
    for (const auto& layer : net) {
      h = layer->as<nn::Linear>()->forward(h);
      h = torch::zeros_like(h).index_add(0, to, h.index_select(0, from) * weights).relu() + h;
    }
    return F::cross_entropy(h, labels);
  });
}

// A few rows of a large table at each step.
inline Job recommender(int64_t rows, int64_t width, int64_t batch) {
  Tensor pairs = random_labels(rows, {2, batch}), liked = torch::rand({batch}).round().to(device);
  return training(nn::Embedding(rows, width).ptr(), [=](nn::EmbeddingImpl& table) {
    Tensor score = (table.forward(pairs[0]) * table.forward(pairs[1])).sum(1);
    return F::binary_cross_entropy_with_logits(score, liked);
  });
}

}  // namespace benchmarks
