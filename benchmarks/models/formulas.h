#pragma once

#include "../steps.h"

// Gradients of formulas that are written out in elementwise operations, with no module.

namespace benchmarks {

// 1,000 recorded operations on one number, and about 2,000 in backward: the engine alone.
inline Job scalar_chain() {
  return {gradient(torch::tensor({0.5F}).to(device), [](const Tensor& x) {
    Tensor y = x;
    for (int i = 0; i < 250; ++i) y = torch::rsqrt(y * y + 1.0) + x;
    return y;
  })};
}

// GELU's approximation: 10 operations on a large tensor, and about 12 in backward.
inline Job written_out_gelu() {
  return {gradient(torch::randn({1 << 20}).to(device), [](const Tensor& x) {
    return (0.5 * x * (1 + torch::tanh(0.7978846 * (x + 0.044715 * x * x * x)))).sum();
  })};
}

// Backward through a simulation of springs.
inline Job simulation(int64_t bodies, int steps) {
  Tensor start = torch::randn({bodies}).to(device);
  Tensor springs = (torch::rand({bodies}) + 0.5).to(device);
  const auto energy = [=](const Tensor& stiffness) {
    Tensor x = start, v = torch::zeros_like(start);
    for (int i = 0; i < steps; ++i) {
      v = v - 0.01 * (stiffness * x + 0.1 * x * x * x + 0.2 * v);
      x = x + 0.01 * v;
    }
    return (x * x).sum();
  };
  return {gradient(springs, energy),
          {{"start", start}, {"stiffness", springs}, {"steps", torch::tensor(steps)}}};
}

// A sequence that is read and written one row at a time, as in a filter.
inline Job indexed_loop(int64_t length) {
  return {gradient(torch::randn({length, 4}).to(device), [=](const Tensor& signal) {
    Tensor smooth = torch::zeros({length, 4}, device), state = torch::zeros({4}, device);
    for (int64_t t = 0; t < length; ++t) {
      state = 0.9 * state + 0.1 * signal[t];
      smooth[t] = state;
    }
    return smooth.square().sum();
  })};
}

}  // namespace benchmarks
