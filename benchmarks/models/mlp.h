#pragma once

#include <vector>

#include "../steps.h"

// Multilayer perceptrons: classifiers, a physics-informed network and a policy.

namespace benchmarks {

template <class Activation>
nn::Sequential layers_of(const std::vector<int64_t>& widths, double dropout = 0) {
  nn::Sequential model(nn::Linear(widths[0], widths[1]));
  for (size_t i = 2; i < widths.size(); ++i) {
    model->push_back(Activation());
    if (dropout > 0) model->push_back(nn::Dropout(dropout));
    model->push_back(nn::Linear(widths[i - 1], widths[i]));
  }
  return model;
}

template <class Activation = nn::ReLU>
Job mlp(int64_t batch, const std::vector<int64_t>& widths,
        torch::ScalarType dtype = torch::kFloat32, double dropout = 0) {
  Tensor input = torch::randn({batch, widths.front()}).to(device, dtype);
  Tensor labels = random_labels(widths.back(), {batch});
  return classifier_training(layers_of<Activation>(widths, dropout).ptr(), input, labels);
}

// Burgers' equation, through second derivatives of the network.
inline Job physics_informed(int64_t width, int64_t count) {
  Tensor points = torch::rand({count, 2}).to(device);
  const auto residual = [=](nn::SequentialImpl& net) {
    Tensor at = points.clone().requires_grad_(true), u = net.forward(at);
    const auto slope = [&](const Tensor& y) {
      return torch::autograd::grad({y.sum()}, {at}, {}, true, /*create_graph=*/true)[0];
    };
    Tensor first = slope(u), u_x = first.select(1, 0), u_xx = slope(u_x).select(1, 0);
    return (first.select(1, 1) + u.squeeze(1) * u_x - 0.01 * u_xx - 1).square().mean();
  };
  return training(layers_of<nn::Tanh>({2, width, width, 1}).ptr(), residual, {{"input", points}});
}

// The clipped objective of PPO for a Gaussian policy.
inline Job policy_gradient(int64_t width, int64_t batch) {
  Tensor states = torch::randn({batch, 11}).to(device);
  Tensor actions = torch::randn({batch, 3}).to(device);
  Tensor old_log_p = (torch::randn({batch}) * 0.1 - 4).to(device);
  Tensor advantage = torch::randn({batch}).to(device);
  return training(layers_of<nn::Tanh>({11, width, width, 7}).ptr(), [=](nn::SequentialImpl& net) {
    Tensor out = net.forward(states), mean = out.slice(1, 0, 3), log_std = out.slice(1, 3, 6);
    Tensor log_p = (-0.5 * ((actions - mean) / log_std.exp()).pow(2) - log_std - 0.9189).sum(1);
    Tensor ratio = (log_p - old_log_p).exp();
    Tensor gain = torch::min(ratio * advantage, ratio.clamp(0.8, 1.2) * advantage).mean();
    return (out.select(1, 6) - advantage).pow(2).mean() - gain - 0.01 * log_std.mean();
  });
}

// One decision of a small policy, as in a control loop.
inline Job policy_inference(int64_t width) {
  Tensor state = torch::randn({1, 11}).to(device);
  return inference(layers_of<nn::Tanh>({11, width, width, 3}).ptr(),
                   [=](nn::SequentialImpl& net) { return net.forward(state); }, {{"input", state}});
}

}  // namespace benchmarks
