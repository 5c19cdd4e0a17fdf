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

// An operation that can write straight to its destination is one function instead,
// detail::compute(called_name, destination, x, ...).

/// name(x, ...), x.name(...) and name_out(out, x, ...).
#define SPOOLGRAD_FORMS(name, compute, parameters, arguments)                                   \
  Tensor name(const Tensor& self SPOOLGRAD_AFTER_SELF parameters) {                             \
    return detail::compute(#name, {}, self SPOOLGRAD_AFTER_SELF arguments);                     \
  }                                                                                             \
  Tensor& name##_out(Tensor& out, const Tensor& self SPOOLGRAD_AFTER_SELF parameters) {         \
    detail::compute(#name, detail::Destination::out(out), self SPOOLGRAD_AFTER_SELF arguments); \
    return out;                                                                                 \
  }                                                                                             \
  SPOOLGRAD_METHOD(name, parameters, arguments)

/// Those three, and x.name_(...).
#define SPOOLGRAD_FORMS_AND_IN_PLACE(name, compute, parameters, arguments)      \
  SPOOLGRAD_FORMS(name, compute, parameters, arguments)                         \
  Tensor& Tensor::name##_ parameters const {                                    \
    const auto in_place = detail::Destination::in_place(*this);                 \
    detail::compute(#name "_", in_place, *this SPOOLGRAD_AFTER_SELF arguments); \
    return self();                                                              \
  }
