#pragma once

#include <cmath>
#include <memory>
#include <utility>
#include <vector>

#include "workload.h"

// The workloads that have a backward pass. Most are one step of Adam on a model.

namespace benchmarks {

namespace nn = torch::nn;

// Weights depend on their names alone, so both sides start from the same ones.
inline void initialise(nn::Module& model) {
  torch::NoGradGuard no_grad;
  for (auto& parameter : model.named_parameters()) {
    torch::manual_seed(std::hash<std::string>{}(parameter.key()) % 1000003);
    int64_t fan_in = parameter.value().numel() / parameter.value().size(0);
    double bound = 1 / std::sqrt(static_cast<double>(fan_in) + 8);
    bool is_norm_scale = parameter.value().dim() == 1 && parameter.key().ends_with("weight");
    parameter.value().uniform_(-bound, bound).add_(is_norm_scale ? 1 : 0);
  }
}

// The operations in a product of `rows` inputs with a weight, and in the gradients of both.
inline int64_t layer_operations(int64_t rows, int64_t in, int64_t out) {
  return 3 * (2 * rows * in * out);
}

// The same for a layer whose input needs no gradient.
inline int64_t first_layer_operations(int64_t rows, int64_t in, int64_t out) {
  return 2 * (2 * rows * in * out);
}

template <class Model>
Job training_step(Model model, const Tensor& cpu_input, const Tensor& cpu_target,
                  int64_t operations) {
  initialise(*model);
  const torch::ScalarType dtype =
      cpu_input.is_floating_point() ? cpu_input.scalar_type() : torch::kFloat32;
  model->to(device, dtype);
  Tensor input = cpu_input.to(device);
  Tensor target = cpu_target.to(device);
  auto optimizer = std::make_shared<torch::optim::Adam>(model->parameters(), 1e-3);
  const Step step = [=]() mutable {
    optimizer->zero_grad();
    Tensor loss = nn::functional::cross_entropy(model->forward(input), target);
    loss.backward();
    optimizer->step();
    return loss.detach();
  };
  // The data is read. Each parameter and its two moments are read and written.
  const int64_t data = bytes_of(input) + bytes_of(target);
  int64_t state = 0;
  for (const Tensor& parameter : model->parameters()) state += 3 * bytes_of(parameter);
  const auto element_size = static_cast<int64_t>(torch::elementSize(dtype));
  return {step, {operations, data + 2 * state, data + state, element_size}};
}

// A step that differentiates `function` at x. It reads x and writes the gradient.
inline Job gradient_step(const Tensor& cpu_x, Tensor (*function)(const Tensor&),
                         int64_t operations_per_element) {
  Tensor x = cpu_x.to(device).requires_grad_();
  const Step step = [=]() mutable {
    x.mutable_grad() = Tensor();
    function(x).backward();
    return x.grad();
  };
  const int64_t bytes = 2 * bytes_of(x);
  return {step, {operations_per_element * x.numel(), bytes, bytes, sizeof(float)}};
}

// 1,000 recorded operations on one number, and about 2,000 in backward: the engine alone.
inline Job scalar_chain() {
  const auto chain = [](const Tensor& x) {
    Tensor y = x;
    for (int i = 0; i < 250; ++i) y = torch::rsqrt(y * y + 1.0) + x;
    return y;
  };
  return gradient_step(torch::tensor({0.5F}), chain, 3000);
}

// GELU's approximation, written out: 10 operations on a large tensor, and about 12 in backward.
inline Job written_out_gelu() {
  const auto gelu = [](const Tensor& x) {
    return (0.5 * x * (1 + torch::tanh(0.7978846 * (x + 0.044715 * x * x * x)))).sum();
  };
  return gradient_step(torch::randn({1 << 20}), gelu, 22);
}

struct MlpOptions {
  int64_t batch;
  std::vector<int64_t> widths;
  torch::ScalarType dtype = torch::kFloat32;
  double dropout = 0;
};

template <class Activation = nn::ReLU>
Job mlp(const MlpOptions& options) {
  const auto& [batch, widths, dtype, dropout] = options;
  Tensor input = torch::randn({batch, widths.front()}).to(dtype);
  Tensor target = torch::randint(widths.back(), {batch}, torch::kLong);
  nn::Sequential model(nn::Linear(widths[0], widths[1]));
  int64_t operations = first_layer_operations(batch, widths[0], widths[1]);
  for (size_t i = 2; i < widths.size(); ++i) {
    model->push_back(Activation());
    if (dropout > 0) model->push_back(nn::Dropout(dropout));
    model->push_back(nn::Linear(widths[i - 1], widths[i]));
    operations += layer_operations(batch, widths[i - 1], widths[i]);
  }
  return training_step(model, input, target, operations);
}

// A recurrent cell written out in tensor operations.
struct Recurrent : nn::Module {
  nn::Linear in = register_module("in", nn::Linear(8, 32));
  nn::Linear gate = register_module("gate", nn::Linear(32, 32));
  nn::Linear out = register_module("out", nn::Linear(32, 4));

