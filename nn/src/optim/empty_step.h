#pragma once

#include <spoolgrad/nn/optim/optimizer.h>

#include <vector>

#include "core/src/log.h"

namespace spoolgrad::detail {

/// For an optimizer that has never had a gradient: says why its step changes nothing.
inline void warn_of_empty_step(const std::vector<optim::OptimizerParamGroup>& groups,
                               bool may_be_waiting = false) {
  bool has_parameters = false, has_trainable = false;
  for (const optim::OptimizerParamGroup& group : groups) {
    for (const Tensor& parameter : group.params()) {
      if (parameter.grad().defined()) return;
      has_parameters = true;
      has_trainable |= parameter.requires_grad();
    }
  }
  if (!has_parameters) {
    warn_of_mistake("step",
                    "the optimizer has no parameters, so nothing is trained; a module lists only "
                    "what it gave to register_module or register_parameter");
  } else if (has_trainable && !may_be_waiting) {
    warn_of_mistake("step",
                    "no parameter has a gradient, so nothing is trained; the order is zero_grad(), "
                    "loss.backward(), step(), and the loss must come from these parameters");
  }
}

}  // namespace spoolgrad::detail
