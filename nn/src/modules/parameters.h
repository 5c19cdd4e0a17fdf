#pragma once

#include <spoolgrad/autograd/grad_mode.h>
#include <spoolgrad/nn/module.h>
#include <spoolgrad/ops/creation.h>

#include <cmath>

// Registering and initialising parameters, some of which a module's options may leave out.

namespace spoolgrad::nn {

/// Registers a parameter that has yet to be filled, or only reserves its name.
inline Tensor register_if(bool wanted, Module& module, const char* name, IntArrayRef sizes) {
  return module.register_parameter(name, wanted ? empty(sizes) : Tensor(), wanted);
}

/// Draws each defined tensor uniformly within 1 / sqrt(fan) of zero, as PyTorch's layers do.
inline void reset_uniform(TensorList parameters, int64_t fan) {
  const NoGradGuard no_grad;
  const double bound = fan > 0 ? 1 / std::sqrt(static_cast<double>(fan)) : 0;
  for (const Tensor& parameter : parameters) {
    if (parameter.defined()) parameter.uniform_(-bound, bound);
  }
}

/// Sets a norm's weight and bias so that they change nothing.
inline void reset_affine(const Tensor& weight, const Tensor& bias) {
  const NoGradGuard no_grad;
  if (weight.defined()) weight.fill_(1);
  if (bias.defined()) bias.zero_();
}

}  // namespace spoolgrad::nn
