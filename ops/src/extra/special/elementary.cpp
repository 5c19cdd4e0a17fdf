#include <spoolgrad/ops/binary.h>
#include <spoolgrad/ops/creation.h>
#include <spoolgrad/ops/views.h>

#include <numbers>

#include "ops/src/autocast.h"
#include "ops/src/extra/special/rare_function.h"

// Angles, powers and hyperbolic functions.

namespace spoolgrad {
namespace {

using kernels::Special;

struct InverseSinh {
  static constexpr Op op = elementwise_op("asinh", "x", "y = asinh x", "∇x = ∇y / √(x² + 1)");
  static constexpr auto saves = detail::kInput;

  Tensor forward(const Tensor& x) const {
    if (!x.is_complex()) return compute_special(op.name, Special::kAsinh, 0, x);
    // -i asin(iz). Multiplying by i would lose the sign of a zero, which picks the side of a cut.
    const Tensor z = x.detach(), turned = complex(-imag(z), real(z)).asin();
    return complex(imag(turned), -real(turned));
  }
  // Neither form squares x, which could overflow.
  Tensor backward(const Tensor& grad, const Tensor& x) const {
    if (!x.is_complex()) return grad / hypot(x, x.new_ones({}));
    const Tensor a = real(x), b = imag(x);
    return grad / (complex(1 - b, a).sqrt() * complex(1 + b, -a).sqrt()).conj();
  }
};

struct InverseCosh {
  static constexpr Op op =
      elementwise_op("acosh", "x", "y = acosh x", "∇x = ∇y / (√(x − 1) · √(x + 1))");
  static constexpr auto saves = detail::kInput;

  Tensor forward(const Tensor& x) const {
    if (!x.is_complex()) return compute_special(op.name, Special::kAcosh, 0, x);
    const Tensor z = x.detach(), turned = z.acos();  // the result is i or -i times this
    return complex(imag(turned).abs(), copysign(real(turned), imag(z)));
  }
  Tensor backward(const Tensor& grad, const Tensor& x) const {
    return grad / ((x - 1).sqrt() * (x - -1).sqrt()).conj();  // adding 1 would turn -0i into 0i
  }
};

struct SincDerivative {
  static constexpr Op kItself =
      elementwise_op("sinc", "x", "y = sin(π · x) / (π · x)", "∇x = ∇y · (cos(π · x) − y) / x",
                     "At 0, y is 1 and ∇x is 0.");
  static constexpr Op kHigher =
      elementwise_op("sinc_derivative", "x", "y = sinc_derivative(n, x)",
                     "∇x = ∇y · sinc_derivative(n + 1, x)", "The n-th derivative of sinc.");
  static constexpr auto saves = detail::kInput;
  const Op& op;
  int64_t n;
  SPOOLGRAD_ATTRIBUTES(n)

  Tensor forward(const Tensor& x) const { return compute_special(op.name, Special::kSinc, n, x); }
  Tensor backward(const Tensor& grad, const Tensor& x) const {
    return grad * detail::sinc_derivative(n + 1, x);
  }
};

// Near 0 the quotient's derivatives would cancel, so the Taylor series takes over.
Tensor complex_sinc(const Tensor& z) {
  const Tensor is_near = z.detach().abs() < 0.1, angle = z * std::numbers::pi;
  const Tensor far = angle.masked_fill(is_near, 1);
  const Tensor square = angle.masked_fill(~is_near, 0).square();
  Tensor series = 1 - square / (12 * 13);
  for (int k = 10; k > 0; k -= 2) series = 1 - series * square / (k * (k + 1));
  return series.where(is_near, far.sin() / far);
}

struct TimesPowerOfTwo {
  static constexpr Op op =
      elementwise_op("ldexp", "a b", "y = a · 2 ^ b", "∇a = ∇y · 2 ^ b\n∇b = ∇y · y · log 2");
  static constexpr auto saves_first = detail::kSecond;
  static constexpr auto saves_second = detail::kResult;

