#pragma once

#include <torch/torch.h>

#include <functional>
#include <string>

namespace benchmarks {

using torch::Tensor;

// Where the workloads run. Their inputs are drawn on the CPU, so they are the same everywhere.
inline torch::Device device = torch::kCPU;

// A step does one unit of work and returns the tensor that its check value comes from.
using Step = std::function<Tensor()>;

// What no implementation of a step can avoid. Its floor is worked out from this.
struct Cost {
  // A multiply-add is two. Beside a matrix product, nothing else is counted.
  int64_t operations;
  // Read or written. Temporaries do not count, since they might stay in registers.
  int64_t bytes_moved;
  // The distinct bytes among those, which decide what cache can hold them.
  int64_t working_set;
  int64_t element_size;
};

struct Job {
  Step step;
  Cost cost;
};

struct Workload {
  std::string name;
  std::function<Job()> make;
};

inline int64_t bytes_of(const Tensor& tensor) { return tensor.numel() * tensor.element_size(); }

}  // namespace benchmarks