  Tensor forward(const Tensor& x) {
    Tensor h = torch::zeros({x.size(1), 32}, x.options());
    for (int64_t t = 0; t < x.size(0); ++t) {
      Tensor z = torch::sigmoid(gate(h));
      h = z * h + (1 - z) * torch::tanh(in(x[t]));
    }
    return out(h);
  }
};

inline Job unrolled_rnn(int64_t length) {
  constexpr int64_t kBatch = 8;
  Tensor input = torch::randn({length, kBatch, 8});
  Tensor target = torch::randint(4, {kBatch}, torch::kLong);
  const int64_t operations = first_layer_operations(length * kBatch, 8, 32) +
                             layer_operations((length - 1) * kBatch, 32, 32) +
                             layer_operations(kBatch, 32, 4);
  return training_step(std::make_shared<Recurrent>(), input, target, operations);
}

// Gives each time of a sequence one of kClasses labels.
struct Tagger : nn::Module {
  static constexpr int64_t kClasses = 17;
  nn::LSTM lstm{nullptr};
  nn::Linear head{nullptr};

  Tagger(int64_t features, int64_t width) {
    lstm = register_module("lstm", nn::LSTM(features, width));
    head = register_module("head", nn::Linear(width, kClasses));
  }

  Tensor forward(const Tensor& x) { return head(std::get<0>(lstm(x))).flatten(0, 1); }
};

inline Job lstm(int64_t features, int64_t width, int64_t length, int64_t batch) {
  Tensor input = torch::randn({length, batch, features});
  Tensor target = torch::randint(Tagger::kClasses, {length * batch}, torch::kLong);
  const int64_t operations = first_layer_operations(length * batch, features, 4 * width) +
                             layer_operations((length - 1) * batch, width, 4 * width) +
                             layer_operations(length * batch, width, Tagger::kClasses);
  return training_step(std::make_shared<Tagger>(features, width), input, target, operations);
}

inline Job image_cnn() {
  constexpr int64_t kBatch = 64;
  Tensor input = torch::rand({kBatch, 1, 28, 28});
  Tensor target = torch::randint(10, {kBatch}, torch::kLong);
  nn::Sequential model;
  for (auto [in, out] : {std::pair{1, 16}, std::pair{16, 32}}) {
    model->push_back(nn::Conv2d(nn::Conv2dOptions(in, out, 3).padding(1)));
    model->push_back(nn::InstanceNorm2d(nn::InstanceNorm2dOptions(out).affine(true)));
    model->push_back(nn::ReLU());
    model->push_back(nn::MaxPool2d(2));
  }
  model->push_back(nn::Flatten());
  model->push_back(nn::Linear(32 * 7 * 7, 10));
  const int64_t operations = first_layer_operations(kBatch * 28 * 28, 9, 16) +
                             layer_operations(kBatch * 14 * 14, int64_t{9} * 16, 32) +
                             layer_operations(kBatch, int64_t{32} * 7 * 7, 10);
  return training_step(model, input, target, operations);
}

inline constexpr int64_t kVocabulary = 65;

struct Encoder : nn::Module {
  nn::Embedding embed{nullptr};
  nn::TransformerEncoder encoder{nullptr};
  nn::Linear head{nullptr};

