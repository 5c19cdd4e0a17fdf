#pragma once

#include <spoolgrad/core/tensor.h>

#include "core/src/dtypes.h"

namespace spoolgrad::detail {

/// Runs `steps` on `self` in float32 or float64, so that a 16-bit result is rounded once.
template <class Steps>
Tensor in_floating(const char* name, const Tensor& self, Steps steps) {
  SPOOLGRAD_REQUIRE(!isComplexType(self.impl(name).dtype), name, "the input must be real, not ",
                    self.dtype());
  const ScalarType dtype = self.is_floating_point() ? self.dtype() : get_default_dtype();
  return steps(self.to(compute_dtype(dtype))).to(dtype);
}

}  // namespace spoolgrad::detail
