#include "ops/src/extra/linalg/ties.h"

#include <spoolgrad/ops/detail/require.h>
#include <spoolgrad/ops/views.h>

#include <cmath>

namespace spoolgrad::detail::matrices {

Ties::Ties(const char* name, const Tensor& values, const Tensor& grad_values, const Tensor& lengths)
    : name_(name),
      values_(values),
      uses_values_(grad_values.defined()),
      epsilon_(epsilon_of(values.dtype())),
      share_(4 * std::pow(epsilon_, 2.0 / 3)),
      grad_values_(uses_values_ ? grad_values.detach() : zeros_like(lengths)),
      largest_grad_(grad_values_.abs().amax(-1, true)),
      noise_(epsilon_ * lengths) {
  const Tensor of_vectors = lengths.amax(-1, true) / values.detach().abs().amax(-1, true);
  typical_ = of_vectors.nan_to_num(0, 0).maximum(largest_grad_).unsqueeze(-1);
}

void Ties::check_phases(const Tensor& m) const {
  if (!m.is_complex()) return;
  const Tensor allowed = noise_ * (0.01 / epsilon_) + std::sqrt(epsilon_);
  require(name_, ~(imag(diagonal_of(m.detach())).abs() > allowed),
          "the loss depends on the arbitrary phase of a vector; use v vᴴ or |v|");
}

Tensor Ties::is_noisy(const Divisor& bottom, double share) const {
  const Tensor size = bottom.value.detach().abs();
  return (size <= bottom.own_noise) | (bottom.top_noise > share * size * typical_);
}

Tensor Ties::divide(const Tensor& top, const Divisor& bottom, const Tensor& limit,
                    const Tensor& is_known) const {
  const Tensor size = bottom.value.detach().abs(), &noise = bottom.top_noise;
  const Tensor agrees = (top.detach() - bottom.value.detach() * limit.detach()).abs() <= 8 * noise;
  const Tensor takes_limit = is_noisy(bottom, std::cbrt(epsilon_)) & is_known & agrees;
  const Tensor is_quotient = ~takes_limit & (size != 0);
  const Tensor is_noise =
      (size <= bottom.own_noise) | (is_noisy(bottom, 0.1) & (top.detach().abs() < 256 * noise));
  const Tensor warns = on_host(name_, (is_quotient & is_noise).any());
  launch(kernel_call<&cpu::run<kernels::NoiseWarning>>(name_, kernels::NoiseWarning{name_},
                                                       {reads(warns)}));

  const Tensor quotient = top / bottom.value.where(is_quotient, 1);
  const Tensor result = limit.where(takes_limit, quotient.where(is_quotient, kNan));
  // A loss of the vectors alone has a limit of 0 nearby too. Any other holds at this point only.
  return uses_values_ ? with_unknown_derivative(result, takes_limit) : result;
}

Tensor Ties::over_gaps(const Tensor& m) const {
  const Tensor rounding = tie_for(values_) * values_.detach().abs();
  const Divisor gaps{values_.unsqueeze(-2) - values_.unsqueeze(-1),
                     rounding.unsqueeze(-2).maximum(rounding.unsqueeze(-1)), pair_noise()};
  const Tensor even = hermitian_part(m);
  const auto [factors, is_known] = uses_values_
                                       ? fit_blocks(even.detach(), gaps)
                                       : Fit{noise_.new_zeros({}), noise_.new_ones({}, kBool)};
  return divide(skew_part(m), gaps, factors * even, is_known).masked_fill(on_diagonal(m), 0);
}

Ties::Fit Ties::fit_blocks(const Tensor& even, const Divisor& gaps) const {
  // Row i of these matrices looks at the values that tie with value i.
  const Tensor tied = is_noisy(gaps, std::cbrt(epsilon_)), count = tied.sum(-1, true);
  const auto largest = [&](const Tensor& x) { return x.where(tied, 0).amax(-1, true); };
  const Tensor own_sample = real(diagonal_of(even)).unsqueeze(-1);
  const Tensor samples = own_sample.mT().where(tied, 0);
  const Tensor grads = grad_values_.unsqueeze(-2).where(tied, 0);
  const Tensor tolerance = (share_ * largest_grad_).unsqueeze(-1);
  const Tensor is_constant = largest((grads - grad_values_.unsqueeze(-1)).abs()) <= tolerance;

  // Fit c by least squares, and d too unless there are just two values, which any line would fit.
  const auto centred = [&](const Tensor& x) {
    return x.where(~tied | (count <= 2), x - x.sum(-1, true) / count);
  };
  const Tensor x = centred(samples), y = centred(grads);
  const Tensor length = x.norm(2, -1, true), units = x / length;
  const Tensor factor = ((units * y).sum(-1, true) / length).nan_to_num(0, 0, 0);
  // c drifts between values that are close but not equal.
  const Tensor spread = largest(gaps.value.detach().abs());
  const Tensor drift = (16 * factor.abs() * spread).clamp_max(0.01) * largest(y.abs());
  const Tensor fits = largest((y - factor * x).abs()) <= tolerance + drift;
  // Two samples that sum to 0 would fit any two that do so too.
  const Tensor is_telling = (count > 2) | (units.sum(-1, true).abs() > 0.01);

  // Values that are merely close keep their vectors, and in a diagonal matrix those are special.
  const Tensor beside =
      largest((even.abs() - 8 * gaps.top_noise).masked_fill(on_diagonal(even), 0));
  const Tensor is_fair = largest((samples - own_sample).abs()) >= 10 * share_ * beside;

  const Tensor is_known = is_fair & (is_constant | (fits & is_telling));
  const Tensor factors = factor.masked_fill(is_constant, 0);
  return {(factors + factors.mT()) / 2, is_known & is_known.mT()};
}

// Near a singular value of 0, the limit is of the size of that value's gradient.

Tensor Ties::over_sums(const Tensor& top, const Tensor& skipped) const {
  const Tensor is_flat = has_no_gradient(), zero = noise_.new_zeros({});
  const Tensor sums = (values_.unsqueeze(-1) + values_.unsqueeze(-2)).masked_fill(skipped, 0);
  return divide(top, {sums, zero, pair_noise()}, top.new_zeros({}),
                is_flat.unsqueeze(-1) & is_flat.unsqueeze(-2))
      .masked_fill(skipped, 0);
}

Tensor Ties::over_values(const Tensor& top) const {
  return divide(top, {values_.unsqueeze(-2), noise_.new_zeros({}), noise_.unsqueeze(-2)},
                top.new_zeros({}), has_no_gradient().unsqueeze(-2));
}

}  // namespace spoolgrad::detail::matrices
