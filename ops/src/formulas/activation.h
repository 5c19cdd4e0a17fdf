#pragma once

#include <numbers>

#include "ops/src/formulas/formula.h"
#include "ops/src/lane/normal.h"

// The activations of neural networks. x is the input, and y the result.

namespace spoolgrad::formulas {

// These serve a V that has no form of its own. The kernels' forms keep more digits in the tail.
template <class V>
V normal_cdf(V x) {
  return 0.5 + 0.5 * erf(x / std::numbers::sqrt2);
}
template <class V>
SPOOLGRAD_HOST_DEVICE V normal_density(V x) {
  return kernels::kPeakDensity * exp(-0.5 * x * x);
}

struct Gelu {
  static constexpr auto name = "gelu";
  static constexpr auto accepts = kFloating;
  static constexpr auto saves = kInput;
  SPOOLGRAD_FORMULA forward(V x) { return x * normal_cdf(x); }
  SPOOLGRAD_FORMULA backward(V grad, V x) { return grad * (normal_cdf(x) + x * normal_density(x)); }
};

// The usual (1 + tanh(z / 2)) / 2 is sigmoid(z), which does not cancel where z is negative.
struct GeluTanh {
  static constexpr auto name = "gelu";
  static constexpr auto accepts = kFloating;
  static constexpr auto saves = kInput;
  static constexpr double kLinear = 2 * std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  static constexpr double kCubic = 0.044715 * kLinear;
  SPOOLGRAD_FORMULA score(V x) { return x * (kLinear + kCubic * x * x); }
  SPOOLGRAD_FORMULA forward(V x) { return x * sigmoid(score(x)); }
  SPOOLGRAD_FORMULA backward(V grad, V x) {
    const V z = score(x);
    const V gate = sigmoid(z);
    // This is 0 for a huge x, so it is multiplied first: x * x alone would overflow.
    const V bend = gate * sigmoid(-z) * x;
    return grad * (gate + bend * kLinear + bend * x * x * (3 * kCubic));
  }
};

struct Silu {
  static constexpr auto name = "silu";
  static constexpr auto accepts = kFloating;
  static constexpr auto saves = kInput;
  SPOOLGRAD_FORMULA forward(V x) { return x * sigmoid(x); }
  SPOOLGRAD_FORMULA backward(V grad, V x) {
    const V gate = sigmoid(x);
    return grad * gate * (1 + x * (1 - gate));
  }
};

struct Elu {
  static constexpr auto name = "elu";
  static constexpr auto accepts = kFloating;
  static constexpr auto saves_first = kFirst | kSecond | kThird;
  SPOOLGRAD_FORMULA forward(V x, V alpha, V rate) {
    return where(x > 0, x, alpha * expm1(rate * x));
  }
  SPOOLGRAD_FORMULA backward_first(V grad, V x, V alpha, V rate) {
    // The inner where keeps an overflow of exp out of higher derivatives.
    return where(x > 0, grad, grad * alpha * rate * exp(rate * where(x > 0, 0, x)));
  }
};

struct LeakyRelu {
  static constexpr auto name = "leaky_relu";
  static constexpr auto accepts = kFloating;
  static constexpr auto saves_first = kFirst | kSecond;
  SPOOLGRAD_FORMULA forward(V x, V slope) { return where(x > 0, x, x * slope); }
  // sgn(x) for 1 keeps x on the tape, so that a second derivative finds zeros and not nothing.
  SPOOLGRAD_FORMULA backward_first(V grad, V x, V slope) {
    return grad * where(x > 0, sgn(x), slope);
  }
};

// Unless the slope is negative, y is positive just where x is. So x need not outlive the call.
struct LeakyReluInPlace : LeakyRelu {
  static constexpr auto saves_first = kSecond | kResult;
  SPOOLGRAD_FORMULA backward_first(V grad, V slope, V y) {
    return LeakyRelu::backward_first(grad, y, slope);
  }
};

// log(1 + exp(z)), arranged so that exp cannot overflow.
struct Softplus {
  static constexpr auto name = "softplus";
  static constexpr auto accepts = kFloating;
  static constexpr auto saves_first = kFirst | kSecond | kThird;
  SPOOLGRAD_FORMULA forward(V x, V beta, V threshold) {
    const V z = x * beta;
    return where(z > threshold, x, (maximum(z, 0) + log1p(exp(-abs(z)))) / beta);
  }
  SPOOLGRAD_FORMULA backward_first(V grad, V x, V beta, V threshold) {
    return where(x * beta > threshold, grad, grad * sigmoid(x * beta));
  }
};

// `kept` is 1 or 0. As in PyTorch, dropping is a product, so it hides no NaN.
struct Dropout {
  static constexpr auto name = "dropout";
  static constexpr auto accepts = kFloating;
  static constexpr auto saves_first = kSecond | kThird;
  SPOOLGRAD_FORMULA forward(V x, V kept, V scale) { return x * (kept * scale); }
  SPOOLGRAD_FORMULA backward_first(V grad, V kept, V scale) { return forward(grad, kept, scale); }
};

}  // namespace spoolgrad::formulas
