#include <spoolgrad/ops/creation.h>
#include <spoolgrad/ops/views.h>

#include "ops/src/extra/special/rare_function.h"

// Signs, steps and tests.

namespace spoolgrad {
namespace {

struct CopySign {
  static constexpr Op op =
      elementwise_op("copysign", "a b", "y = copysign(a, b)", "∇a = ∇y · sgn(a) · sgn(y)\n∇b = 0");
  static constexpr auto saves_first = detail::kFirst | detail::kResult;

  Tensor forward(const Tensor& a, const Tensor& b) const {
    return compute_special(op.name, kernels::Special::kCopysign, 0, a, b);
  }
  void backward(detail::Step& step) const {
    if (step.needs(0)) step.give(0, step.grad() * step.saved(0).sign() * step.saved(1).sign());
    if (step.needs(1)) step.give(1, step.input(1).zeros());
  }
};

Tensor with_sign_of(const Tensor& magnitude, detail::Input sign) {
  const FloatingArguments arguments("copysign", {magnitude, sign});
  return arguments.finish(run(CopySign(), arguments.x, arguments.y));
}

ScalarType ordered_dtype(const char* operation, detail::Inputs inputs) {
  const ScalarType dtype = detail::checked_common_dtype(operation, inputs);
  SPOOLGRAD_REQUIRE(!isComplexType(dtype), operation, dtype,
                    " has no order; take real() or abs() first");
  return dtype;
}

Tensor unless_nan(const Tensor& x, const Tensor& substitute) {
  return substitute.where(x.isnan(), x);
}

}  // namespace

Tensor copysign(const Tensor& self, const Tensor& other) { return with_sign_of(self, other); }
Tensor copysign(const Tensor& self, const Scalar& other) { return with_sign_of(self, other); }
SPOOLGRAD_BINARY_FORMS(copysign, other)
SPOOLGRAD_METHOD_AND_IN_PLACE(copysign, (const Scalar& other), (other))

Tensor signbit(const Tensor& self) {
  if (!isFloatingType(ordered_dtype("signbit", {self}))) return self < 0;
  return with_sign_of(self.new_ones({}), self.detach()) < 0;
}

Tensor frac(const Tensor& self) {
  detail::check_floating("frac", self.impl("frac").dtype);
  return self - self.detach().trunc();
}
SPOOLGRAD_UNARY_FORMS(frac)

Tensor heaviside(const Tensor& self, const Tensor& values) {
  const ScalarType dtype = ordered_dtype("heaviside", {self, values});
  detail::check_same_dtype("heaviside", self, values);
  return values.where(self == 0, (self > 0).to(dtype));
}
SPOOLGRAD_BINARY_FORMS(heaviside, values)

Tensor fmax(const Tensor& self, const Tensor& other) {
  ordered_dtype("fmax", {self, other});
  return unless_nan(self, other).maximum(unless_nan(other, self));
}
Tensor fmin(const Tensor& self, const Tensor& other) {
  ordered_dtype("fmin", {self, other});
  return unless_nan(self, other).minimum(unless_nan(other, self));
}
SPOOLGRAD_METHOD(fmax, (const Tensor& other), (other))
SPOOLGRAD_METHOD(fmin, (const Tensor& other), (other))

Tensor isposinf(const Tensor& self) {
  ordered_dtype("isposinf", {self});
  return self == kernels::kInfinity<double>;
}
Tensor isneginf(const Tensor& self) {
  ordered_dtype("isneginf", {self});
  return self == -kernels::kInfinity<double>;
}
Tensor isreal(const Tensor& self) {
  return isComplexType(self.impl("isreal").dtype) ? imag(self) == 0 : ones_like(self, kBool);
}
SPOOLGRAD_METHOD(signbit, (), ())
SPOOLGRAD_METHOD(isposinf, (), ())
SPOOLGRAD_METHOD(isneginf, (), ())
SPOOLGRAD_METHOD(isreal, (), ())

}  // namespace spoolgrad
