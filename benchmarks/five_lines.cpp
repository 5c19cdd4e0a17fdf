// The smallest useful program: `benchmarks/compare --footprint` measures its build and its memory.
#include <torch/torch.h>

int main() {
  torch::Tensor x = torch::tensor({4.0, 9.0, 16.0}, torch::requires_grad());
  torch::rsqrt(x).sum().backward();
  std::cout << x.grad() << '\n';
}
