#pragma once

#include <concepts>

#include "ops/src/autocast.h"
#include "ops/src/operation.h"

namespace spoolgrad::detail {

/// The in-place form of a composed function: `self` gets the values and the history of
/// `function(self, others...)`. `others` are all the further tensors that backward may need.
template <class Function, std::same_as<Tensor>... Others>
Tensor& overwrite(const char* name, Tensor& self, const Function& function,
                  const Others&... others) {
  // First, so that a write that is refused uses up no random numbers.
  check_writable(name, Destination::in_place(self), {self, others...});
  (others.impl(name), ...);
  // A derivative may save any input, and the write outdates all that share the storage of `self`.
  const bool recorded = is_recorded({self, others...});
  const auto kept = [&](const Tensor& x) {
    return recorded && x.is_alias_of(self) ? x.clone() : x;
  };
  const AutocastScope off;
  const Tensor result = function(kept(self), kept(others)...);
  common_device(name, {self, result});
  SPOOLGRAD_REQUIRE(result.sizes() == self.sizes() && canCast(result.dtype(), self.dtype()), name,
                    "the result is ", result.dtype(), " ", result.sizes(),
                    ", which cannot be written in place to ", self.dtype(), " ", self.sizes(),
                    "; use the form that returns a new tensor");
  return self.copy_(result);
}

}  // namespace spoolgrad::detail
