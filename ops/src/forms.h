#pragma once

#include "autograd/src/engine/write.h"
#include "ops/src/checks.h"

// An operation is written once, and these macros define its other forms. The parameters after
// `self` are given in parentheses, once with their types and once without. For example,
//
//   SPOOLGRAD_METHOD_AND_OUT(diag, (int64_t diagonal), (diagonal))
//
// defines x.diag(diagonal) and diag_out(out, x, diagonal) from diag(x, diagonal).

#define SPOOLGRAD_AFTER_SELF(...) __VA_OPT__(, ) __VA_ARGS__

/// name(x, ...) from x.name(...).
#define SPOOLGRAD_FREE_FUNCTION(name, parameters, arguments)                                     \
  auto name(const Tensor& self SPOOLGRAD_AFTER_SELF parameters)->decltype(self.name arguments) { \
    return self.name arguments;                                                                  \
  }

/// x.name(...) from name(x, ...).
#define SPOOLGRAD_METHOD(name, parameters, arguments)             \
  auto Tensor::name parameters const->decltype(spoolgrad::name(   \
      *this SPOOLGRAD_AFTER_SELF arguments)) {                    \
    return spoolgrad::name(*this SPOOLGRAD_AFTER_SELF arguments); \
  }

/// name_out(out, x, ...), which copies the result of name(x, ...).
#define SPOOLGRAD_OUT(name, parameters, arguments)                                      \
  Tensor& name##_out(Tensor& out, const Tensor& self SPOOLGRAD_AFTER_SELF parameters) { \
    return detail::deliver(#name, out, name(self SPOOLGRAD_AFTER_SELF arguments));      \
  }

/// The same, where libtorch refuses an `out` of another dtype.
#define SPOOLGRAD_OUT_OF_SAME_DTYPE(name, parameters, arguments)                        \
  Tensor& name##_out(Tensor& out, const Tensor& self SPOOLGRAD_AFTER_SELF parameters) { \
    const Tensor result = name(self SPOOLGRAD_AFTER_SELF arguments);                    \
    detail::check_same_dtype(#name, result, result, detail::Destination::out(out));     \
    return detail::deliver(#name, out, result);                                         \
  }

#define SPOOLGRAD_METHOD_AND_OUT(name, parameters, arguments) \
  SPOOLGRAD_METHOD(name, parameters, arguments)               \
  SPOOLGRAD_OUT(name, parameters, arguments)

// An operation that can write straight to its destination gets all its forms from one expression:
//
//   SPOOLGRAD_THREE_FORMS(pow, (const Scalar& exponent), pow_to(to, self, exponent))
//
// The forms differ only in the Destination `to`, and in the name that was `called`.

#define SPOOLGRAD_FORM(name, destination)           \
  [[maybe_unused]] const char* const called = name; \
  const detail::Destination to = destination

/// f(x) and f_out(out, x).
#define SPOOLGRAD_FUNCTION_AND_OUT(f, parameters, ...)                               \
  Tensor f(const Tensor& self SPOOLGRAD_AFTER_SELF parameters) {                     \
    SPOOLGRAD_FORM(#f, {});                                                          \
    return __VA_ARGS__;                                                              \
  }                                                                                  \
  Tensor& f##_out(Tensor& out, const Tensor& self SPOOLGRAD_AFTER_SELF parameters) { \
    SPOOLGRAD_FORM(#f, detail::Destination::out(out));                               \
    __VA_ARGS__;                                                                     \
    return out;                                                                      \
  }

/// f_(x).
#define SPOOLGRAD_IN_PLACE_FUNCTION(f, parameters, ...)          \
  Tensor& f##_(Tensor& self SPOOLGRAD_AFTER_SELF parameters) {   \
    SPOOLGRAD_FORM(#f "_", detail::Destination::in_place(self)); \
    __VA_ARGS__;                                                 \
    return self;                                                 \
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
    SPOOLGRAD_FORM(#f, {});                              \
    return __VA_ARGS__;                                  \
  }

/// Those and x.f_().
#define SPOOLGRAD_THREE_FORMS(f, parameters, ...)                \
  SPOOLGRAD_NO_IN_PLACE(f, parameters, __VA_ARGS__)              \
  Tensor& Tensor::f##_ parameters const {                        \
    Tensor& self = this->self();                                 \
    SPOOLGRAD_FORM(#f "_", detail::Destination::in_place(self)); \
    __VA_ARGS__;                                                 \
    return self;                                                 \
  }

/// Those and f_(x).
#define SPOOLGRAD_ALL_FORMS(f, parameters, ...)     \
  SPOOLGRAD_THREE_FORMS(f, parameters, __VA_ARGS__) \
  SPOOLGRAD_IN_PLACE_FUNCTION(f, parameters, __VA_ARGS__)
