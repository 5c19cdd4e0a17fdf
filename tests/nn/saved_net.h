#pragma once

#include <torch/torch.h>

// The model in the files of real libtorch, which tools/libtorch/write_files.cpp writes. The class
// Net of tools/write_checkpoints.py is the same.

namespace saved {

struct NetImpl : torch::nn::Module {
  NetImpl() {
    register_module("body", body);
    register_module("head", head);
    gain = register_parameter("gain", torch::rand({2}));
    register_parameter("frozen", torch::rand({2}), /*requires_grad=*/false);
  }

  torch::Tensor forward(const torch::Tensor& x) { return head(body->forward(x) * gain); }

  torch::nn::Sequential body{torch::nn::Linear(3, 2), torch::nn::Tanh(), torch::nn::BatchNorm1d(2)};
  torch::nn::Linear head{torch::nn::LinearOptions(2, 2).bias(false)};
  torch::Tensor gain;
};
TORCH_MODULE(Net);

inline torch::Tensor input() { return torch::arange(12).reshape({4, 3}).sin(); }

/// Trains for two steps, and returns all parameters in a row.
inline torch::Tensor train(Net& net, torch::optim::Optimizer& optimizer) {
  for (int step = 0; step < 2; ++step) {
    optimizer.step([&] {
      optimizer.zero_grad();
      const torch::Tensor loss = (net(input()) - input().slice(1, 1)).square().mean();
      loss.backward();
      return loss;
    });
  }
  return torch::nn::utils::parameters_to_vector(net->parameters()).detach();
}

/// The layers of the body, and all the rest.
inline std::vector<torch::optim::OptimizerParamGroup> two_groups(Net& net) {
  std::vector<torch::Tensor> rest = net->parameters(/*recurse=*/false);
  rest.push_back(net->head->weight);
  return {torch::optim::OptimizerParamGroup(net->body->parameters()),
          torch::optim::OptimizerParamGroup(rest)};
}

}  // namespace saved
