#pragma once

#include <spoolgrad/core/generator.h>
#include <spoolgrad/core/tensor.h>

#include <optional>

// Two more distributions, which work as those of nn/distributions.h do.

namespace spoolgrad::distributions {

/// Tosses of coins, each of which gives 1 with its own probability, and otherwise 0.
class Bernoulli {
 public:
  /// From probabilities in [0, 1].
  explicit Bernoulli(const Tensor& probs);
  explicit Bernoulli(double probs);
  static Bernoulli from_probs(const Tensor& probs) { return Bernoulli(probs); }
  /// From log(p / (1 - p)), as a network gives it. An infinity makes the outcome certain.
  static Bernoulli from_logits(const Tensor& logits);

  /// The shape of one sample.
  IntArrayRef batch_shape() const { return parameter_.sizes(); }

  /// The parameter in both forms, and the moments.
  Tensor probs() const;
  Tensor logits() const;
  Tensor mean() const { return probs(); }
  Tensor variance() const;
  Tensor stddev() const { return variance().sqrt(); }
  /// The likelier outcome; NaN for a fair coin.
  Tensor mode() const;

  /// Zeros and ones, in the parameter's dtype.
  Tensor sample(IntArrayRef sample_shape = {},
                const std::optional<Generator>& generator = std::nullopt) const;

  /// The logarithm of the probability of each 0 or 1 in `value`, which is broadcast with the batch.
  Tensor log_prob(const Tensor& value) const;
  /// In nats.
  Tensor entropy() const;

 private:
  friend Tensor kl_divergence(const Bernoulli& p, const Bernoulli& q);
  struct Outcome;

  Bernoulli(Tensor parameter, bool is_logit);
  Outcome outcome(bool one) const;

  Tensor parameter_;
  bool is_logit_;
};

/// Distributions on [0, 1] whose density is proportional to
/// x^(concentration1 - 1) * (1 - x)^(concentration0 - 1). Those two are positive, and broadcast.
class Beta {
 public:
  Beta(const Tensor& concentration1, const Tensor& concentration0);
  Beta(const Tensor& concentration1, double concentration0);
  Beta(double concentration1, const Tensor& concentration0);
  Beta(double concentration1, double concentration0);

  /// The shape of one sample.
  IntArrayRef batch_shape() const { return concentration1_.sizes(); }

  /// The parameters and the moments, with the batch's shape.
  Tensor concentration1() const { return concentration1_; }
  Tensor concentration0() const { return concentration0_; }
  Tensor mean() const;
  Tensor variance() const;
  Tensor stddev() const { return variance().sqrt(); }
  /// Where the density is highest: 1 if it is infinite at both ends, and NaN if it is flat.
  Tensor mode() const;

  /// Random values, through which no gradient flows. None is 0 or 1, so log_prob is finite.
  Tensor sample(IntArrayRef sample_shape = {},
                const std::optional<Generator>& generator = std::nullopt) const;
  /// The same values, through which first derivatives flow.
  Tensor rsample(IntArrayRef sample_shape = {},
                 const std::optional<Generator>& generator = std::nullopt) const;

  /// The logarithm of the density at `value`, which must lie in [0, 1].
  Tensor log_prob(const Tensor& value) const;
  /// In nats.
  Tensor entropy() const;

 private:
  Tensor concentration1_;
  Tensor concentration0_;
};

/// The Kullback-Leibler divergence of `p` from `q`, for each of their broadcast batch.
Tensor kl_divergence(const Bernoulli& p, const Bernoulli& q);
Tensor kl_divergence(const Beta& p, const Beta& q);

}  // namespace spoolgrad::distributions
