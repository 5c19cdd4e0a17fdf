#pragma once

// Assignment 10: recomputation.

#include "7_modules.h"

namespace mini {

/// Besides its argument, a layer may use only leaves, such as its weights.
using Layer = std::function<Tensor(const Tensor&)>;

/// The value and the gradients of layer(x), as one entry "checkpoint" whose only input is x. It
/// keeps none of the layer's entries, and runs the layer again in backward.
inline Tensor checkpoint(const Layer& layer, const Tensor& x) {
  // BEGIN SOLUTION
  const Array input = x->value;
  return record("checkpoint", layer(leaf(input))->value, {x}, [layer, input](const Array& grad) {
    const Tensor start = leaf(input);
    backward(layer(start), grad);
    return std::vector{start->grad.value_or(zeros(input.shape))};
  });
  // END SOLUTION
}

/// Runs the layers in order, with one checkpoint for each `length` of them. The last may have
/// fewer.
inline Tensor run_in_segments(const std::vector<Layer>& layers, int length, Tensor x) {
  // BEGIN SOLUTION
  for (auto first = layers.begin(); first != layers.end();) {
    const std::vector<Layer> segment(first,
                                     first + std::min<ptrdiff_t>(length, layers.end() - first));
    first += std::ssize(segment);
    const auto run_segment = [segment](Tensor y) {
      for (const Layer& layer : segment) y = layer(y);
      return y;
    };
    x = checkpoint(run_segment, x);
  }
  return x;
  // END SOLUTION
}

}  // namespace mini
