#pragma once

#include <spoolgrad/core/tensor.h>

namespace spoolgrad::detail {

/// What zero_grad does to one parameter.
inline void clear_gradient(const Tensor& parameter, bool set_to_none) {
  Tensor& gradient = parameter.mutable_grad();
  if (set_to_none) {
    gradient.reset();
  } else if (gradient.defined()) {
    if (gradient.requires_grad()) gradient = gradient.detach();
    gradient.zero_();
  }
}

}  // namespace spoolgrad::detail
