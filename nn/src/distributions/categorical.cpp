#include <spoolgrad/autograd/grad_mode.h>
#include <spoolgrad/nn/distributions.h>
#include <spoolgrad/ops/creation.h>
#include <spoolgrad/ops/operators.h>

#include <limits>
#include <utility>

#include "core/src/dtypes.h"
#include "nn/src/distributions/sample_shape.h"
#include "ops/src/checks.h"
#include "ops/src/require.h"

namespace spoolgrad::distributions {
namespace {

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
  // Large weights are brought down to 1, or their sum could overflow.
  const Tensor wide = weights.to(detail::compute_dtype(weights.dtype()));
  const Tensor shares = wide / peak.masked_fill(peak < 0x1p15, 1);
  return (shares / shares.sum(-1, true)).to(weights.dtype());
}

}  // namespace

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

// The logarithm's slope, 1 / p, overflows for the tiniest probabilities, and would make NaN of
// every gradient. So those get none, with a margin for what multiplies the slope.
Tensor Categorical::logits() const {
  if (are_logits_) return normalized_;
  const Tensor constant = normalized_.detach();
  const Tensor is_tiny = (constant.reciprocal() * 16).isinf();
  return constant.log().where(is_tiny, normalized_.masked_fill(is_tiny, 1).log());
}

Tensor Categorical::mode() const { return normalized_.argmax(-1); }

Tensor Categorical::sample(IntArrayRef sample_shape,
                           const std::optional<Generator>& generator) const {
  const detail::Dims sizes = detail::shape_of_sample(sample_shape, batch_shape());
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

// A choice that is ruled out adds nothing, where 0 * -inf would be NaN, forward and backward.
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
