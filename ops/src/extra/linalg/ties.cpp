#include "ops/src/extra/linalg/ties.h"

#include <spoolgrad/ops/detail/require.h>
#include <spoolgrad/ops/views.h>

#include <cmath>

namespace spoolgrad::detail::matrices {

Ties::Ties(const Tensor& values, const Tensor& grad_values, const Tensor& lengths)
    : values_(values),
      uses_values_(grad_values.defined()),
      epsilon_(epsilon_of(values.dtype())),
      grad_values_(uses_values_ ? grad_values.detach() : zeros_like(lengths)),
      noise_(epsilon_ * lengths) {
  const Tensor largest_grad = grad_values_.abs().amax(-1, true);
  const Tensor of_vectors = lengths.amax(-1, true) / values.detach().abs().amax(-1, true);
  typical_ = of_vectors.nan_to_num(0, 0).maximum(largest_grad).unsqueeze(-1);
  tolerance_ = 4 * std::pow(epsilon_, 2.0 / 3) * largest_grad;
}

void Ties::check_phases(const char* name, const Tensor& m) const {
  if (!m.is_complex()) return;
  const Tensor allowed = noise_ * (0.01 / epsilon_) + std::sqrt(epsilon_);
  require(name, ~(imag(diagonal_of(m.detach())).abs() > allowed),
          "the loss depends on the arbitrary phase of a vector; use v vᴴ or |v|");
}

Tensor Ties::is_noisy(const Tensor& noise, const Tensor& bottom, double share) const {
  return (bottom == 0) | (noise > share * bottom.detach().abs() * typical_);
}

Tensor Ties::divide(const Tensor& top, const Tensor& bottom, const Tensor& noise,
                    const Tensor& limit, const Tensor& is_known) const {
  const Tensor agrees = (top.detach() - bottom.detach() * limit.detach()).abs() <= 8 * noise;
  const Tensor takes_limit = is_noisy(noise, bottom, std::cbrt(epsilon_)) & is_known & agrees;
  const Tensor is_lost =
      (bottom == 0) | (is_noisy(noise, bottom, 0.1) & (top.detach().abs() < 256 * noise));
  const Tensor quotient = top / bottom.where(~(takes_limit | is_lost), 1);
  const Tensor result = limit.where(takes_limit, quotient.masked_fill(is_lost, kNan));
  // A loss of the vectors alone has a limit of 0 nearby too. Any other holds at this point only.
  return uses_values_ ? with_unknown_derivative(result, takes_limit) : result;
}

Tensor Ties::over_gaps(const Tensor& m) const {
  const Tensor diagonal = on_diagonal(m);
  const Tensor gaps = values_.unsqueeze(-2) - values_.unsqueeze(-1);
  const Tensor noise = pair_noise();

  // Row i of these matrices looks at the values that tie with value i.
  const Tensor tied = is_noisy(noise, gaps, std::cbrt(epsilon_));
  const Tensor grads = grad_values_.unsqueeze(-2).where(tied, 0);
  const auto is_zero_on_ties = [&](const Tensor& x) {
    return is_negligible(x.where(tied, 0).abs().amax(-1));
  };
  const Tensor is_constant = is_zero_on_ties(grads - grad_values_.unsqueeze(-1));

  // Fit the factor c by least squares. Two samples that sum to 0 would fit any two that do so too.
  const Tensor samples = real_part(diagonal_of(m.detach())).unsqueeze(-2).where(tied, 0);
  const Tensor length = samples.norm(2, -1, true);
  const Tensor units = samples / length;
  const Tensor factor = ((units * grads).sum(-1, true) / length).nan_to_num(0, 0, 0);
  const Tensor is_telling = (tied.sum(-1) > 2) | (units.sum(-1).abs() > 0.01);
  const Tensor is_known = is_constant | (is_zero_on_ties(grads - factor * samples) & is_telling);

  const Tensor factors = factor.masked_fill(is_constant.unsqueeze(-1), 0);
  return divide(skew_part(m), gaps, noise, (factors + factors.mT()) / 2 * hermitian_part(m),
                is_known.unsqueeze(-1) & is_known.unsqueeze(-2))
      .masked_fill(diagonal, 0);
}

// Near a singular value of 0, the limit is of the size of that value's gradient.

Tensor Ties::over_sums(const Tensor& top, const Tensor& skipped) const {
  const Tensor is_flat = is_negligible(grad_values_);
  return divide(top, values_.unsqueeze(-1) + values_.unsqueeze(-2), pair_noise(), top.new_zeros({}),
                is_flat.unsqueeze(-1) & is_flat.unsqueeze(-2))
      .masked_fill(skipped, 0);
}

Tensor Ties::over_values(const Tensor& top) const {
  return divide(top, values_.unsqueeze(-2), noise_.unsqueeze(-2), top.new_zeros({}),
                is_negligible(grad_values_).unsqueeze(-2));
}

}  // namespace spoolgrad::detail::matrices
