#pragma once

#include "ops/src/formulas/formula.h"

// The loss of one element x against its target t.

namespace spoolgrad::formulas {

inline constexpr auto kLossOfEach = "One loss for each element. A mean or sum is a later entry.";

/// What most losses have in common: each derivative reads both.
struct OfInputAndTarget : Formula<kFloating> {
  static constexpr auto saves = kFirst | kSecond;
};

/// The same with a third input, which is a setting of the loss.
struct OfInputTargetAndSetting : Formula<kFloating> {
  static constexpr auto saves = kFirst | kSecond | kThird;
};

// A loss times its weight.
struct Weighted : Formula<kFloating> {
  static constexpr Op op{"mul", "x w", "y = x · w", "∇x = ∇y · w\n∇w = ∇y · x",
                         "Where w is 0, so is y, even for an infinite x."};
  static constexpr auto saves_first = kSecond;
  static constexpr auto saves_second = kFirst;
  SPOOLGRAD_FORMULA forward(V x, V weight) {
    return where((weight == 0) & isinf(x), 0, x * weight);
  }
  SPOOLGRAD_FORMULA backward_first(V grad, V weight) { return grad * weight; }
  SPOOLGRAD_FORMULA backward_second(V grad, V x) {
    return where((grad == 0) & isinf(x), 0, x) * grad;
  }
};

struct MseLoss : OfInputAndTarget {
  static constexpr Op op{"mse_loss", "x t", "y = (x − t)²",
                         "∇x = ∇y · 2(x − t)\n∇t = ∇y · 2(t − x)", kLossOfEach};
  SPOOLGRAD_FORMULA forward(V x, V t) { return (x - t) * (x - t); }
  SPOOLGRAD_FORMULA backward_first(V grad, V x, V t) { return 2 * grad * (x - t); }
  SPOOLGRAD_FORMULA backward_second(V grad, V x, V t) { return backward_first(grad, t, x); }
};

struct L1Loss : OfInputAndTarget {
  static constexpr Op op{"l1_loss", "x t", "y = |x − t|",
                         "∇x = ∇y · sgn(x − t)\n∇t = ∇y · sgn(t − x)", kLossOfEach};
  SPOOLGRAD_FORMULA forward(V x, V t) { return abs(x - t); }
  SPOOLGRAD_FORMULA backward_first(V grad, V x, V t) { return grad * sgn(x - t); }
  SPOOLGRAD_FORMULA backward_second(V grad, V x, V t) { return backward_first(grad, t, x); }
};

struct SmoothL1Loss : OfInputTargetAndSetting {
  static constexpr Op op{
      "smooth_l1_loss", "x t β", "y = e² / (2β) where |e| < β, else |e| − β / 2,  e = x − t",
      "∇x = ∇y · clamp(e / β, −1, 1)\n∇t = −∇y · clamp(e / β, −1, 1)", kLossOfEach};
  SPOOLGRAD_FORMULA forward(V x, V t, V beta) {
    const V distance = abs(x - t);
    return where(distance < beta, 0.5 * distance * distance / beta, distance - 0.5 * beta);
  }
  SPOOLGRAD_FORMULA backward_first(V grad, V x, V t, V beta) {
    const V error = x - t;
    return grad * where(abs(error) >= beta, sgn(error), error / beta);
  }
  SPOOLGRAD_FORMULA backward_second(V grad, V x, V t, V beta) {
    return backward_first(grad, t, x, beta);
  }
};

struct HuberLoss : OfInputTargetAndSetting {
  static constexpr Op op{"huber_loss", "x t δ",
                         "y = e² / 2 where |e| < δ, else δ · (|e| − δ / 2),  e = x − t",
                         "∇x = ∇y · clamp(e, −δ, δ)\n∇t = −∇y · clamp(e, −δ, δ)", kLossOfEach};
  SPOOLGRAD_FORMULA forward(V x, V t, V delta) {
    const V distance = abs(x - t);
    return where(distance < delta, 0.5 * distance * distance, delta * (distance - 0.5 * delta));
  }
  SPOOLGRAD_FORMULA backward_first(V grad, V x, V t, V delta) {
    const V error = x - t;
    return grad * where(error < -delta, -delta, where(error > delta, delta, error));
  }
  SPOOLGRAD_FORMULA backward_second(V grad, V x, V t, V delta) {
    return backward_first(grad, t, x, delta);
  }
};

// PyTorch's limits keep the loss and its gradient finite for a prediction of exactly 0 or 1.
struct BinaryCrossEntropy : OfInputAndTarget {
  static constexpr Op op{"binary_cross_entropy", "x t", "y = −t · log x − (1 − t) · log(1 − x)",
                         "∇x = ∇y · (x − t) / (x · (1 − x))\n∇t = ∇y · log((1 − x) / x)",
                         "One loss for each element. A logarithm below −100 counts as −100."};
  static constexpr auto saves_second = kFirst;
  SPOOLGRAD_FORMULA limited(V logarithm) { return where(logarithm < -100, -100, logarithm); }
  SPOOLGRAD_FORMULA forward(V x, V t) { return (t - 1) * limited(log1p(-x)) - t * limited(log(x)); }
  SPOOLGRAD_FORMULA backward_first(V grad, V x, V t) {
    const V variance = x * (1 - x);
    return grad * (x - t) / where(variance < 1e-12, 1e-12, variance);
  }
  SPOOLGRAD_FORMULA backward_second(V grad, V x) {
    return grad * (limited(log1p(-x)) - limited(log(x)));
  }
};

// Computed as (1 - t) softplus(x) + weight t softplus(-x). Neither term is negative, so nothing
// cancels. A term whose factor is 0 is skipped, so a correct infinite logit has a loss of 0.
struct BinaryCrossEntropyWithLogits : OfInputTargetAndSetting {
  static constexpr Op op{"binary_cross_entropy_with_logits", "x t w",
                         "y = −w · t · log p − (1 − t) · log q,  p = sigmoid x,  q = sigmoid(−x)",
                         "∇x = ∇y · ((1 − t) · p − w · t · q)\n"
                         "∇t = ∇y · (log q − w · log p)\n"
                         "∇w = −∇y · t · log p",
                         kLossOfEach};
  static constexpr auto saves_second = kFirst | kThird;
  static constexpr auto saves_third = kFirst | kSecond;
  SPOOLGRAD_FORMULA softplus_of(V x) {
    return where(x > 0, x, 0) + log1p(exp(where(x > 0, -x, x)));
  }
  SPOOLGRAD_FORMULA forward(V x, V t, V weight) {
    const V rest = log1p(exp(-abs(x)));
    const V positive = weight * t;
    return where(t == 1, 0, (1 - t) * (maximum(x, 0) + rest)) +
           where(positive == 0, 0, positive * (maximum(-x, 0) + rest));
  }
  SPOOLGRAD_FORMULA backward_first(V grad, V x, V t, V weight) {
    return grad * ((1 - t) * sigmoid(x) - weight * t * sigmoid(-x));
  }
  SPOOLGRAD_FORMULA backward_second(V grad, V x, V weight) {
    return grad * (weight * softplus_of(-x) - softplus_of(x));
  }
  SPOOLGRAD_FORMULA backward_third(V grad, V x, V t) { return grad * t * softplus_of(-x); }
};

// A target probability of 0 gives a loss of 0, even if the log-probability x is -inf.
struct KlDiv : OfInputAndTarget {
  static constexpr Op op{"kl_div", "x t", "y = t · (log t − x)",
                         "∇x = −∇y · t\n∇t = ∇y · (log t + 1 − x)",
                         "One loss for each element. Where t is 0, so are y and ∇t."};
  static constexpr auto saves_first = kSecond;
  SPOOLGRAD_FORMULA forward(V x, V t) { return where((t == 0) & ~isnan(x), 0, t * (log(t) - x)); }
  SPOOLGRAD_FORMULA backward_first(V grad, V t) { return -grad * t; }
  SPOOLGRAD_FORMULA backward_second(V grad, V x, V t) {
    return grad * where(t == 0, 0, log(where(t == 0, 1, t)) + 1 - x);
  }
};

// kl_div with log_target.
struct KlDivOfLogs : OfInputAndTarget {
  static constexpr Op op{"kl_div", "x t", "y = exp(t) · (t − x)",
                         "∇x = −∇y · exp(t)\n∇t = ∇y · exp(t) · (t + 1 − x)", kLossOfEach};
  static constexpr auto saves_first = kSecond;
  SPOOLGRAD_FORMULA forward(V x, V t) {
    const V probability = exp(t);
    return where((probability == 0) & ~isnan(x), 0, probability * (t - x));
  }
  SPOOLGRAD_FORMULA backward_first(V grad, V t) { return -grad * exp(t); }
  SPOOLGRAD_FORMULA backward_second(V grad, V x, V t) {
    const V probability = exp(t);
    return grad * probability * where(probability == 0, 0, t + 1 - x);
  }
};

}  // namespace spoolgrad::formulas
