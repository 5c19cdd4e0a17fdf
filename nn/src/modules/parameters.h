#pragma once

#include <spoolgrad/autograd/grad_mode.h>
#include <spoolgrad/nn/module.h>
#include <spoolgrad/ops/creation.h>

// Parameters that a module's options may leave out.

namespace spoolgrad::nn {

/// Registers a parameter that has yet to be filled, or only reserves its name.
inline Tensor register_if(bool wanted, Module& module, const char* name, IntArrayRef sizes) {
  return module.register_parameter(name, wanted ? empty(sizes) : Tensor(), wanted);
}

/// Sets a norm's weight and bias so that they change nothing.
inline void reset_affine(const Tensor& weight, const Tensor& bias) {
  const NoGradGuard no_grad;
  if (weight.defined()) weight.fill_(1);
  if (bias.defined()) bias.zero_();
}

}  // namespace spoolgrad::nn
