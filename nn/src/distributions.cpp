#include <spoolgrad/autograd/grad_mode.h>
#include <spoolgrad/nn/distributions.h>
#include <spoolgrad/ops/creation.h>
#include <spoolgrad/ops/detail/require.h>
#include <spoolgrad/ops/operators.h>
#include <spoolgrad/ops/random.h>

#include <limits>
#include <numbers>
#include <utility>

#include "core/src/dtypes.h"
#include "core/src/layout.h"
#include "nn/src/sample_shape.h"
#include "ops/src/checks.h"

namespace spoolgrad::distributions {
namespace {

/// log(sqrt(2 pi)).
constexpr double kLogRootTwoPi = 0.91893853320467274178;

Tensor number_like(double number, const Tensor& model) {
  SPOOLGRAD_REQUIRE(isFloatingType(model.impl("Normal").dtype), "Normal", "a parameter is ",
                    model.dtype(), "; it must be floating");
  return full({}, number, model.options());
}

constexpr double kInfinity = std::numeric_limits<double>::infinity();

void check_parameter(const char* name, const Tensor& values) {
  SPOOLGRAD_REQUIRE(
      isFloatingType(values.impl("Categorical").dtype) && values.dim() > 0 && values.size(-1) > 0,
      "Categorical", name, " must be floating, with the choices along the last ",
      "dimension, but they are ", values.sizes(), " of ", values.dtype());
}

Tensor normalized_weights(const Tensor& weights) {
  check_parameter("probs", weights);
  const Tensor peak = weights.detach().amax(-1, true);
  detail::require("Categorical", (weights >= 0) & (peak > 0) & (peak < kInfinity),
                  "probs must be weights with a positive sum; for logits use from_logits");
  // Large weights are divided by their max, or their sum could overflow.
  const Tensor wide = weights.to(detail::compute_dtype(weights.dtype()));
  const Tensor shares = wide / peak.masked_fill(peak < 0x1p15, 1);
  return (shares / shares.sum(-1, true)).to(weights.dtype());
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
  const detail::Dims sizes = shape_of_sample(sample_shape, batch_shape_);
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

Categorical::Categorical(Tensor normalized, bool are_logits)
    : normalized_(std::move(normalized)), are_logits_(are_logits) {}

Categorical::Categorical(const Tensor& probs) : Categorical(normalized_weights(probs), false) {}

Categorical Categorical::from_logits(const Tensor& logits) {
  check_parameter("logits", logits);
  return {logits.log_softmax(-1), true};
}

IntArrayRef Categorical::batch_shape() const {
  return normalized_.sizes().slice(0, normalized_.dim() - 1);
}

Tensor Categorical::probs() const { return are_logits_ ? normalized_.exp() : normalized_; }

// The derivative of log, 1 / p, overflows for tiny probabilities and would make every gradient NaN.
// So those get no gradient. The factor 16 leaves a margin for the incoming gradient.
Tensor Categorical::logits() const {
  if (are_logits_) return normalized_;
  const Tensor constant = normalized_.detach();
  const Tensor is_tiny = (constant.reciprocal() * 16).isinf();
  return constant.log().where(is_tiny, normalized_.masked_fill(is_tiny, 1).log());
}

Tensor Categorical::mode() const { return normalized_.argmax(-1); }

Tensor Categorical::sample(IntArrayRef sample_shape,
                           const std::optional<Generator>& generator) const {
  const detail::Dims sizes = shape_of_sample(sample_shape, batch_shape());
  if (detail::checked_numel("sample", sizes) == 0)
    return empty(sizes, normalized_.options().dtype(kInt64));

  const NoGradGuard no_grad;
  const Tensor rows = probs().reshape({-1, normalized_.size(-1)});
  const int64_t count = detail::checked_numel("sample", sample_shape);
  return rows.multinomial(count, /*replacement=*/true, generator).t().reshape(sizes).contiguous();
}

Tensor Categorical::log_prob(const Tensor& value) const {
  constexpr const char* kOperation = "Categorical::log_prob";
  detail::common_device(kOperation, {value, normalized_});
  SPOOLGRAD_REQUIRE(!value.is_complex(), kOperation, "a choice cannot be ", value.dtype());
  const Tensor choices = value.to(kInt64);
  if (value.is_floating_point())
    detail::require(kOperation, choices == value, "a choice must be a whole number");

  detail::Dims sizes = detail::broadcast_sizes(kOperation, value.sizes(), batch_shape());
  const Tensor index = choices.expand(sizes).unsqueeze(-1);
  sizes.push_back(normalized_.size(-1));
  return logits().expand(sizes).gather(-1, index).squeeze(-1);
}

// Mask the choices of probability 0, since 0 * -inf would give NaN in forward and backward.
Tensor Categorical::entropy() const {
  const Tensor logs = logits();
  return -(probs() * logs.masked_fill(logs == -kInfinity, 0)).sum(-1);
}

Tensor kl_divergence(const Categorical& p, const Categorical& q) {
  const Tensor p_probs = p.probs();
  const Tensor q_probs = q.probs();
  SPOOLGRAD_REQUIRE(p_probs.size(-1) == q_probs.size(-1), "kl_divergence", "the distributions ",
                    p_probs.sizes(), " and ", q_probs.sizes(),
                    " differ in their number of choices");
  const Tensor q_logits = q.logits();
  const Tensor p_never = p_probs == 0;
  const Tensor q_never = q_logits == -kInfinity;
  // Each side is masked before the subtraction, where -inf - -inf would be NaN.
  const Tensor never = p_never | q_never;
  const Tensor terms =
      p_probs * (p.logits().masked_fill(never, 0) - q_logits.masked_fill(never, 0));
  return terms.masked_fill(q_never & ~p_never, kInfinity).sum(-1);
}

}  // namespace spoolgrad::distributions
