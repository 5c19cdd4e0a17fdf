#pragma once

#include "ops/src/formulas/formula.h"

// The loss of one element x against its target y.

namespace spoolgrad::formulas {

/// What most losses have in common: each derivative reads both.
struct OfInputAndTarget {
  static constexpr auto accepts = kFloating;
  static constexpr auto saves_first = kFirst | kSecond;
  static constexpr auto saves_second = saves_first;
};

/// The same with a third input, which is a setting of the loss.
struct OfInputTargetAndSetting {
  static constexpr auto accepts = kFloating;
  static constexpr auto saves_first = kFirst | kSecond | kThird;
  static constexpr auto saves_second = saves_first;
};

// A product in which a weight of 0 leaves out even an infinite term.
struct Weighted {
  static constexpr auto name = "mul";
  static constexpr auto accepts = kFloating;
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
  static constexpr auto name = "mse_loss";
  SPOOLGRAD_FORMULA forward(V x, V y) { return (x - y) * (x - y); }
  SPOOLGRAD_FORMULA backward_first(V grad, V x, V y) { return 2 * grad * (x - y); }
  SPOOLGRAD_FORMULA backward_second(V grad, V x, V y) { return backward_first(grad, y, x); }
};

struct L1Loss : OfInputAndTarget {
  static constexpr auto name = "l1_loss";
  SPOOLGRAD_FORMULA forward(V x, V y) { return abs(x - y); }
  SPOOLGRAD_FORMULA backward_first(V grad, V x, V y) { return grad * sgn(x - y); }
  SPOOLGRAD_FORMULA backward_second(V grad, V x, V y) { return backward_first(grad, y, x); }
};

struct SmoothL1Loss : OfInputTargetAndSetting {
  static constexpr auto name = "smooth_l1_loss";
  SPOOLGRAD_FORMULA forward(V x, V y, V beta) {
    const V distance = abs(x - y);
    return where(distance < beta, 0.5 * distance * distance / beta, distance - 0.5 * beta);
  }
  SPOOLGRAD_FORMULA backward_first(V grad, V x, V y, V beta) {
    const V error = x - y;
    return grad * where(abs(error) >= beta, sgn(error), error / beta);
  }
  SPOOLGRAD_FORMULA backward_second(V grad, V x, V y, V beta) {
    return backward_first(grad, y, x, beta);
  }
};

struct HuberLoss : OfInputTargetAndSetting {
  static constexpr auto name = "huber_loss";
  SPOOLGRAD_FORMULA forward(V x, V y, V delta) {
    const V distance = abs(x - y);
    return where(distance < delta, 0.5 * distance * distance, delta * (distance - 0.5 * delta));
  }
  SPOOLGRAD_FORMULA backward_first(V grad, V x, V y, V delta) {
    const V error = x - y;
    return grad * where(error < -delta, -delta, where(error > delta, delta, error));
  }
  SPOOLGRAD_FORMULA backward_second(V grad, V x, V y, V delta) {
    return backward_first(grad, y, x, delta);
  }
};

// PyTorch's limits keep the loss and its gradient finite for a prediction of exactly 0 or 1.
struct BinaryCrossEntropy : OfInputAndTarget {
  static constexpr auto name = "binary_cross_entropy";
  static constexpr auto saves_second = kFirst;
  SPOOLGRAD_FORMULA limited(V logarithm) { return where(logarithm < -100, -100, logarithm); }
  SPOOLGRAD_FORMULA forward(V x, V y) { return (y - 1) * limited(log1p(-x)) - y * limited(log(x)); }
  SPOOLGRAD_FORMULA backward_first(V grad, V x, V y) {
    const V variance = x * (1 - x);
    return grad * (x - y) / where(variance < 1e-12, 1e-12, variance);
  }
  SPOOLGRAD_FORMULA backward_second(V grad, V x) {
    return grad * (limited(log1p(-x)) - limited(log(x)));
  }
};

// The loss is (1 - y) softplus(x) + weight y softplus(-x). Neither term is negative, so nothing
// cancels; and a term whose factor is 0 is left out, so an infinite logit on the right side is
// free.
struct BinaryCrossEntropyWithLogits : OfInputTargetAndSetting {
  static constexpr auto name = "binary_cross_entropy_with_logits";
  static constexpr auto saves_second = kFirst | kThird;
  static constexpr auto saves_third = kFirst | kSecond;
  SPOOLGRAD_FORMULA softplus_of(V x) {
    return where(x > 0, x, 0) + log1p(exp(where(x > 0, -x, x)));
  }
  SPOOLGRAD_FORMULA forward(V x, V y, V weight) {
    const V rest = log1p(exp(-abs(x)));
    const V positive = weight * y;
    return where(y == 1, 0, (1 - y) * (maximum(x, 0) + rest)) +
           where(positive == 0, 0, positive * (maximum(-x, 0) + rest));
  }
  SPOOLGRAD_FORMULA backward_first(V grad, V x, V y, V weight) {
    return grad * ((1 - y) * sigmoid(x) - weight * y * sigmoid(-x));
  }
  SPOOLGRAD_FORMULA backward_second(V grad, V x, V weight) {
    return grad * (weight * softplus_of(-x) - softplus_of(x));
  }
  SPOOLGRAD_FORMULA backward_third(V grad, V x, V y) { return grad * y * softplus_of(-x); }
};

// An outcome that the target rules out counts for nothing, even if the input rules it out too.
struct KlDiv : OfInputAndTarget {
  static constexpr auto name = "kl_div";
  static constexpr auto saves_first = kSecond;
  SPOOLGRAD_FORMULA forward(V x, V y) { return where((y == 0) & ~isnan(x), 0, y * (log(y) - x)); }
  SPOOLGRAD_FORMULA backward_first(V grad, V y) { return -grad * y; }
  SPOOLGRAD_FORMULA backward_second(V grad, V x, V y) {
    return grad * where(y == 0, 0, log(where(y == 0, 1, y)) + 1 - x);
  }
};

// The same for a target that is a logarithm too.
struct KlDivOfLogs : OfInputAndTarget {
  static constexpr auto name = "kl_div";
  static constexpr auto saves_first = kSecond;
  SPOOLGRAD_FORMULA forward(V x, V y) {
    const V chance = exp(y);
    return where((chance == 0) & ~isnan(x), 0, chance * (y - x));
  }
  SPOOLGRAD_FORMULA backward_first(V grad, V y) { return -grad * exp(y); }
  SPOOLGRAD_FORMULA backward_second(V grad, V x, V y) {
    const V chance = exp(y);
    return grad * chance * where(chance == 0, 0, y + 1 - x);
  }
};

}  // namespace spoolgrad::formulas
