#include <spoolgrad/autograd/grad_mode.h>
#include <spoolgrad/nn/extra/multivariate_normal.h>
#include <spoolgrad/ops/creation.h>
#include <spoolgrad/ops/detail/require.h>
#include <spoolgrad/ops/extra/linalg.h>
#include <spoolgrad/ops/operators.h>
#include <spoolgrad/ops/random.h>

#include <cmath>
#include <numbers>

#include "core/src/autocast_state.h"
#include "core/src/layout.h"
#include "ops/src/checks.h"

namespace spoolgrad::distributions {
namespace {

constexpr const char* kName = "MultivariateNormal";

Tensor checked_factor(const Tensor& matrix) {
  const Tensor constant = matrix.detach();
  const Tensor allowed = 1e-6 + 1e-4 * constant.abs().amax({-2, -1}, true);
  detail::require(kName, ~((constant - constant.mT()).abs() > allowed).any({-2, -1}),
                  "the matrix must be symmetric; for a factor use from_scale_tril");
  const auto [factor, info] = linalg_cholesky_ex(matrix);
  detail::require(kName, info == 0, "the matrix must be positive definite; add to its diagonal");
  return factor;
}

Tensor lower_solve(const Tensor& factor, const Tensor& b) {
  return linalg_solve_triangular(factor, b, /*upper=*/false);
}

/// The squared length of each vector, measured in standard deviations.
Tensor mahalanobis(const Tensor& factor, const Tensor& vectors) {
  return lower_solve(factor, vectors.unsqueeze(-1)).square().sum({-2, -1});
}

Tensor half_log_determinant(const Tensor& factor) {
  return factor.diagonal(0, -2, -1).log().sum(-1);
}

/// The logarithm of the constant that the density is divided by.
Tensor log_normalizer(const Tensor& factor) {
  const auto n = static_cast<double>(factor.size(-1));
  return half_log_determinant(factor) + n / 2 * std::log(2 * std::numbers::pi);
}

Tensor for_each_mean(const Tensor& matrix, const Tensor& loc) {
  detail::Dims sizes = loc.sizes();
  sizes.push_back(loc.size(-1));
  return matrix.expand(sizes);
}

}  // namespace

MultivariateNormal::MultivariateNormal(const Tensor& loc, const Tensor& matrix, Given given) {
  detail::common_device(kName, {loc, matrix});
  SPOOLGRAD_REQUIRE(
      loc.dtype() == matrix.dtype() && (loc.dtype() == kFloat32 || loc.dtype() == kFloat64), kName,
      "loc and the matrix must both be float32 or both float64, but they are ", loc.dtype(),
      " and ", matrix.dtype());
  const int64_t n = loc.dim() > 0 ? loc.size(-1) : 0;
  SPOOLGRAD_REQUIRE(n > 0 && matrix.dim() >= 2 && matrix.size(-1) == n && matrix.size(-2) == n,
                    kName, "loc must be [..., n] and the matrix [..., n, n], but they are ",
                    loc.sizes(), " and ", matrix.sizes());
  loc_ = loc.expand(
      detail::broadcast_sizes(kName, loc.sizes(), matrix.sizes().slice(0, matrix.dim() - 1)));

  if (given == Given::kCovariance) {
    factor_ = checked_factor(matrix);
  } else if (given == Given::kPrecision) {
    // Factored from its last row up, the precision is Mᵀ M for a lower M, whose inverse is wanted.
    const Tensor lower = checked_factor(matrix.flip({-2, -1})).flip({-2, -1}).mT();
    factor_ = lower_solve(lower, eye(n, matrix.options()));
  } else {
    detail::require(kName,
                    (matrix.triu(1) == 0).all({-2, -1}) & (matrix.diagonal(0, -2, -1) > 0).all(-1),
                    "scale_tril must be lower triangular, with a positive diagonal");
    factor_ = matrix.tril();
  }
}

MultivariateNormal::MultivariateNormal(const Tensor& loc, const Tensor& covariance_matrix)
    : MultivariateNormal(loc, covariance_matrix, Given::kCovariance) {}

MultivariateNormal MultivariateNormal::from_precision(const Tensor& loc,
                                                      const Tensor& precision_matrix) {
  return {loc, precision_matrix, Given::kPrecision};
}

MultivariateNormal MultivariateNormal::from_scale_tril(const Tensor& loc,
                                                       const Tensor& scale_tril) {
  return {loc, scale_tril, Given::kScaleTril};
}

IntArrayRef MultivariateNormal::batch_shape() const {
  return loc_.sizes().slice(0, loc_.dim() - 1);
}
IntArrayRef MultivariateNormal::event_shape() const { return loc_.sizes().slice(loc_.dim() - 1); }

Tensor MultivariateNormal::variance() const { return factor_.square().sum(-1).expand_as(loc_); }
Tensor MultivariateNormal::stddev() const { return factor_.norm(2, -1).expand_as(loc_); }
Tensor MultivariateNormal::scale_tril() const { return for_each_mean(factor_, loc_); }
Tensor MultivariateNormal::covariance_matrix() const {
  const detail::AutocastScope off;
  return for_each_mean(factor_.matmul(factor_.mT()), loc_);
}
Tensor MultivariateNormal::precision_matrix() const {
  return for_each_mean(cholesky_inverse(factor_), loc_);
}

Tensor MultivariateNormal::sample(IntArrayRef sample_shape,
                                  const std::optional<Generator>& generator) const {
  const NoGradGuard no_grad;
  return rsample(sample_shape, generator);
}

Tensor MultivariateNormal::rsample(IntArrayRef sample_shape,
                                   const std::optional<Generator>& generator) const {
  detail::Dims sizes = sample_shape, flat = {detail::checked_numel("sample", sample_shape)};
  sizes.append(loc_.sizes());
  flat.append(loc_.sizes());
  // With the samples as columns, each matrix takes one product.
  const detail::AutocastScope off;
  const Tensor noise = randn(flat, generator, loc_.options()).movedim(0, -1);
  return loc_ + factor_.matmul(noise).movedim(-1, 0).contiguous().view(sizes);
}

Tensor MultivariateNormal::log_prob(const Tensor& value) const {
  constexpr const char* kOperation = "MultivariateNormal::log_prob";
  detail::common_device(kOperation, {value, loc_});
  SPOOLGRAD_REQUIRE(value.dim() > 0 && value.size(-1) == loc_.size(-1) && !value.is_complex(),
                    kOperation, "the value is ", value.dtype(), " ", value.sizes(),
                    " but must hold real vectors of ", loc_.size(-1));
  const Tensor offset = value - loc_;
  return -0.5 * mahalanobis(factor_.to(offset.dtype()), offset) - log_normalizer(factor_);
}

Tensor MultivariateNormal::entropy() const {
  return (log_normalizer(factor_) + 0.5 * static_cast<double>(loc_.size(-1))).expand(batch_shape());
}

Tensor kl_divergence(const MultivariateNormal& p, const MultivariateNormal& q) {
  detail::common_device("kl_divergence", {p.loc_, q.loc_});
  detail::check_same_dtype("kl_divergence", p.loc_, q.loc_);
  SPOOLGRAD_REQUIRE(p.event_shape() == q.event_shape(), "kl_divergence",
                    "the vectors have the sizes ", p.event_shape(), " and ", q.event_shape(),
                    ", which must be equal");
  const Tensor trace = lower_solve(q.factor_, p.factor_).square().sum({-2, -1});
  return 0.5 * (trace + mahalanobis(q.factor_, q.loc_ - p.loc_) - p.loc_.size(-1)) +
         half_log_determinant(q.factor_) - half_log_determinant(p.factor_);
}

}  // namespace spoolgrad::distributions
