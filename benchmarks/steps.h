#pragma once

#include <cmath>
#include <memory>

#include "workload.h"

// The kinds of step that the models share: training, inference and a gradient alone.

namespace benchmarks {

// Weights depend on their names alone, so both sides start from the same ones.
inline void initialise(nn::Module& model, torch::ScalarType dtype) {
  torch::NoGradGuard no_grad;
  for (auto& parameter : model.named_parameters()) {
    torch::manual_seed(std::hash<std::string>{}(parameter.key()) % 1000003);
    int64_t fan_in = parameter.value().numel() / parameter.value().size(0);
    double bound = 1 / std::sqrt(static_cast<double>(fan_in) + 8);
    bool is_norm_scale = parameter.value().dim() == 1 && parameter.key().ends_with("weight");
    parameter.value().uniform_(-bound, bound).add_(is_norm_scale ? 1 : 0);
  }
  model.to(device);
  if (dtype != torch::kFloat32) model.to(dtype);
}

inline Tensors with_weights(Tensors inputs, const nn::Module& model) {
  for (const auto& item : model.named_parameters()) inputs[item.key()] = item.value();
  for (const auto& item : model.named_buffers()) inputs[item.key()] = item.value();
  return inputs;
}

// `loss_of` takes the model that the pointer `model` points to.
template <class Optimizer = torch::optim::AdamW, class Model, class Loss>
Job training(Model model, Loss loss_of, const Tensors& inputs = {},
             torch::ScalarType dtype = torch::kFloat32) {
  initialise(*model, dtype);
  auto optimizer = std::make_shared<Optimizer>(model->parameters(), 1e-3);
  const Step step = [=]() mutable {
    optimizer->zero_grad();
    Tensor loss = loss_of(*model);
    loss.backward();
    optimizer->step();
    return loss.detach();
  };
  return {step, with_weights(inputs, *model)};
}

// Adam on the cross entropy of a classifier.
template <class Model>
Job classifier_training(Model model, const Tensor& input, const Tensor& labels) {
  const auto loss_of = [=](auto& net) { return F::cross_entropy(net.forward(input), labels); };
  return training<torch::optim::Adam>(
      model, loss_of, {{"input", input}, {"labels", labels}},
      input.is_floating_point() ? input.scalar_type() : torch::kFloat32);
}

template <class Model, class Output>
Job inference(Model model, Output output_of, const Tensors& inputs,
              torch::ScalarType dtype = torch::kFloat32) {
  initialise(*model, dtype);
  model->eval();
  const Step step = [=]() mutable {
    torch::NoGradGuard no_grad;
    return output_of(*model).abs();  // so that nothing cancels in the check value
  };
  return {step, with_weights(inputs, *model)};
}

// The size of the gradient of `function` at x.
template <class Function>
Step gradient(Tensor x, Function function) {
  x.requires_grad_();
  return [=]() mutable {
    x.mutable_grad() = Tensor();
    function(x).backward();
    return x.grad().abs();
  };
}

}  // namespace benchmarks
