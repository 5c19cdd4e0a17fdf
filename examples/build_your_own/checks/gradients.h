#pragma once

#include "../engine/4_broadcast.h"
#include "arrays.h"
#include "hints.h"

namespace mini::checks {

inline Array grad_of(const Tensor& x) {
  if (!x->grad) throw std::runtime_error("No gradient reached an input.");
  return *x->grad;
}

inline void require_one_entry(const Tensor& y, const std::string& operation,
                              const std::vector<Tensor>& inputs) {
  require(y->inputs == inputs && y->operation == operation, "The result should be one entry \"",
          operation, "\" whose inputs are the arguments. Compute on arrays, and call record once.");
}

/// `change` gives new values to the variables that y was computed from.
inline void require_own_copies(const Tensor& y, const std::function<void()>& change) {
  const Array grad = strided(y->value.shape);
  const std::vector<Array> before = y->derivative(grad);
  change();
  const std::vector<Array> after = y->derivative(grad);
  for (size_t i = 0; i < before.size(); ++i) {
    require(values(after.at(i)) == values(before[i]), kCaptureHint);
  }
}

/// Compares backward with finite differences. The gradient that it starts from is not all ones.
inline void require_gradients(const std::string& what, const std::function<Tensor()>& compute,
                              const std::vector<Tensor>& inputs, const std::string& hint) {
  const Tensor y = compute();
  const Array weights = strided(y->value.shape, 2, 3);
  for (const Tensor& input : inputs) input->grad.reset();
  backward(y, weights);
  const auto weighted_sum = [&] {
    const Array result = compute()->value;
    double total = 0;
    for (const Shape& at : indices_of(result.shape))
      total += double{element(result, at)} * element(weights, at);
    return total;
  };
  for (size_t i = 0; i < inputs.size(); ++i) {
    const auto slope = [&](const Shape& at) {
      float& x = element(inputs[i]->value, at);
      const float middle = x, step = 1.0F / 64;
      x = middle + step;
      const double above = weighted_sum();
      x = middle - step;
      const double below = weighted_sum();
      x = middle;
      return (above - below) / (2 * step);
    };
    require_array(text("The gradient of ", what, " by input ", i), grad_of(inputs[i]),
                  inputs[i]->value.shape, slope, hint, 0.02);
  }
}

}  // namespace mini::checks
