#pragma once

#include <spoolgrad/ops/extra/elementary.h>
#include <spoolgrad/ops/extra/special.h>
#include <spoolgrad/ops/operators.h>

#include "ops/src/extra/overwrite.h"
#include "ops/src/kernels/special.h"
#include "ops/src/operation.h"

// What the rarer elementwise functions share: preparing the arguments, the kernel, and the forms.

namespace spoolgrad::detail {

/// The arguments of a function that computes in floating numbers.
struct FloatingArguments {
  enum Accepts : uint8_t { kReal, kAlsoComplex };

  /// Checks and promotes one or two inputs, of which at least one is a tensor.
  FloatingArguments(const char* operation, Inputs inputs, Accepts accepts = kReal);

  /// Rounds a result to the promoted dtype, which matters for 16-bit floats.
  Tensor finish(const Tensor& result) const { return result.to(dtype); }

  ScalarType dtype;
  /// The inputs in one shape and one dtype, of at least 32 bits.
  Tensor x, y;
};

/// run() for an operation on one tensor of any real dtype.
template <class Operation>
Tensor run_floating(const Operation& operation, const Tensor& x,
                    FloatingArguments::Accepts accepts = FloatingArguments::kReal) {
  const FloatingArguments arguments(called_name(operation), {x}, accepts);
  return arguments.finish(run(operation, arguments.x));
}

/// The dtype to which the inputs are promoted. Throws unless they can be broadcast.
ScalarType checked_common_dtype(const char* operation, Inputs inputs);

/// Launches the kernel on tensors of one shape and dtype. Nothing is recorded.
Tensor compute_special(const char* operation, kernels::Special::Function function, int64_t order,
                       const Tensor& x, const Tensor& y = {});

constexpr Op elementwise_op(const char* name, const char* inputs, const char* forward,
                            const char* backward, const char* note = "") {
  return {name, inputs, forward, backward, note, Op::kElementwise};
}

/// The n-th derivatives of sinc and erfcx, and the Bessel function of order n. The tape needs
/// these families for higher derivatives.
Tensor sinc_derivative(int64_t n, const Tensor& x);
Tensor erfcx_derivative(int64_t n, const Tensor& x);
Tensor bessel_i(int64_t n, const Tensor& x);

}  // namespace spoolgrad::detail

namespace spoolgrad {
using detail::compute_special, detail::elementwise_op, detail::run_floating;
using detail::FloatingArguments, detail::Op;
}  // namespace spoolgrad

/// x.f(...) and x.f_(...) from f(x, ...), where no further argument is a tensor.
#define SPOOLGRAD_METHOD_AND_IN_PLACE(f, parameters, arguments)                               \
  SPOOLGRAD_METHOD(f, parameters, arguments)                                                  \
  Tensor& Tensor::f##_ parameters const {                                                     \
    return detail::overwrite(#f "_", self(), [&](const Tensor& x) { return x.f arguments; }); \
  }

/// x.f(), x.f_() and f_(x) from f(x).
#define SPOOLGRAD_UNARY_FORMS(f)           \
  SPOOLGRAD_METHOD_AND_IN_PLACE(f, (), ()) \
  Tensor& f##_(Tensor& self) { return self.f##_(); }

/// x.f(other) and x.f_(other) from f(x, other).
#define SPOOLGRAD_BINARY_FORMS(f, other)                                           \
  SPOOLGRAD_METHOD(f, (const Tensor& other), (other))                              \
  Tensor& Tensor::f##_(const Tensor& other) const {                                \
    const auto function = [](const Tensor& x, const Tensor& y) { return x.f(y); }; \
    return detail::overwrite(#f "_", self(), function, other);                     \
  }
