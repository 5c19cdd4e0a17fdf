#include <spoolgrad/ops/activation.h>
#include <spoolgrad/ops/creation.h>
#include <spoolgrad/ops/extra/activation.h>

#include <cmath>

#include "ops/src/checks.h"
#include "ops/src/elementwise/in_floating.h"
#include "ops/src/extra/overwrite.h"
#include "ops/src/forms.h"
#include "ops/src/operation.h"

namespace spoolgrad {
namespace {

using detail::in_floating;

double finite_option(const char* name, const char* option, const Scalar& value) {
  SPOOLGRAD_REQUIRE(!value.isComplex() && std::isfinite(value.toDouble()), name, option, " is ",
                    value, " but must be real and finite");
  return value.toDouble();
}

/// Where |x| <= limit. As in PyTorch, the limit is first rounded to the floating dtype of x.
Tensor is_within(const Tensor& x, double limit) {
  return (x.is_floating_point() ? x.detach() : x.to(get_default_dtype())).abs().le(limit);
}

/// A drawn slope for each element that is not positive, and 1 for the others.
Tensor random_slopes(const Tensor& x, double lower, double upper,
                     const std::optional<Generator>& generator) {
  const Tensor leaks = x.le(0);
  const Tensor draws = x.new_empty({x.numel()}, kFloat64).uniform_(lower, upper, generator);
  // The k-th such element takes the k-th draw, so that a seed gives PyTorch's slopes.
  const Tensor ranks = leaks.flatten().cumsum(0).sub(1).clamp_min(0);
  return draws.to(x.dtype()).index_select(0, ranks).view_as(x).where(leaks, 1);
}

}  // namespace

Tensor celu(const Tensor& self, const Scalar& alpha) {
  const double scale = finite_option("celu", "alpha", alpha);
  SPOOLGRAD_REQUIRE(scale != 0, "celu", "alpha cannot be 0, since x is divided by it; use relu");
  return in_floating("celu", self, [&](const Tensor& x) { return elu(x, scale, 1, 1 / scale); });
}

Tensor threshold(const Tensor& self, const Scalar& threshold, const Scalar& value) {
  const char* name = "threshold";
  SPOOLGRAD_REQUIRE(!isComplexType(self.impl(name).dtype) && self.dtype() != kBool, name,
                    "the input must hold real numbers, not ", self.dtype());
  SPOOLGRAD_REQUIRE(!threshold.isComplex(), name, "the threshold must be real, not ", threshold);
  detail::check_fits(name, value, self.dtype());
  return self.masked_fill(detail::widened(self.detach()).le(threshold), value);
}

Tensor hardshrink(const Tensor& self, const Scalar& lambd) {
  const double limit = finite_option("hardshrink", "lambda", lambd);
  return in_floating("hardshrink", self,
                     [&](const Tensor& x) { return x.masked_fill(is_within(self, limit), 0); });
}
SPOOLGRAD_METHOD(hardshrink, (const Scalar& lambd), (lambd))

Tensor softshrink(const Tensor& self, const Scalar& lambd) {
  const double limit = finite_option("softshrink", "lambda", lambd);
  SPOOLGRAD_REQUIRE(limit >= 0, "softshrink", "lambda is ", limit, " but must be 0 or more");
  return in_floating("softshrink", self, [&](const Tensor& x) {
    return x.sub(x.detach().sign(), limit).masked_fill(is_within(self, limit), 0);
  });
}

Tensor rrelu(const Tensor& self, const Scalar& lower, const Scalar& upper, bool training,
             const std::optional<Generator>& generator) {
  const double low = finite_option("rrelu", "lower", lower);
  const double high = finite_option("rrelu", "upper", upper);
  SPOOLGRAD_REQUIRE(low <= high, "rrelu", "lower (", low, ") must not exceed upper (", high, ")");
  detail::check_floating("rrelu", self.impl("rrelu").dtype);
  if (!training) return leaky_relu(self, (low + high) / 2);
  return in_floating("rrelu", self, [&](const Tensor& x) {
    return x.mul(random_slopes(x, low, high, generator));
  });
}

/// f_(x, ...) from f(x, ...), with the parameters given as in forms.h.
#define SPOOLGRAD_OVERWRITING(f, parameters, arguments)           \
  Tensor& f##_(Tensor& self SPOOLGRAD_AFTER_SELF parameters) {    \
    return detail::overwrite(#f "_", self, [&](const Tensor& x) { \
      return spoolgrad::f(x SPOOLGRAD_AFTER_SELF arguments);      \
    });                                                           \
  }

SPOOLGRAD_OVERWRITING(celu, (const Scalar& alpha), (alpha))
SPOOLGRAD_OVERWRITING(threshold, (const Scalar& threshold, const Scalar& value), (threshold, value))
SPOOLGRAD_OVERWRITING(rrelu,
                      (const Scalar& lower, const Scalar& upper, bool training,
                       const std::optional<Generator>& generator),
                      (lower, upper, training, generator))
SPOOLGRAD_OVERWRITING(hardtanh, (const Scalar& min_val, const Scalar& max_val), (min_val, max_val))
SPOOLGRAD_OVERWRITING(relu6, (), ())
SPOOLGRAD_OVERWRITING(hardsigmoid, (), ())
SPOOLGRAD_OVERWRITING(hardswish, (), ())
SPOOLGRAD_OVERWRITING(selu, (), ())
SPOOLGRAD_OVERWRITING(mish, (), ())

#undef SPOOLGRAD_OVERWRITING

}  // namespace spoolgrad
