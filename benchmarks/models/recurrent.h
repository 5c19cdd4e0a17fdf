#pragma once

#include <memory>
#include <utility>

#include "../steps.h"

namespace benchmarks {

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
  Tensor input = torch::randn({length, 8, 8}).to(device);
  Tensor labels = random_labels(4, {8});
  return classifier_training(std::make_shared<Recurrent>(), input, labels);
}

// Gives each time of a sequence a label.
template <class Layer>
struct Tagger : nn::Module {
  Layer layer;
  nn::Linear head;

  Tagger(const char* name, Layer recurrent, int64_t width, int64_t classes)
      : layer(register_module(name, std::move(recurrent))),
        head(register_module("head", nn::Linear(width, classes))) {}

  Tensor forward(const Tensor& x) { return head(std::get<0>(layer(x))).flatten(0, 1); }
};

inline Job lstm(int64_t features, int64_t width, int64_t length, int64_t batch) {
  Tensor input = torch::randn({length, batch, features}).to(device);
  Tensor labels = random_labels(17, {length * batch});
  auto model = std::make_shared<Tagger<nn::LSTM>>("lstm", nn::LSTM(features, width), width, 17);
  return classifier_training(model, input, labels);
}

inline Job bidirectional_gru(int64_t width, int64_t length, int64_t batch) {
  Tensor input = torch::randn({length, batch, 16}).to(device);
  Tensor labels = random_labels(5, {length * batch});
  const nn::GRU gru(nn::GRUOptions(16, width).bidirectional(true));
  return training(std::make_shared<Tagger<nn::GRU>>("gru", gru, 2 * width, 5),
                  [=](auto& net) { return F::cross_entropy(net.forward(input), labels); });
}

}  // namespace benchmarks
