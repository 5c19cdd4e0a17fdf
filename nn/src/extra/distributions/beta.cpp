#include <spoolgrad/autograd/grad_mode.h>
#include <spoolgrad/nn/extra/bernoulli_beta.h>
#include <spoolgrad/ops/creation.h>
#include <spoolgrad/ops/detail/require.h>
#include <spoolgrad/ops/extra/special.h>
#include <spoolgrad/ops/join.h>
#include <spoolgrad/ops/operators.h>

#include <limits>

#include "nn/src/sample_shape.h"
#include "ops/src/extra/special/log_gamma_draw.h"
#include "ops/src/extra/special/rare_function.h"

namespace spoolgrad::distributions {
namespace {

/// The concentrations in float64. Large ones give terms of about a log a that nearly cancel, which
/// would leave float32 no digits.
struct Concentrations {
  explicit Concentrations(const Beta& beta)
      : a(beta.concentration1().to(kFloat64)), b(beta.concentration0().to(kFloat64)) {}

  /// The logarithm of the area under x^(a - 1) (1 - x)^(b - 1).
  Tensor log_area() const {
    const Tensor first = a.lgamma(), second = b.lgamma();
    return first + second - (a + b).lgamma();
  }
  /// The mean of c log x + d log(1 - x).
  Tensor mean_of_logs(const Tensor& c, const Tensor& d) const {
    const Tensor whole = (a + b).digamma(), first = c * (a.digamma() - whole);
    return first + d * (b.digamma() - whole);
  }

  Tensor a, b;
};

Tensor concentration_like(double number, const Tensor& model) {
  detail::check_floating("Beta", model.impl("Beta").dtype);
  return full({}, number, model.options());
}

double largest_below_one(ScalarType dtype) {
  if (dtype == kFloat16) return 1 - 0x1p-11;
  if (dtype == kBFloat16) return 1 - 0x1p-8;
  return dtype == kFloat32 ? 1 - 0x1p-24 : 1 - 0x1p-53;
}

}  // namespace

Beta::Beta(const Tensor& concentration1, const Tensor& concentration0) {
  detail::common_device("Beta", {concentration1, concentration0});
  detail::check_floating("Beta", concentration1.dtype());
  detail::check_floating("Beta", concentration0.dtype());
  const auto sizes =
      detail::broadcast_sizes("Beta", concentration1.sizes(), concentration0.sizes());
  const ScalarType dtype = detail::checked_common_dtype("Beta", {concentration1, concentration0});
  const Tensor a = concentration1.to(dtype), b = concentration0.to(dtype);
  detail::require("Beta", (a > 0) & (b > 0) & a.isfinite() & b.isfinite(),
                  "the concentrations must be positive and finite; try exp() or softplus()");
  concentration1_ = a.expand(sizes);
  concentration0_ = b.expand(sizes);
}

Beta::Beta(const Tensor& concentration1, double concentration0)
    : Beta(concentration1, concentration_like(concentration0, concentration1)) {}
Beta::Beta(double concentration1, const Tensor& concentration0)
    : Beta(concentration_like(concentration1, concentration0), concentration0) {}
Beta::Beta(double concentration1, double concentration0)
    : Beta(full({}, concentration1), concentration0) {}

Tensor Beta::mean() const {
  const auto [a, b] = Concentrations(*this);
  return (a / (a + b)).to(concentration1_.dtype());
}

Tensor Beta::variance() const {
  const auto [a, b] = Concentrations(*this);
  const Tensor total = a + b, share = a / total;
  return (share * (b / total) / (total + 1)).to(concentration1_.dtype());
}

Tensor Beta::mode() const {
  const auto [a, b] = Concentrations(*this);
  const Tensor pull_to_one = (a - 1).relu(), total = pull_to_one + (b - 1).relu();
  const Tensor has_no_peak = total == 0;
  const Tensor end = (b < 1).to(kFloat64).masked_fill((a == 1) & (b == 1),
                                                      std::numeric_limits<double>::quiet_NaN());
  return end.where(has_no_peak, pull_to_one / total.masked_fill(has_no_peak, 1))
      .to(concentration1_.dtype());
}

Tensor Beta::sample(IntArrayRef sample_shape, const std::optional<Generator>& generator) const {
  const NoGradGuard no_grad;
  return rsample(sample_shape, generator);
}

// g / (g + h) for two draws from gamma distributions, which is the sigmoid of log g - log h.
Tensor Beta::rsample(IntArrayRef sample_shape, const std::optional<Generator>& generator) const {
  const ScalarType dtype = concentration1_.dtype();
  const auto [a, b] = Concentrations(*this);
  detail::Dims sizes = shape_of_sample(sample_shape, batch_shape());
  sizes.push_back(2);
  const Tensor shapes = stack({a, b}, -1).expand(sizes);
  const Tensor logs = detail::log_gamma_draw("Beta::rsample", shapes, generator);
  const Tensor first = logs.select(-1, 0), logits = first - logs.select(-1, 1);
  Tensor draws = logits.detach().sigmoid().to(dtype);
  draws.clamp_(detail::smallest_normal(dtype), largest_below_one(dtype));
  if (!logits.requires_grad()) return draws;
  // This adds 0, with the sigmoid's slope at the rounded draw. So log x and log(1 - x) get their
  // true gradients even where x has been clamped.
  const Tensor x = draws.to(kFloat64);
  return (x + x * (1 - x) * (logits - logits.detach())).to(dtype);
}

Tensor Beta::log_prob(const Tensor& value) const {
  constexpr const char* kOperation = "Beta::log_prob";
  detail::common_device(kOperation, {value, concentration1_});
  const ScalarType dtype = detail::checked_common_dtype(kOperation, {value, concentration1_});
  SPOOLGRAD_REQUIRE(!value.is_complex(), kOperation, "a value cannot be ", value.dtype());
  detail::require(kOperation, (value >= 0) & (value <= 1), "a value must lie in [0, 1]");
  const Concentrations wide(*this);
  const Tensor x = value.to(kFloat64), first = xlogy(wide.a - 1, x);
  const Tensor log_height = first + special::xlog1py(wide.b - 1, -x);
  return (log_height - wide.log_area()).to(dtype);
}

Tensor Beta::entropy() const {
  const Concentrations wide(*this);
  return (wide.log_area() - wide.mean_of_logs(wide.a - 1, wide.b - 1)).to(concentration1_.dtype());
}

Tensor kl_divergence(const Beta& p, const Beta& q) {
  const Tensor of_p = p.concentration1(), of_q = q.concentration1();
  detail::common_device("kl_divergence", {of_p, of_q});
  const ScalarType dtype = detail::checked_common_dtype("kl_divergence", {of_p, of_q});
  const Concentrations own(p), other(q);
  const Tensor logs = own.mean_of_logs(own.a - other.a, own.b - other.b);
  return (logs + (other.log_area() - own.log_area())).to(dtype);
}

}  // namespace spoolgrad::distributions
