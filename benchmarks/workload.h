#pragma once

#include <torch/torch.h>

#include <functional>
#include <map>
#include <string>
#include <vector>

namespace benchmarks {

namespace nn = torch::nn;
namespace F = torch::nn::functional;
using torch::Tensor;

// Where the workloads run. Their inputs are drawn on the CPU, so they are the same everywhere.
inline torch::Device device = torch::kCPU;

// A step does one unit of work and returns the tensor that its check value comes from.
using Step = std::function<Tensor()>;

using Tensors = std::map<std::string, Tensor>;

struct Job {
  Step step;
  // The inputs and weights, for a peer in Python to start from.
  Tensors tensors = {};
  // Those whose gradients are results of the step too.
  std::vector<Tensor> leaves = {};
};

struct Workload {
  std::string name;
  std::function<Job()> make;

  Job start() const {
    torch::manual_seed(0);
    return make();
  }
};

inline Tensor random_labels(int64_t classes, torch::IntArrayRef shape) {
  return torch::randint(classes, shape, torch::kLong).to(device);
}

}  // namespace benchmarks
