#pragma once

#include <spoolgrad/core/generator.h>
#include <spoolgrad/core/tensor.h>

#include <cstdint>
#include <optional>
#include <vector>

// Batches of probability distributions, as in Python's torch.distributions. A sample has the shape
// `sample_shape` followed by batch_shape(). Gradients reach the parameters from all but sample().

namespace spoolgrad::distributions {

/// Gaussians with means `loc` and positive standard deviations `scale`, which are broadcast.
class Normal {
 public:
  Normal(const Tensor& loc, const Tensor& scale);
  Normal(const Tensor& loc, double scale);
  Normal(double loc, const Tensor& scale);
  Normal(double loc, double scale);

  /// The shape of one sample.
  IntArrayRef batch_shape() const { return batch_shape_; }

  /// The parameters and the moments, with the batch's shape.
  Tensor loc() const { return loc_.expand(batch_shape_); }
  Tensor scale() const { return scale_.expand(batch_shape_); }
  Tensor mean() const { return loc(); }
  Tensor mode() const { return loc(); }
  Tensor stddev() const { return scale(); }
  Tensor variance() const { return scale().square(); }

  /// Random values, through which no gradient flows.
  Tensor sample(IntArrayRef sample_shape = {},
                const std::optional<Generator>& generator = std::nullopt) const;
  /// Random values as `loc + scale * noise`, through which gradients flow.
  Tensor rsample(IntArrayRef sample_shape = {},
                 const std::optional<Generator>& generator = std::nullopt) const;

  /// The logarithm of the density at `value`, and the probability of a value up to it.
  Tensor log_prob(const Tensor& value) const;
  Tensor cdf(const Tensor& value) const;
  /// In nats.
  Tensor entropy() const;

 private:
  Tensor loc_;
  Tensor scale_;
  std::vector<int64_t> batch_shape_;
};

/// Choices among the positions along the last dimension.
class Categorical {
 public:
  /// From weights that are not negative. They need not sum to 1.
  explicit Categorical(const Tensor& probs);
  static Categorical from_probs(const Tensor& probs) { return Categorical(probs); }
  /// From the logarithms of such weights, as a network gives them. -inf rules a choice out.
  static Categorical from_logits(const Tensor& logits);

  /// The shape of one sample.
  IntArrayRef batch_shape() const;

  /// The probabilities, which sum to 1, and their logarithms.
  Tensor probs() const;
  Tensor logits() const;
  /// The likeliest choice.
  Tensor mode() const;

  /// Random choices, as int64.
  Tensor sample(IntArrayRef sample_shape = {},
                const std::optional<Generator>& generator = std::nullopt) const;

  /// The logarithm of the probability of each choice in `value`, which is broadcast with the batch.
  Tensor log_prob(const Tensor& value) const;
  /// In nats.
  Tensor entropy() const;

 private:
  Categorical(Tensor normalized, bool are_logits);

  Tensor normalized_;
  bool are_logits_;
};

/// The Kullback-Leibler divergence of `p` from `q`, for each of their broadcast batch.
Tensor kl_divergence(const Normal& p, const Normal& q);
Tensor kl_divergence(const Categorical& p, const Categorical& q);

}  // namespace spoolgrad::distributions
