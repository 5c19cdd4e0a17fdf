#include <spoolgrad/nn/extra/bernoulli_beta.h>
#include <spoolgrad/ops/activation.h>
#include <spoolgrad/ops/creation.h>
#include <spoolgrad/ops/detail/require.h>
#include <spoolgrad/ops/operators.h>

#include <limits>
#include <utility>

#include "nn/src/sample_shape.h"
#include "ops/src/extra/special/rare_function.h"

namespace spoolgrad::distributions {

/// The probability of 0 or of 1, in float32 at least. Where it is `impossible`, `log` is 0 and not
/// -inf, since 0 * -inf would give NaN in forward and backward.
struct Bernoulli::Outcome {
  Tensor probability;
  Tensor log;
  Tensor impossible;

  static constexpr double kLogOfZero = -std::numeric_limits<double>::infinity();
};

Bernoulli::Bernoulli(Tensor parameter, bool is_logit)
    : parameter_(std::move(parameter)), is_logit_(is_logit) {
  detail::check_floating("Bernoulli", parameter_.impl("Bernoulli").dtype);
  if (is_logit) {
    detail::require("Bernoulli", ~parameter_.isnan(), "logits must not be NaN");
  } else {
    detail::require("Bernoulli", (parameter_ >= 0) & (parameter_ <= 1),
                    "probs must lie in [0, 1]; for logits use from_logits");
  }
}

Bernoulli::Bernoulli(const Tensor& probs) : Bernoulli(probs, false) {}
Bernoulli::Bernoulli(double probs) : Bernoulli(full({}, probs)) {}
Bernoulli Bernoulli::from_logits(const Tensor& logits) { return {logits, true}; }

Bernoulli::Outcome Bernoulli::outcome(bool one) const {
  const Tensor wide = parameter_.to(detail::compute_dtype(parameter_.dtype()));
  if (is_logit_) {
    const Tensor logit = one ? wide : -wide, impossible = logit == Outcome::kLogOfZero;
    return {logit.sigmoid(), log_sigmoid(logit).masked_fill(impossible, 0), impossible};
  }
  const Tensor impossible = wide == (one ? 0 : 1);
  if (one) return {wide, wide.masked_fill(impossible, 1).log(), impossible};
  return {1 - wide, (-wide.masked_fill(impossible, 0)).log1p(), impossible};
}

Tensor Bernoulli::probs() const { return is_logit_ ? parameter_.sigmoid() : parameter_; }

Tensor Bernoulli::logits() const {
  if (is_logit_) return parameter_;
  const Tensor never = parameter_ == 0, always = parameter_ == 1;
  const Tensor finite = parameter_.masked_fill(never | always, 0.5).logit();
  return finite.masked_fill(never, Outcome::kLogOfZero).masked_fill(always, -Outcome::kLogOfZero);
}

Tensor Bernoulli::variance() const {
  const Tensor p = probs();
  return p * (is_logit_ ? (-parameter_).sigmoid() : 1 - p);
}

Tensor Bernoulli::mode() const {
  const double fair = is_logit_ ? 0 : 0.5;
  const Tensor likelier = (parameter_ > fair).to(parameter_.dtype());
  return likelier.masked_fill(parameter_ == fair, std::numeric_limits<double>::quiet_NaN());
}

Tensor Bernoulli::sample(IntArrayRef sample_shape,
                         const std::optional<Generator>& generator) const {
  const Tensor wide = parameter_.detach().to(detail::compute_dtype(parameter_.dtype()));
  const Tensor tosses = empty(shape_of_sample(sample_shape, batch_shape()), parameter_.options());
  return tosses.bernoulli_(is_logit_ ? wide.sigmoid() : wide, generator);
}

Tensor Bernoulli::log_prob(const Tensor& value) const {
  constexpr const char* kOperation = "Bernoulli::log_prob";
  detail::common_device(kOperation, {value, parameter_});
  detail::broadcast_sizes(kOperation, value.sizes(), batch_shape());
  const Tensor is_one = value == 1;
  detail::require(kOperation, is_one | (value == 0),
                  "a value must be 0 or 1; for fractions use binary_cross_entropy");
  const Outcome one = outcome(true), zero = outcome(false);
  const Tensor impossible = one.impossible.where(is_one, zero.impossible);
  Tensor logs = one.log.where(is_one, zero.log);
  // This adds 0. A straight-through sample gets the slope of v log p + (1 - v) log(1 - p).
  if (value.requires_grad()) logs = logs + (value - value.detach()) * (one.log - zero.log);
  return logs.masked_fill(impossible, Outcome::kLogOfZero).to(parameter_.dtype());
}

Tensor Bernoulli::entropy() const {
  Tensor sum = parameter_.new_zeros({});
  for (const bool one : {true, false}) {
    const Outcome each = outcome(one);
    sum = sum - each.probability * each.log;
  }
  return sum.to(parameter_.dtype());
}

Tensor kl_divergence(const Bernoulli& p, const Bernoulli& q) {
  detail::common_device("kl_divergence", {p.parameter_, q.parameter_});
  const auto dtype = detail::checked_common_dtype("kl_divergence", {p.parameter_, q.parameter_});
  Tensor sum = p.parameter_.new_zeros({});
  for (const bool one : {true, false}) {
    const Bernoulli::Outcome by_p = p.outcome(one), by_q = q.outcome(one);
    const Tensor term = by_p.probability * (by_p.log - by_q.log);
    sum =
        sum + term.masked_fill(by_q.impossible & ~by_p.impossible, -Bernoulli::Outcome::kLogOfZero);
  }
  return sum.to(dtype);
}

}  // namespace spoolgrad::distributions
