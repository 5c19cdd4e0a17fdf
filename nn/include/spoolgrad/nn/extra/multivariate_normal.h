#pragma once

#include <spoolgrad/core/generator.h>
#include <spoolgrad/core/tensor.h>

#include <optional>

namespace spoolgrad::distributions {

/// Gaussians over vectors, with means `loc` [..., n] and a matrix [..., n, n]; the batches are
/// broadcast. A sample has the shape `sample_shape`, then batch_shape(), then n.
class MultivariateNormal {
 public:
  /// From a symmetric, positive definite covariance matrix.
  MultivariateNormal(const Tensor& loc, const Tensor& covariance_matrix);
  static MultivariateNormal from_covariance(const Tensor& loc, const Tensor& covariance_matrix) {
    return {loc, covariance_matrix};
  }
  /// From its inverse.
  static MultivariateNormal from_precision(const Tensor& loc, const Tensor& precision_matrix);
  /// From its Cholesky factor: lower triangular, with a positive diagonal. This is the cheapest.
  static MultivariateNormal from_scale_tril(const Tensor& loc, const Tensor& scale_tril);

  /// The shape of the batch, and of one vector.
  IntArrayRef batch_shape() const;
  IntArrayRef event_shape() const;

  /// The parameters and the moments, for each of the batch.
  Tensor loc() const { return loc_; }
  Tensor mean() const { return loc_; }
  Tensor mode() const { return loc_; }
  Tensor variance() const;
  Tensor stddev() const;
  Tensor covariance_matrix() const;
  Tensor precision_matrix() const;
  Tensor scale_tril() const;

  /// Random vectors, through which no gradient flows.
  Tensor sample(IntArrayRef sample_shape = {},
                const std::optional<Generator>& generator = std::nullopt) const;
  /// Random vectors as `loc + scale_tril noise`, through which gradients flow.
  Tensor rsample(IntArrayRef sample_shape = {},
                 const std::optional<Generator>& generator = std::nullopt) const;

  /// The logarithm of the density at each vector of `value`.
  Tensor log_prob(const Tensor& value) const;
  /// In nats.
  Tensor entropy() const;

 private:
  enum class Given { kCovariance, kPrecision, kScaleTril };
  MultivariateNormal(const Tensor& loc, const Tensor& matrix, Given given);
  friend Tensor kl_divergence(const MultivariateNormal& p, const MultivariateNormal& q);

  Tensor loc_;     // expanded to the batch
  Tensor factor_;  // not expanded, so that a shared one is solved with once
};

/// The Kullback-Leibler divergence of `p` from `q`, for each of their broadcast batch.
Tensor kl_divergence(const MultivariateNormal& p, const MultivariateNormal& q);

}  // namespace spoolgrad::distributions
