// Solution 3. register_parameter also makes the tensor require grad.
#include "exercises.h"

namespace course {

struct Residual : nn::Module {
  explicit Residual(int64_t width) {
    first = register_module("first", nn::Linear(width, width));
    second = register_module("second", nn::Linear(width, width));
    scale = register_parameter("scale", ones({}));
  }
  Tensor forward(const Tensor& x) { return x + scale * second(relu(first(x))); }

  nn::Linear first{nullptr}, second{nullptr};
  Tensor scale;
};

nn::AnyModule make_residual(int64_t width) { return nn::AnyModule(Residual(width)); }

}  // namespace course