  Encoder(int64_t width, int64_t heads, int64_t layers) {
    embed = register_module("embed", nn::Embedding(kVocabulary, width));
    nn::TransformerEncoderLayer layer(
        nn::TransformerEncoderLayerOptions(width, heads).dim_feedforward(4 * width).dropout(0.0));
    encoder = register_module("encoder", nn::TransformerEncoder(layer, layers));
    head = register_module("head", nn::Linear(width, kVocabulary));
  }

  Tensor forward(const Tensor& tokens) { return head(encoder(embed(tokens))).flatten(0, 1); }
};

inline Job transformer(int64_t width, int64_t heads, int64_t layers, int64_t length,
                       int64_t batch) {
  Tensor tokens = torch::randint(kVocabulary, {length, batch}, torch::kLong);
  Tensor target = torch::randint(kVocabulary, {length * batch}, torch::kLong);
  // In each layer a token meets four projections, two wide products, the keys and the values.
  const int64_t rows = length * batch;
  const int64_t per_layer = 4 * layer_operations(rows, width, width) +
                            2 * layer_operations(rows, width, 4 * width) +
                            2 * layer_operations(rows, width, length);
  return training_step(std::make_shared<Encoder>(width, heads, layers), tokens, target,
                       layers * per_layer + layer_operations(rows, width, kVocabulary));
}

inline std::vector<Workload> training_workloads() {
  return {
      {"small/scalar_chain", scalar_chain},
      {"small/moons_mlp",
       [] {
         return mlp<nn::Tanh>({32, {2, 16, 16, 2}});
       }},
      {"small/unrolled_rnn", [] { return unrolled_rnn(32); }},
      {"small/transformer_32", [] { return transformer(32, 4, 2, 16, 4); }},
      {"medium/image_mlp",
       [] {
         return mlp({64, {784, 128, 10}});
       }},
      {"medium/image_cnn", image_cnn},
      {"medium/transformer_64", [] { return transformer(64, 4, 2, 64, 16); }},
      {"large/transformer_256", [] { return transformer(256, 8, 4, 128, 8); }},
      {"odd/mlp_widths",
       [] {
         return mlp({77, {301, 203, 67, 13}});
       }},
      {"odd/mlp_batch_1",
       [] {
         return mlp({1, {784, 128, 10}});
       }},
      {"odd/mlp_float64",
       [] {
         return mlp({64, {784, 128, 10}, torch::kFloat64});
       }},
      {"odd/mlp_dropout",
       [] {
         return mlp({100, {100, 300, 300, 10}, torch::kFloat32, 0.2});
       }},
      {"odd/transformer_51", [] { return transformer(51, 3, 2, 37, 7); }},
      {"odd/lstm", [] { return lstm(50, 100, 35, 20); }},
      {"odd/written_out_gelu", written_out_gelu},
  };
}

// Pairs of workloads that differ by a factor of ten in one size.
inline std::vector<Workload> scaling_workloads() {
  std::vector<Workload> all;
  for (const int64_t scale : {1, 10}) {
    const std::string suffix = "_x" + std::to_string(scale);
    all.push_back({"scaling/batch" + suffix, [=] { return transformer(32, 4, 2, 16, 8 * scale); }});
    all.push_back({"scaling/depth" + suffix, [=] { return transformer(32, 4, 2 * scale, 16, 8); }});
    all.push_back({"scaling/steps" + suffix, [=] { return unrolled_rnn(32 * scale); }});
  }
  return all;
}

}  // namespace benchmarks
