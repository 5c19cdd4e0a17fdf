// A libtorch program as its users write one, down to relying on <torch/torch.h> for <iostream>.
#include <torch/torch.h>

struct LineOptions {
  TORCH_ARG(int64_t, inputs) = 1;
};

struct LineImpl : torch::nn::Module {
  explicit LineImpl(const LineOptions& options)
      : linear(register_module("linear", torch::nn::Linear(options.inputs(), 1))) {}

  at::Tensor forward(const at::Tensor& x) { return linear(x); }

  torch::nn::Linear linear;
};
TORCH_MODULE(Line);

int main() {
  torch::manual_seed(0);
  torch::Tensor x = torch::randn({64, 2});
  torch::Tensor y = x.matmul(torch::tensor({{2.0}, {-3.0}})) + 1;

  Line model(LineOptions().inputs(2));
  torch::optim::SGD optimizer(model->parameters(), 0.1);
  torch::Tensor loss;
  for (int step = 0; step < 200; ++step) {
    optimizer.zero_grad();
    loss = (model(x) - y).square().mean();
    loss.backward();
    optimizer.step();
  }

  std::cout << "final loss: " << loss.item<float>() << '\n';
  AT_ASSERT(loss.requires_grad());
  TORCH_CHECK(loss.item<float>() < 1e-6, "the line was not learnt: the loss is ", loss);
}
