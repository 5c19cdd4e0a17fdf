#include <spoolgrad/ops/detail/require.h>
#include <spoolgrad/ops/extra/statistics.h>
#include <spoolgrad/ops/operators.h>
#include <spoolgrad/ops/ternary.h>
#include <spoolgrad/ops/views.h>

#include "core/src/log.h"
#include "ops/src/autocast.h"
#include "ops/src/extra/overwrite.h"
#include "ops/src/reduce/reduction.h"

// Means, spreads, covariances and norms.

namespace spoolgrad {
namespace {

/// The dtype of a statistic that is not a whole number.
ScalarType statistic_dtype(const char* name, const Tensor& self) {
  const ScalarType dtype = self.impl(name).dtype;
  SPOOLGRAD_REQUIRE(dtype != kBool, name, "bool is not supported; convert with to(kFloat32)");
  return detail::is_differentiable(dtype) ? dtype : get_default_dtype();
}

/// `self` as a matrix with a variable in each row, in float32 at least.
Tensor as_variables(const char* name, const Tensor& self) {
  const ScalarType dtype = detail::compute_dtype(statistic_dtype(name, self));
  SPOOLGRAD_REQUIRE(self.dim() <= 2, name,
                    "expected a matrix with a variable in each row, or a vector, but got ",
                    self.sizes());
  return (self.dim() == 2 ? self : self.reshape({1, self.numel()})).to(dtype);
}

/// One kind of weights for the columns of `x`, checked and converted; undefined if not given.
Tensor observation_weights(const Tensor& x, const std::optional<Tensor>& weights, bool are_counts) {
  if (!weights || !weights->defined()) return {};
  detail::common_device("cov", {x, *weights});
  const char* role = are_counts ? "fweights" : "aweights";
  const bool has_kind =
      are_counts ? isIntegralType(weights->dtype(), false) : weights->is_floating_point();
  SPOOLGRAD_REQUIRE(has_kind && weights->dim() <= 1 && weights->numel() == x.size(1), "cov", role,
                    " must be a vector of ", x.size(1), are_counts ? " integers" : " floats",
                    ", one for each observation, not ", weights->dtype(), " ", weights->sizes());
  detail::require("cov", weights->ge(0), str(role, " must be 0 or more"));
  return weights->to(toRealValueType(x.dtype()));
}

/// The covariance matrix of the rows of `x`. The weights may be undefined.
Tensor covariance(const char* name, const Tensor& x, int64_t correction, const Tensor& counts = {},
                  const Tensor& importance = {}) {
  const detail::AutocastScope off;
  const auto lost = static_cast<double>(correction);
  if (!counts.defined() && !importance.defined()) {
    if (x.size(1) <= correction) {
      detail::warn(str(name, ": a correction of ", correction,
                       " leaves no degree of freedom among ", x.size(1),
                       " observations, so the result is not finite"));
    }
    const Tensor deviations = x - x.mean(1, true);
    return deviations.mm(deviations.t().conj()) /
           std::max(static_cast<double>(x.size(1)) - lost, 0.0);
  }
  Tensor weights = counts.defined() ? counts : importance;
  if (counts.defined() && importance.defined()) weights = counts * importance;
  const Tensor total = weights.sum();
  detail::require(name, total != 0, "the weights must not all be 0");
  const Tensor shares = weights / total;
  const Tensor freedom =
      importance.defined() ? total - lost * (shares * importance).sum() : total - lost;
  const Tensor deviations = x - (x * shares).sum(1, true);
  return deviations.mm((deviations * weights).t().conj()) / freedom.clamp_min(0);
}

Tensor renormed(const char* name, const Tensor& self, const Scalar& p, int64_t dim,
                const Scalar& maxnorm) {
  dim = wrap_dim(name, dim, self);
  detail::check_fractional(name, self.dtype());
  SPOOLGRAD_REQUIRE(self.dim() >= 2, name, "the tensor needs at least 2 dimensions, but is ",
                    self.sizes());
  SPOOLGRAD_REQUIRE(!p.isComplex() && p.toDouble() > 0, name, "p must be above 0, not ", p);
  SPOOLGRAD_REQUIRE(!maxnorm.isComplex() && maxnorm.toDouble() >= 0, name,
                    "maxnorm must be 0 or more, not ", maxnorm);
  Dims others;
  for (int64_t d = 0; d < self.dim(); ++d) {
    if (d != dim) others.push_back(d);
  }
  constexpr double kMargin = 1e-7;  // libtorch's
  const Tensor norms = detail::widened(self).norm(p, others, true);
  const Tensor too_long = norms > maxnorm;
  const Tensor wanted = where(too_long, maxnorm, norms.new_ones({}));
  return (self * (wanted / where(too_long, norms + kMargin, 1))).to(self.dtype());
}

}  // namespace

#define SPOOLGRAD_WITH_MEAN(f)                                                                    \
  std::tuple<Tensor, Tensor> f##_mean(const Tensor& self, OptionalIntArrayRef dim,                \
                                      const std::optional<Scalar>& correction, bool keepdim) {    \
    detail::check_fractional(#f "_mean", self.impl(#f "_mean").dtype);                            \
    const Dims dims = detail::distinct_dims(#f "_mean", self, dim);                               \
    return {self.f(IntArrayRef(dims), correction, keepdim),                                       \
            self.mean(IntArrayRef(dims), keepdim)};                                               \
  }                                                                                               \
  std::tuple<Tensor, Tensor> f##_mean(const Tensor& self, OptionalIntArrayRef dim, bool unbiased, \
                                      bool keepdim) {                                             \
    return f##_mean(self, dim, Scalar(unbiased ? 1 : 0), keepdim);                                \
  }                                                                                               \
  std::tuple<Tensor, Tensor> f##_mean(const Tensor& self, bool unbiased) {                        \
    return f##_mean(self, std::nullopt, unbiased);                                                \
  }

