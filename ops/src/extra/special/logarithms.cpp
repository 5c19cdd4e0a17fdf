#include <numbers>

#include "ops/src/extra/special/rare_function.h"

// The logarithms that probabilities call for.

namespace spoolgrad {
namespace {

struct LogOdds {
  static constexpr Op op =
      elementwise_op("logit", "x", "y = log(x / (1 − x))", "∇x = ∇y / (x · (1 − x))");
  static constexpr auto saves = detail::kInput;

  // Near 1/2 the ratio is near 1, and rounding it would swamp the result.
  Tensor forward(const Tensor& x) const {
    const NoGradGuard no_grad;
    const Tensor rest = 1 - x;
    return (x / rest).log_().where(x < 0.25, (2 * x).sub_(1).div_(rest).log1p_());
  }
  Tensor backward(const Tensor& grad, const Tensor& x) const {
    const Tensor spread = x * (1 - x);
    return grad / spread.masked_fill(spread < 0, kernels::kNan<double>);
  }
};

struct EntropyTerm {
  static constexpr Op op = elementwise_op("entr", "x", "y = −x · log x", "∇x = −∇y · (1 + log x)",
                                          "y is 0 at 0, and −∞ below.");
  static constexpr auto saves = detail::kInput;

  Tensor forward(const Tensor& x) const {
    const NoGradGuard no_grad;
    const Tensor terms = x.log().mul_(x).neg_().masked_fill_(x == 0, 0);
    return terms.masked_fill_(x < 0, -kernels::kInfinity<double>);
  }
  Tensor backward(const Tensor& grad, const Tensor& x) const { return -grad * (1 + x.log()); }
};

struct LogOfSum {
  static constexpr Op kNatural =
      elementwise_op("logaddexp", "a b", "y = log(exp(a) + exp(b))",
                     "∇a = ∇y · sigmoid(a − b)\n∇b = ∇y · sigmoid(b − a)");
  static constexpr Op kBinary =
      elementwise_op("logaddexp2", "a b", "y = log₂(2 ^ a + 2 ^ b)",
                     "∇a = ∇y / (1 + 2 ^ (b − a))\n∇b = ∇y / (1 + 2 ^ (a − b))");
  static constexpr auto saves = detail::kFirst | detail::kSecond;
  const Op& op;
  double log_base;

  /// The log of the ratio of the two terms. Equal infinities count as equal numbers.
  Tensor gap(const Tensor& a, const Tensor& b) const {
    const Tensor difference = (a - b).masked_fill((a == b) & a.isinf(), 0);
    return log_base == 1 ? difference : difference * log_base;
  }
  Tensor forward(const Tensor& a, const Tensor& b) const {
    const NoGradGuard no_grad;
    return a.maximum(b).add(gap(a, b).abs_().neg_().exp_().log1p_(), 1 / log_base);
  }
  void backward(detail::Step& step) const {
    const Tensor lead = gap(step.saved(0), step.saved(1));
    if (step.needs(0)) step.give(0, step.grad() * lead.sigmoid());
    if (step.needs(1)) step.give(1, step.grad() * (-lead).sigmoid());
  }
};

Tensor log_of_sum(const LogOfSum& operation, const Tensor& a, const Tensor& b) {
  const FloatingArguments arguments(operation.op.name, {a, b});
  return arguments.finish(run(operation, arguments.x, arguments.y));
}

// Where x is 0 and the logarithm is not finite, y is masked before the logarithm is taken, which
// keeps NaN out of the gradients too. Adding 0 turns -0 into 0.
Tensor times_log(detail::Input factor, detail::Input other, bool plus_one) {
  const FloatingArguments arguments(plus_one ? "xlog1py" : "xlogy", {factor, other});
  const Tensor &x = arguments.x, &y = arguments.y;
  const Tensor is_void = (x == 0) & ((y <= (plus_one ? -1 : 0)) | y.isinf());
  const Tensor safe = y.masked_fill(is_void, plus_one ? 0 : 1);
  return arguments.finish(x * (plus_one ? safe.log1p() : safe.log()) + 0);
}

}  // namespace

Tensor logit(const Tensor& self, std::optional<double> eps) {
  const FloatingArguments arguments("logit", {self});
  Tensor x = arguments.x;
  SPOOLGRAD_REQUIRE(!eps || !std::isnan(*eps), "logit", "eps is NaN; give a number, or none");
  // Unlike clamp, this lets an element on a bound keep its gradient.
  if (eps && *eps >= 0) x = x.masked_fill(x > 1 - *eps, 1 - *eps).masked_fill(x < *eps, *eps);
  return arguments.finish(run(LogOdds(), x));
}
SPOOLGRAD_METHOD_AND_IN_PLACE(logit, (std::optional<double> eps), (eps))
Tensor& logit_(Tensor& self, std::optional<double> eps) { return self.logit_(eps); }

Tensor logaddexp(const Tensor& self, const Tensor& other) {
  return log_of_sum({LogOfSum::kNatural, 1}, self, other);
}
Tensor logaddexp2(const Tensor& self, const Tensor& other) {
  return log_of_sum({LogOfSum::kBinary, std::numbers::ln2}, self, other);
}
SPOOLGRAD_METHOD(logaddexp, (const Tensor& other), (other))
SPOOLGRAD_METHOD(logaddexp2, (const Tensor& other), (other))

Tensor xlogy(const Tensor& self, const Tensor& other) { return times_log(self, other, false); }
Tensor xlogy(const Tensor& self, const Scalar& other) { return times_log(self, other, false); }
Tensor xlogy(const Scalar& self, const Tensor& other) { return times_log(self, other, false); }
SPOOLGRAD_BINARY_FORMS(xlogy, other)
SPOOLGRAD_METHOD_AND_IN_PLACE(xlogy, (const Scalar& other), (other))
Tensor& xlogy_(Tensor& self, const Tensor& other) { return self.xlogy_(other); }
Tensor& xlogy_(Tensor& self, const Scalar& other) { return self.xlogy_(other); }

namespace special {

Tensor xlog1py(const Tensor& self, const Tensor& other) { return times_log(self, other, true); }
Tensor xlog1py(const Tensor& self, const Scalar& other) { return times_log(self, other, true); }
Tensor xlog1py(const Scalar& self, const Tensor& other) { return times_log(self, other, true); }

Tensor entr(const Tensor& self) { return run_floating(EntropyTerm(), self); }

}  // namespace special
}  // namespace spoolgrad