  Tensor forward(const Tensor& a, const Tensor& b) const {
    return compute_special(op.name, Special::kLdexp, 0, a, b);
  }
  void backward(detail::Step& step) const {
    if (step.needs(0)) step.give(0, ldexp(step.grad(), step.saved(0)));
    if (step.needs(1)) step.give(1, step.grad() * step.saved(1) * std::numbers::ln2);
  }
};

Tensor scaled_angle(const char* operation, const Tensor& angle, double factor) {
  const FloatingArguments arguments(operation, {angle});
  return arguments.finish(arguments.x * factor);
}

ScalarType widest_dtype(detail::Input base, detail::Input exponent) {
  const ScalarType dtype = detail::checked_common_dtype("float_power", {base, exponent});
  return isComplexType(dtype) ? kComplexDouble : kFloat64;
}

void check_holds_float_power(const Tensor& self, detail::Input exponent) {
  const ScalarType dtype = widest_dtype(self, exponent);
  SPOOLGRAD_REQUIRE(self.dtype() == dtype, "float_power_", "the result is ", dtype,
                    " but the tensor is ", self.dtype(), "; use float_power or pow_");
}

}  // namespace

Tensor detail::sinc_derivative(int64_t n, const Tensor& x) {
  return run_floating(SincDerivative{n == 0 ? SincDerivative::kItself : SincDerivative::kHigher, n},
                      x);
}

Tensor asinh(const Tensor& self) {
  return run_floating(InverseSinh(), self, FloatingArguments::kAlsoComplex);
}
Tensor acosh(const Tensor& self) {
  return run_floating(InverseCosh(), self, FloatingArguments::kAlsoComplex);
}
Tensor sinc(const Tensor& self) {
  return isComplexType(self.impl("sinc").dtype) ? complex_sinc(self)
                                                : detail::sinc_derivative(0, self);
}
Tensor exp2(const Tensor& self) {
  const FloatingArguments arguments("exp2", {self}, FloatingArguments::kAlsoComplex);
  // In float64, CUDA's pow misses some whole powers of two by a bit.
  if (arguments.x.is_cuda() && arguments.x.dtype() == kFloat64) {
    return arguments.finish(ldexp(ones_like(arguments.x), arguments.x));
  }
  return arguments.finish(pow(2, arguments.x));
}
Tensor deg2rad(const Tensor& self) { return scaled_angle("deg2rad", self, std::numbers::pi / 180); }
Tensor rad2deg(const Tensor& self) { return scaled_angle("rad2deg", self, 180 / std::numbers::pi); }

SPOOLGRAD_UNARY_FORMS(asinh)
SPOOLGRAD_UNARY_FORMS(acosh)
SPOOLGRAD_UNARY_FORMS(sinc)
SPOOLGRAD_UNARY_FORMS(exp2)
SPOOLGRAD_UNARY_FORMS(deg2rad)
SPOOLGRAD_UNARY_FORMS(rad2deg)

#define SPOOLGRAD_ARC(alias, f)                          \
  Tensor alias(const Tensor& self) { return self.f(); }  \
  Tensor& alias##_(Tensor& self) { return self.f##_(); } \
  Tensor Tensor::alias() const { return f(); }           \
  Tensor& Tensor::alias##_() const { return f##_(); }

SPOOLGRAD_ARC(arcsin, asin)
SPOOLGRAD_ARC(arccos, acos)
SPOOLGRAD_ARC(arctan, atan)
SPOOLGRAD_ARC(arcsinh, asinh)
SPOOLGRAD_ARC(arccosh, acosh)
SPOOLGRAD_ARC(arctanh, atanh)

Tensor arctan2(const Tensor& self, const Tensor& other) { return self.atan2(other); }
Tensor Tensor::arctan2(const Tensor& other) const { return atan2(other); }
Tensor& Tensor::arctan2_(const Tensor& other) const { return atan2_(other); }

Tensor hypot(const Tensor& self, const Tensor& other) {
  const FloatingArguments arguments("hypot", {self, other});
  return arguments.finish(complex(arguments.x, arguments.y).abs());
}
SPOOLGRAD_BINARY_FORMS(hypot, other)

Tensor polar(const Tensor& abs, const Tensor& angle) {
  if (const Autocast cast{kWidenOnCpu}) return polar(cast(abs), cast(angle));
  const ScalarType dtype = detail::checked_common_dtype("polar", {abs, angle});
  SPOOLGRAD_REQUIRE(abs.dtype() == angle.dtype() && (dtype == kFloat32 || dtype == kFloat64),
                    "polar", "the magnitudes are ", abs.dtype(), " and the angles ", angle.dtype(),
                    "; convert both to float32 or both to float64");
  return complex(abs * angle.cos(), abs * angle.sin());
}

Tensor ldexp(const Tensor& self, const Tensor& other) {
  const FloatingArguments arguments("ldexp", {self, other}, FloatingArguments::kAlsoComplex);
  if (arguments.x.is_complex()) return arguments.x * exp2(arguments.y);
  return arguments.finish(run(TimesPowerOfTwo(), arguments.x, arguments.y));
}
SPOOLGRAD_BINARY_FORMS(ldexp, other)
Tensor& ldexp_(Tensor& self, const Tensor& other) { return self.ldexp_(other); }

Tensor float_power(const Tensor& self, const Tensor& exponent) {
  const ScalarType dtype = widest_dtype(self, exponent);
  const Tensor base = self.to(dtype);
  return base.pow(exponent.to(dtype));
}
Tensor float_power(const Tensor& self, const Scalar& exponent) {
  return self.to(widest_dtype(self, exponent)).pow(exponent);
}
Tensor float_power(const Scalar& self, const Tensor& exponent) {
  return pow(self, exponent.to(widest_dtype(self, exponent)));
}
SPOOLGRAD_METHOD(float_power, (const Tensor& exponent), (exponent))
SPOOLGRAD_METHOD(float_power, (const Scalar& exponent), (exponent))
Tensor& Tensor::float_power_(const Tensor& exponent) const {
  check_holds_float_power(*this, exponent);
  return pow_(exponent.to(dtype()));
}
Tensor& Tensor::float_power_(const Scalar& exponent) const {
  check_holds_float_power(*this, exponent);
  return pow_(exponent);
}

}  // namespace spoolgrad
