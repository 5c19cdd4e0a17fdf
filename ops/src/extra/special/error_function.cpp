#include <numbers>

#include "ops/src/autocast.h"
#include "ops/src/extra/special/rare_function.h"

// The error function's kin, and those of the normal distribution function Φ.

namespace spoolgrad {
namespace {

using kernels::kErfSlope;
using kernels::kPeakDensity;
using kernels::Special;

Tensor normal_density(const Tensor& x) { return (x * x * -0.5).exp() * kPeakDensity; }

struct ComplementOfErf {
  static constexpr Op op =
      elementwise_op("erfc", "x", "y = 1 − erf x", "∇x = −∇y · exp(−x²) · 2 / √π");
  static constexpr auto saves = detail::kInput;

  Tensor forward(const Tensor& x) const { return compute_special(op.name, Special::kErfc, 0, x); }
  Tensor backward(const Tensor& grad, const Tensor& x) const {
    return grad * (-x * x).exp() * -kErfSlope;
  }
};

struct ErfcxDerivative {
  static constexpr Op kItself =
      elementwise_op("erfcx", "x", "y = exp(x²) · erfc x", "∇x = ∇y · (2x · y − 2 / √π)");
  static constexpr Op kHigher =
      elementwise_op("erfcx_derivative", "x", "y = erfcx_derivative(n, x)",
                     "∇x = ∇y · erfcx_derivative(n + 1, x)", "The n-th derivative of erfcx.");
  static constexpr auto saves = detail::kInput;
  const Op& op;
  int64_t n;
  SPOOLGRAD_ATTRIBUTES(n)

  Tensor forward(const Tensor& x) const { return compute_special(op.name, Special::kErfcx, n, x); }
  Tensor backward(const Tensor& grad, const Tensor& x) const {
    return grad * detail::erfcx_derivative(n + 1, x);
  }
};

struct InverseErf {
  static constexpr Op op =
      elementwise_op("erfinv", "x", "y = erfinv x", "∇x = ∇y · exp(y²) · √π / 2");
  static constexpr auto saves = detail::kResult;

  Tensor forward(const Tensor& x) const { return compute_special(op.name, Special::kErfinv, 0, x); }
  Tensor backward(const Tensor& grad, const Tensor& y) const {
    return grad * (y * y).exp() / kErfSlope;
  }
};

struct NormalCdf {
  static constexpr Op op = elementwise_op("ndtr", "x", "y = Φ(x)", "∇x = ∇y · Φ′(x)");
  static constexpr auto saves = detail::kInput;

  Tensor forward(const Tensor& x) const { return compute_special(op.name, Special::kNdtr, 0, x); }
  Tensor backward(const Tensor& grad, const Tensor& x) const { return grad * normal_density(x); }
};

struct NormalQuantile {
  static constexpr Op op =
      elementwise_op("ndtri", "x", "y = √2 · erfinv(2x − 1)", "∇x = ∇y / Φ′(y)");
  static constexpr auto saves = detail::kResult;

  Tensor forward(const Tensor& x) const { return compute_special(op.name, Special::kNdtri, 0, x); }
  Tensor backward(const Tensor& grad, const Tensor& y) const {
    return grad * (y * y * 0.5).exp() / kPeakDensity;
  }
};

struct LogNormalCdf {
  static constexpr Op op =
      elementwise_op("log_ndtr", "x", "y = log Φ(x)", "∇x = ∇y · Φ′(x) / Φ(x)");
  static constexpr auto saves = detail::kInput;

  Tensor forward(const Tensor& x) const {
    return compute_special(op.name, Special::kLogNdtr, 0, x);
  }
  // On the left both Φ′ and Φ underflow, so their common factor is left out.
  Tensor backward(const Tensor& grad, const Tensor& x) const {
    const Tensor is_left = x < 0;
    const Tensor left = x.masked_fill(~is_left, 0), right = x.masked_fill(is_left, 0);
    const Tensor on_left = 2 * kPeakDensity / special::erfcx(left / -std::numbers::sqrt2);
    return grad * on_left.where(is_left, normal_density(right) / special::ndtr(right));
  }
};

}  // namespace

Tensor detail::erfcx_derivative(int64_t n, const Tensor& x) {
  const Op& op = n == 0 ? ErfcxDerivative::kItself : ErfcxDerivative::kHigher;
  return run_floating(ErfcxDerivative{op, n}, x);
}

Tensor erfc(const Tensor& self) { return run_floating(ComplementOfErf(), self); }
SPOOLGRAD_UNARY_FORMS(erfc)

Tensor erfinv(const Tensor& self) {
  if (const Autocast cast{kWidenOnGpu}) return erfinv(cast(self));
  return run_floating(InverseErf(), self);
}
SPOOLGRAD_METHOD_AND_IN_PLACE(erfinv, (), ())

Tensor special::erfcx(const Tensor& self) { return detail::erfcx_derivative(0, self); }
Tensor special::ndtr(const Tensor& self) { return run_floating(NormalCdf(), self); }
Tensor special::ndtri(const Tensor& self) { return run_floating(NormalQuantile(), self); }
Tensor special::log_ndtr(const Tensor& self) { return run_floating(LogNormalCdf(), self); }

}  // namespace spoolgrad
