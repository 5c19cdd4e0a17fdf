#pragma once

#include <spoolgrad/core/tensor.h>

#include "autograd/src/engine/write.h"
#include "ops/src/elementwise/apply.h"

namespace spoolgrad::detail {

/// The `compute` function of an operation that is its formula and nothing more.
template <class Formula, class... Arguments>
Tensor plain(Destination destination, const Arguments&... arguments) {
  return apply<Formula>({Input(arguments)...}, destination);
}

}  // namespace spoolgrad::detail

// These define the public forms of `name` from one function, `compute(destination, self, ...)`.
// What follows `self` is given in parentheses, once with its types and once without.

#define SPOOLGRAD_UNPACK(...) __VA_OPT__(, ) __VA_ARGS__

#define SPOOLGRAD_FUNCTION_AND_OUT(name, compute, parameters, arguments)            \
  Tensor name(const Tensor& self SPOOLGRAD_UNPACK parameters) {                     \
    return compute({}, self SPOOLGRAD_UNPACK arguments);                            \
  }                                                                                 \
  Tensor& name##_out(Tensor& out, const Tensor& self SPOOLGRAD_UNPACK parameters) { \
    compute(detail::Destination::out(out), self SPOOLGRAD_UNPACK arguments);        \
    return out;                                                                     \
  }                                                                                 \
  Tensor Tensor::name parameters const { return compute({}, *this SPOOLGRAD_UNPACK arguments); }

#define SPOOLGRAD_THREE_FORMS(name, compute, parameters, arguments)                  \
  SPOOLGRAD_FUNCTION_AND_OUT(name, compute, parameters, arguments)                   \
  Tensor& Tensor::name##_ parameters const {                                         \
    compute(detail::Destination::in_place(*this), *this SPOOLGRAD_UNPACK arguments); \
    return self();                                                                   \
  }
