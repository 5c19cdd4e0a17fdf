#include <spoolgrad/autograd/grad_mode.h>
#include <spoolgrad/nn/distributions.h>
#include <spoolgrad/ops/creation.h>
#include <spoolgrad/ops/operators.h>
#include <spoolgrad/ops/random.h>

#include <numbers>

#include "nn/src/distributions/sample_shape.h"
#include "ops/src/checks.h"
#include "ops/src/require.h"

namespace spoolgrad::distributions {
namespace {

/// The logarithm of the root of 2 pi.
constexpr double kLogRootTwoPi = 0.91893853320467274178;

Tensor number_like(double number, const Tensor& model) {
  SPOOLGRAD_REQUIRE(isFloatingType(model.impl("Normal").dtype), "Normal", "a parameter is ",
                    model.dtype(), "; it must be floating");
  return full({}, number, model.options());
}

}  // namespace

Normal::Normal(const Tensor& loc, const Tensor& scale) : loc_(loc), scale_(scale) {
  detail::common_device("Normal", {loc, scale});
  SPOOLGRAD_REQUIRE(loc.is_floating_point() && scale.is_floating_point(), "Normal",
                    "loc and scale must be floating, but they are ", loc.dtype(), " and ",
                    scale.dtype());
  batch_shape_ = IntArrayRef(detail::broadcast_sizes("Normal", loc.sizes(), scale.sizes())).vec();
  detail::require("Normal", scale > 0, "scale must be positive; try exp() or softplus()");
}

Normal::Normal(const Tensor& loc, double scale) : Normal(loc, number_like(scale, loc)) {}
Normal::Normal(double loc, const Tensor& scale) : Normal(number_like(loc, scale), scale) {}
Normal::Normal(double loc, double scale) : Normal(full({}, loc), scale) {}

Tensor Normal::sample(IntArrayRef sample_shape, const std::optional<Generator>& generator) const {
  const NoGradGuard no_grad;
  return rsample(sample_shape, generator);
}

Tensor Normal::rsample(IntArrayRef sample_shape, const std::optional<Generator>& generator) const {
  const detail::Dims sizes = detail::shape_of_sample(sample_shape, batch_shape_);
  return loc_ + randn(sizes, generator, loc_.options()) * scale_;
}

Tensor Normal::log_prob(const Tensor& value) const {
  detail::common_device("Normal::log_prob", {value, loc_});
  return -0.5 * ((value - loc_) / scale_).square() - (scale_.log() + kLogRootTwoPi);
}

Tensor Normal::cdf(const Tensor& value) const {
  detail::common_device("Normal::cdf", {value, loc_});
  return 0.5 * (1 + ((value - loc_) / (scale_ * std::numbers::sqrt2)).erf());
}

Tensor Normal::entropy() const { return scale().log() + (0.5 + kLogRootTwoPi); }

Tensor kl_divergence(const Normal& p, const Normal& q) {
  const Tensor ratio = p.scale() / q.scale();
  const Tensor distance = (p.loc() - q.loc()) / q.scale();
  return 0.5 * (ratio.square() + distance.square() - 1) - ratio.log();
}

}  // namespace spoolgrad::distributions
