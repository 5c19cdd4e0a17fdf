#pragma once

// Assignment 7: modules, and stochastic gradient descent.

#include <random>

#include "6_loss.h"

namespace mini {

/// Random numbers from -bound to bound.
inline Array uniform(const Shape& shape, float bound) {
  static std::mt19937 generator;
  return map(zeros(shape), [&](float) { return bound * (generator() / 2147483648.0F - 1); });
}

/// x W + b
struct Linear {
  Tensor weight;  // [inputs, outputs]
  Tensor bias;    // [outputs]

  Linear(int inputs, int outputs) {
    // BEGIN SOLUTION
    weight = leaf(uniform({inputs, outputs}, std::sqrt(6.0F / inputs)), "weight");
    bias = leaf(zeros({outputs}), "bias");
    // END SOLUTION
  }

  Tensor operator()(const Tensor& x) const {
    // BEGIN SOLUTION
    return matmul(x, weight) + bias;
    // END SOLUTION
  }
};

/// Linear layers with a relu between each two, and none after the last.
struct Mlp {
  std::vector<Linear> layers;

  /// {784, 128, 10} makes two layers.
  explicit Mlp(const std::vector<int>& widths) {
    for (size_t i = 1; i < widths.size(); ++i) layers.emplace_back(widths[i - 1], widths[i]);
  }

  Tensor operator()(const Tensor& x) const {
    // BEGIN SOLUTION
    Tensor y = layers[0](x);
    for (size_t i = 1; i < layers.size(); ++i) y = layers[i](relu(y));
    return y;
    // END SOLUTION
  }

  /// Every weight and every bias.
  std::vector<Tensor> parameters() const {
    // BEGIN SOLUTION
    std::vector<Tensor> all;
    for (const Linear& layer : layers) all.insert(all.end(), {layer.weight, layer.bias});
    return all;
    // END SOLUTION
  }
};

/// Moves each parameter by -rate times its grad, and empties the grad. One with no grad stays.
inline void sgd_step(const std::vector<Tensor>& parameters, float rate) {
  // BEGIN SOLUTION
  for (const Tensor& parameter : parameters) {
    if (!parameter->grad) continue;
    parameter->value = parameter->value - scalar(rate) * *parameter->grad;
    parameter->grad.reset();
  }
  // END SOLUTION
}

/// One step for each `batch` rows of `samples`, in order; the last batch may be smaller. Returns
/// the mean of the steps' losses.
inline float train_epoch(const Mlp& model, const Array& samples, const std::vector<int>& labels,
                         int batch, float rate) {
  // BEGIN SOLUTION
  float total = 0;
  int steps = 0;
  for (int start = 0; start < samples.shape[0]; start += batch, ++steps) {
    const int stop = std::min(start + batch, samples.shape[0]);
    const Tensor scores = model(leaf(slice(samples, 0, start, stop)));
    const Tensor loss = cross_entropy(scores, {labels.begin() + start, labels.begin() + stop});
    backward(loss);
    sgd_step(model.parameters(), rate);
    total += loss->value.at({});
  }
  return total / steps;
  // END SOLUTION
}

/// The share of the samples whose highest score is at their label.
inline float accuracy(const Mlp& model, const Array& samples, const std::vector<int>& labels) {
  const Array scores = model(leaf(samples))->value;
  float right = 0;
  for (int i = 0; i < scores.shape[0]; ++i) {
    const std::vector<float> row = values(slice(scores, 0, i, i + 1));
    if (std::max_element(row.begin(), row.end()) - row.begin() == labels[i]) ++right;
  }
  return right / scores.shape[0];
}

}  // namespace mini
