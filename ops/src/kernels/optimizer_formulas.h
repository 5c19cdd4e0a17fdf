#pragma once

#include <cmath>
#include <cstdint>

#include "core/src/dtypes.h"
#include "ops/src/kernels/optimizer.h"
#include "ops/src/lane/constants.h"
#include "ops/src/lane/host_device.h"

// The optimizers' formulas, which every back end shares. A formula is made once for a step, which
// is 1 at first, and then called for each position `at`.

namespace spoolgrad::kernels {

/// A running mean decays once its gradient is zero, as that of a dead ReLU is, and arithmetic on
/// denormal numbers can be a hundred times slower. This goes to zero instead.
template <class V>
SPOOLGRAD_HOST_DEVICE V flush_denormal(V x) {
  constexpr auto kSmallest = kSmallestNormal<typename V::Element>;
  return where(abs(x) < kSmallest, 0, x);
}

/// A mean square is a divisor, so it stops just above the denormals and not at zero.
template <class V>
SPOOLGRAD_HOST_DEVICE V above_denormals(V x) {
  constexpr auto kFloor = 4 * kSmallestNormal<typename V::Element>;
  return maximum(x, kFloor);
}

/// The gradient of the loss, plus that of a penalty on the parameter's square.
template <class V>
class PenalizedGradient {
 public:
  SPOOLGRAD_HOST_DEVICE explicit PenalizedGradient(const OptimizerSettings& settings)
      : weight_decay_(settings.weight_decay), decays_(settings.weight_decay != 0) {}

  template <class Position>
  SPOOLGRAD_HOST_DEVICE V operator()(const Position& at, V parameter) const {
    const V gradient = at.load(ParameterList::kGradient);
    return decays_ ? fma(weight_decay_, parameter, gradient) : gradient;
  }

 private:
  V weight_decay_;
  bool decays_;
};

/// Means in which the past counts `beta`, and the newest value the rest.
template <class V>
class RunningMean {
 public:
  SPOOLGRAD_HOST_DEVICE explicit RunningMean(double beta) : beta_(beta), share_(1 - beta) {}

  SPOOLGRAD_HOST_DEVICE V with(V x, V past) const {
    return flush_denormal(fma(share_, x, beta_ * past));
  }
  SPOOLGRAD_HOST_DEVICE V with_square_of(V x, V past) const {
    return above_denormals(fma(share_ * x, x, beta_ * past));
  }

 private:
  V beta_, share_;
};

template <class V>
class SgdFormula {
 public:
  static constexpr auto kVelocity = ParameterList::kBuffer0;

  SPOOLGRAD_HOST_DEVICE SgdFormula(const OptimizerSettings& settings, int64_t step)
      : gradient_(settings),
        rate_(-settings.lr),
        momentum_(settings.momentum),
        gradient_share_(step == 1 ? 1 : 1 - settings.dampening),
        nesterov_(settings.nesterov) {}

  template <class Position>
  SPOOLGRAD_HOST_DEVICE void operator()(const Position& at) const {
    const V parameter = at.load(ParameterList::kParameter);
    V direction = gradient_(at, parameter);
    if (at.has(kVelocity)) {
      const V velocity = fma(gradient_share_, direction, momentum_ * at.load(kVelocity));
      at.store(kVelocity, flush_denormal(velocity));
      direction = nesterov_ ? fma(momentum_, velocity, direction) : velocity;
    }
    at.store(ParameterList::kParameter, fma(rate_, direction, parameter));
  }

 private:
  PenalizedGradient<V> gradient_;
  V rate_, momentum_, gradient_share_;
  bool nesterov_;
};

/// Adam and AdamW.
template <class V>
class AdamFormula {
 public:
  static constexpr auto kMean = ParameterList::kBuffer0;
  static constexpr auto kMeanSquare = ParameterList::kBuffer1;
  static constexpr auto kLargestMeanSquare = ParameterList::kBuffer2;

