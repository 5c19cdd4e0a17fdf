#pragma once

#include "ops/src/autocast.h"
#include "ops/src/operation.h"

namespace spoolgrad::detail {

/// The in-place form of a composed operation: `self` gets the values and history of `compute()`.
template <class Compute>
Tensor& overwrite_with(const char* name, Tensor& self, const Compute& compute) {
  check_writable(name, Destination::in_place(self), {self});
  const Autocast off{CastRule()};
  const Tensor result = compute();
  SPOOLGRAD_REQUIRE(result.sizes() == self.sizes() && canCast(result.dtype(), self.dtype()), name,
                    "the result is ", result.dtype(), " ", result.sizes(),
                    ", which cannot be written in place to ", self.dtype(), " ", self.sizes(),
                    "; use the form that returns a new tensor");
  return self.copy_(result);
}

/// `input`, or a copy if writing to `self` would change what a derivative has saved.
inline Tensor safe_from(const Tensor& self, const Tensor& input) {
  return input.defined() && may_share_memory(input, self) ? input.clone() : input;
}

}  // namespace spoolgrad::detail
