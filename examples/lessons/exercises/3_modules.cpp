// Exercise 3. This module computes the right result, but no optimizer could train it.
#include "exercises.h"

namespace course {

struct Residual : nn::Module {
  explicit Residual(int64_t width) {
    // TODO: let the module know of these three.
    first = nn::Linear(width, width);
    second = nn::Linear(width, width);
    scale = ones({});
  }
  Tensor forward(const Tensor& x) { return x + scale * second(relu(first(x))); }

  nn::Linear first{nullptr}, second{nullptr};
  Tensor scale;
};

nn::AnyModule make_residual(int64_t width) { return nn::AnyModule(Residual(width)); }

}  // namespace course