  // Both means start from zero, so after t steps they are too small by the factor 1 - beta^t.
  SPOOLGRAD_HOST_DEVICE AdamFormula(const OptimizerSettings& settings, int64_t step)
      : gradient_(settings),
        first_(settings.beta1),
        second_(settings.beta2),
        rate_(-settings.lr / (1 - std::pow(settings.beta1, static_cast<double>(step)))),
        root_correction_(1 / std::sqrt(1 - std::pow(settings.beta2, static_cast<double>(step)))),
        eps_(settings.eps),
        shrink_(1 - settings.lr * settings.decoupled_decay) {}

  template <class Position>
  SPOOLGRAD_HOST_DEVICE void operator()(const Position& at) const {
    const V parameter = at.load(ParameterList::kParameter);
    const V gradient = gradient_(at, parameter);
    const V mean = first_.with(gradient, at.load(kMean));
    V square = second_.with_square_of(gradient, at.load(kMeanSquare));
    at.store(kMean, mean);
    at.store(kMeanSquare, square);
    if (at.has(kLargestMeanSquare)) {
      square = maximum(square, at.load(kLargestMeanSquare));
      at.store(kLargestMeanSquare, square);
    }
    const V direction = mean / fma(sqrt(square), root_correction_, eps_);
    at.store(ParameterList::kParameter, fma(rate_, direction, shrink_ * parameter));
  }

 private:
  PenalizedGradient<V> gradient_;
  RunningMean<V> first_, second_;
  V rate_, root_correction_, eps_, shrink_;
};

template <class V>
class RmsPropFormula {
 public:
  static constexpr auto kMeanSquare = ParameterList::kBuffer0;
  static constexpr auto kMean = ParameterList::kBuffer1;
  static constexpr auto kVelocity = ParameterList::kBuffer2;

  SPOOLGRAD_HOST_DEVICE RmsPropFormula(const OptimizerSettings& settings, int64_t /*step*/)
      : gradient_(settings),
        running_(settings.beta2),
        rate_(-settings.lr),
        momentum_(settings.momentum),
        eps_(settings.eps) {}

  template <class Position>
  SPOOLGRAD_HOST_DEVICE void operator()(const Position& at) const {
    const V parameter = at.load(ParameterList::kParameter);
    const V gradient = gradient_(at, parameter);
    V spread = running_.with_square_of(gradient, at.load(kMeanSquare));
    at.store(kMeanSquare, spread);
    if (at.has(kMean)) {
      const V mean = running_.with(gradient, at.load(kMean));
      at.store(kMean, mean);
      // Rounding can make the variance of a steady gradient negative.
      spread = above_denormals(fma(-mean, mean, spread));
    }
    V direction = gradient / (sqrt(spread) + eps_);
    if (at.has(kVelocity)) {
      direction = flush_denormal(fma(momentum_, at.load(kVelocity), direction));
      at.store(kVelocity, direction);
    }
    at.store(ParameterList::kParameter, fma(rate_, direction, parameter));
  }

 private:
  PenalizedGradient<V> gradient_;
  RunningMean<V> running_;
  V rate_, momentum_, eps_;
};

template <class V>
class AdagradFormula {
 public:
  static constexpr auto kSumOfSquares = ParameterList::kBuffer0;

  SPOOLGRAD_HOST_DEVICE AdagradFormula(const OptimizerSettings& settings, int64_t step)
      : gradient_(settings),
        rate_(-settings.lr / (1 + static_cast<double>(step - 1) * settings.lr_decay)),
        eps_(settings.eps) {}

  template <class Position>
  SPOOLGRAD_HOST_DEVICE void operator()(const Position& at) const {
    const V parameter = at.load(ParameterList::kParameter);
    const V gradient = gradient_(at, parameter);
    const V sum = above_denormals(fma(gradient, gradient, at.load(kSumOfSquares)));
    at.store(kSumOfSquares, sum);
    at.store(ParameterList::kParameter, fma(rate_, gradient / (sqrt(sum) + eps_), parameter));
  }

 private:
  PenalizedGradient<V> gradient_;
  V rate_, eps_;
};

}  // namespace spoolgrad::kernels

/// Each back end makes an OptimizerStep kernel for each of these.
#define SPOOLGRAD_OPTIMIZER_FORMULAS(X) \
  X(SgdFormula) X(AdamFormula) X(RmsPropFormula) X(AdagradFormula)
