#pragma once

#include <spoolgrad/autograd/grad_mode.h>
#include <spoolgrad/core/tensor.h>

#include "autograd/src/engine/write.h"

namespace spoolgrad::detail {

/// The in-place form of a composed function: `self = function(self)`.
template <class Function>
Tensor& overwrite(const char* name, Tensor& self, Function function) {
  self.impl(name);
  // First, so that a call that is refused uses up no random numbers.
  check_writable(name, Destination::in_place(self), {self});
  // The derivative may read the old values.
  const bool is_recorded = GradMode::is_enabled() && self.requires_grad();
  const Tensor result = function(is_recorded ? self.clone() : self);
  SPOOLGRAD_REQUIRE(result.dtype() == self.dtype(), name, "a tensor of ", self.dtype(),
                    " cannot hold the result; use the form that is not in place");
  self.copy_(result);
  return self;
}

}  // namespace spoolgrad::detail
