#pragma once

#include "ops/src/elementwise/apply.h"
#include "ops/src/forwarders.h"

// These macros define the public forms of an elementwise operation f from one expression:
//
//   SPOOLGRAD_THREE_FORMS(pow, (const Scalar& exponent), pow_to(to, self, exponent))
//
// The parameters after `self` are in parentheses. The expression computes the result from them and
// `self`, and writes it to the Destination `to`, which is all that differs between the forms.

/// f(x) and f_out(out, x).
#define SPOOLGRAD_FUNCTION_AND_OUT(f, parameters, ...)                               \
  Tensor f(const Tensor& self SPOOLGRAD_AFTER_SELF parameters) {                     \
    const detail::Destination to;                                                    \
    return __VA_ARGS__;                                                              \
  }                                                                                  \
  Tensor& f##_out(Tensor& out, const Tensor& self SPOOLGRAD_AFTER_SELF parameters) { \
    const auto to = detail::Destination::out(out);                                   \
    __VA_ARGS__;                                                                     \
    return out;                                                                      \
  }

/// f_(x).
#define SPOOLGRAD_IN_PLACE_FUNCTION(f, parameters, ...)        \
  Tensor& f##_(Tensor& self SPOOLGRAD_AFTER_SELF parameters) { \
    const auto to = detail::Destination::in_place(self);       \
    __VA_ARGS__;                                               \
    return self;                                               \
  }

/// f(x), f_out(out, x) and f_(x).
#define SPOOLGRAD_THREE_FUNCTIONS(f, parameters, ...)    \
  SPOOLGRAD_FUNCTION_AND_OUT(f, parameters, __VA_ARGS__) \
  SPOOLGRAD_IN_PLACE_FUNCTION(f, parameters, __VA_ARGS__)

/// f(x), f_out(out, x) and x.f().
#define SPOOLGRAD_NO_IN_PLACE(f, parameters, ...)        \
  SPOOLGRAD_FUNCTION_AND_OUT(f, parameters, __VA_ARGS__) \
  Tensor Tensor::f parameters const {                    \
    const Tensor& self = *this;                          \
    const detail::Destination to;                        \
    return __VA_ARGS__;                                  \
  }

/// Those and x.f_().
#define SPOOLGRAD_THREE_FORMS(f, parameters, ...)        \
  SPOOLGRAD_NO_IN_PLACE(f, parameters, __VA_ARGS__)      \
  Tensor& Tensor::f##_ parameters const {                \
    Tensor& self = this->self();                         \
    const auto to = detail::Destination::in_place(self); \
    __VA_ARGS__;                                         \
    return self;                                         \
  }

/// Those and f_(x).
#define SPOOLGRAD_ALL_FORMS(f, parameters, ...)     \
  SPOOLGRAD_THREE_FORMS(f, parameters, __VA_ARGS__) \
  SPOOLGRAD_IN_PLACE_FUNCTION(f, parameters, __VA_ARGS__)