SPOOLGRAD_WITH_MEAN(var)
SPOOLGRAD_WITH_MEAN(std)
#undef SPOOLGRAD_WITH_MEAN

Tensor nansum(const Tensor& self, OptionalIntArrayRef dim, bool keepdim,
              std::optional<ScalarType> dtype) {
  const Dims dims = detail::distinct_dims("nansum", self, dim);
  const detail::AutocastScope off;
  return self.masked_fill(self.isnan(), 0).sum(IntArrayRef(dims), keepdim, dtype);
}

Tensor nanmean(const Tensor& self, OptionalIntArrayRef dim, bool keepdim,
               std::optional<ScalarType> dtype) {
  detail::check_fractional("nanmean", self.impl("nanmean").dtype);
  const ScalarType result = dtype.value_or(self.dtype());
  detail::check_fractional("nanmean", result);
  const Dims dims = detail::distinct_dims("nanmean", self, dim);
  const Tensor missing = self.isnan();
  // A narrower sum could overflow where the mean does not.
  const ScalarType wide = promoteTypes(result, kFloat64);
  const Tensor sums = self.masked_fill(missing, 0).to(result).sum(IntArrayRef(dims), keepdim, wide);
  return (sums / missing.logical_not().sum(IntArrayRef(dims), keepdim)).to(result);
}

std::tuple<Tensor, Tensor> aminmax(const Tensor& self, std::optional<int64_t> dim, bool keepdim) {
  const IntArrayRef dims = dim ? IntArrayRef(*dim) : IntArrayRef();
  const detail::ReducedShape shape("aminmax", self, dims, keepdim);
  detail::check_ordered("aminmax", self);
  SPOOLGRAD_REQUIRE(shape.count > 0, "aminmax", "there are no elements to compare in ",
                    self.sizes());
  return {self.amin(dims, keepdim), self.amax(dims, keepdim)};
}

Tensor cov(const Tensor& self, int64_t correction, const std::optional<Tensor>& fweights,
           const std::optional<Tensor>& aweights) {
  const Tensor x = as_variables("cov", self);
  const Tensor counts = observation_weights(x, fweights, true);
  const Tensor importance = observation_weights(x, aweights, false);
  return covariance("cov", x, correction, counts, importance)
      .squeeze()
      .to(statistic_dtype("cov", self));
}

Tensor corrcoef(const Tensor& self) {
  const Tensor covariances = covariance("corrcoef", as_variables("corrcoef", self), 1);
  const Tensor spreads = real(covariances.diagonal()).sqrt();
  const Tensor ratios = covariances / spreads.unsqueeze(1) / spreads;
  // Rounding can carry a ratio just past 1.
  const Tensor clamped = ratios.is_complex() ? view_as_complex(view_as_real(ratios).clamp(-1, 1))
                                             : ratios.clamp(-1, 1);
  return clamped.squeeze().to(statistic_dtype("corrcoef", self));
}

Tensor dist(const Tensor& self, const Tensor& other, const Scalar& p) {
  if (const Autocast cast{kWidenOnGpu}) return dist(cast(self), cast(other), p);
  detail::broadcast_sizes("dist", self.impl("dist").sizes, other.impl("dist").sizes);
  detail::check_fractional("dist", promoteTypes(self.dtype(), other.dtype()));
  return (self - other).norm(p);
}

Tensor renorm(const Tensor& self, const Scalar& p, int64_t dim, const Scalar& maxnorm) {
  if (const Autocast cast{kWidenOnGpu}) return renorm(cast(self), p, dim, maxnorm);
  return renormed("renorm", self, p, dim, maxnorm);
}
Tensor& Tensor::renorm_(const Scalar& p, int64_t dim, const Scalar& maxnorm) const {
  return detail::overwrite(
      "renorm_", self(), [&](const Tensor& x) { return renormed("renorm_", x, p, dim, maxnorm); });
}

SPOOLGRAD_METHOD(nansum, (OptionalIntArrayRef dim, bool keepdim, std::optional<ScalarType> dtype),
                 (dim, keepdim, dtype))
SPOOLGRAD_METHOD(nanmean, (OptionalIntArrayRef dim, bool keepdim, std::optional<ScalarType> dtype),
                 (dim, keepdim, dtype))
SPOOLGRAD_METHOD(aminmax, (std::optional<int64_t> dim, bool keepdim), (dim, keepdim))
SPOOLGRAD_METHOD(cov,
                 (int64_t correction, const std::optional<Tensor>& fweights,
                  const std::optional<Tensor>& aweights),
                 (correction, fweights, aweights))
SPOOLGRAD_METHOD(corrcoef, (), ())
SPOOLGRAD_METHOD(dist, (const Tensor& other, const Scalar& p), (other, p))
SPOOLGRAD_METHOD(renorm, (const Scalar& p, int64_t dim, const Scalar& maxnorm), (p, dim, maxnorm))

}  // namespace spoolgrad
