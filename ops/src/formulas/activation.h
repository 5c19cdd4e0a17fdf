#pragma once

#include <numbers>

#include "ops/src/formulas/formula.h"
#include "ops/src/lane/normal.h"

// The activations of neural networks. x is the input, and y the result.

namespace spoolgrad::formulas {

// Fallbacks. The overloads in lane/normal.h and cpu/simd/normal.h are more accurate in the tail.
template <class V>
V normal_cdf(V x) {
  return 0.5 + 0.5 * erf(x / std::numbers::sqrt2);
}
template <class V>
SPOOLGRAD_HOST_DEVICE V normal_density(V x) {
  return kernels::kPeakDensity * exp(-0.5 * x * x);
}

struct Gelu : Formula<kFloating> {
  static constexpr Op op{"gelu", "x", "y = x · Φ(x)", "∇x = ∇y · (Φ(x) + x · Φ′(x))",
                         "Φ is the normal distribution function."};
  static constexpr auto saves = kInput;
  SPOOLGRAD_FORMULA forward(V x) { return x * normal_cdf(x); }
  SPOOLGRAD_FORMULA backward(V grad, V x) { return grad * (normal_cdf(x) + x * normal_density(x)); }
};

// The usual (1 + tanh(z / 2)) / 2 is sigmoid(z), which does not cancel where z is negative.
struct GeluTanh : Formula<kFloating> {
  static constexpr Op op{"gelu", "x",
                         "t = tanh(k · (x + c · x³)),  k = √(2 / π),  c = 0.044715\n"
                         "y = x · (1 + t) / 2",
                         "∇x = ∇y · (1 + t + x · (1 − t²) · k · (1 + 3c · x²)) / 2"};
  static constexpr auto saves = kInput;
  static constexpr double kLinear = 2 * std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  static constexpr double kCubic = 0.044715 * kLinear;
  SPOOLGRAD_FORMULA score(V x) { return x * (kLinear + kCubic * x * x); }
  SPOOLGRAD_FORMULA forward(V x) { return x * sigmoid(score(x)); }
  SPOOLGRAD_FORMULA backward(V grad, V x) {
    const V z = score(x);
    const V gate = sigmoid(z);
    // The two sigmoids give 0 for a huge x, so they come first: x * x alone would overflow.
    const V bend = gate * sigmoid(-z) * x;
    return grad * (gate + bend * kLinear + bend * x * x * (3 * kCubic));
  }
};

struct Silu : Formula<kFloating> {
  static constexpr Op op{"silu", "x", "y = x · s,  s = sigmoid x",
                         "∇x = ∇y · s · (1 + x · (1 − s))"};
  static constexpr auto saves = kInput;
  SPOOLGRAD_FORMULA forward(V x) { return x * sigmoid(x); }
  SPOOLGRAD_FORMULA backward(V grad, V x) {
    const V gate = sigmoid(x);
    return grad * gate * (1 + x * (1 - gate));
  }
};

struct Elu : Formula<kFloating> {
  static constexpr Op op{"elu", "x α r", "y = x where x > 0, else α · (exp(r · x) − 1)",
                         "∇x = ∇y where x > 0, else ∇y · α · r · exp(r · x)"};
  static constexpr auto saves = kFirst | kSecond | kThird;
  SPOOLGRAD_FORMULA forward(V x, V alpha, V rate) {
    return where(x > 0, x, alpha * expm1(rate * x));
  }
  SPOOLGRAD_FORMULA backward_first(V grad, V x, V alpha, V rate) {
    // The inner where keeps an overflow of exp out of higher derivatives.
    return where(x > 0, grad, grad * alpha * rate * exp(rate * where(x > 0, 0, x)));
  }
};

struct LeakyRelu : Formula<kFloating> {
  static constexpr Op op{"leaky_relu", "x s", "y = x where x > 0, else s · x",
                         "∇x = ∇y where x > 0, else s · ∇y"};
  static constexpr auto saves = kFirst | kSecond;
  SPOOLGRAD_FORMULA forward(V x, V slope) { return where(x > 0, x, x * slope); }
  // sgn(x) in place of 1 keeps x on the tape, so the second derivative is 0 and not undefined.
  SPOOLGRAD_FORMULA backward_first(V grad, V x, V slope) {
    return grad * where(x > 0, sgn(x), slope);
  }
};

// Unless the slope is negative, y has the sign of x. So this saves y, and x may be overwritten.
struct LeakyReluInPlace : LeakyRelu {
  static constexpr auto saves = kSecond | kResult;
  SPOOLGRAD_FORMULA backward_first(V grad, V slope, V y) {
    return LeakyRelu::backward_first(grad, y, slope);
  }
};

// log(1 + exp(z)), arranged so that exp cannot overflow.
struct Softplus : Formula<kFloating> {
  static constexpr Op op{"softplus", "x β limit",
                         "y = x where β · x > limit, else log(1 + exp(β · x)) / β",
                         "∇x = ∇y where β · x > limit, else ∇y · sigmoid(β · x)"};
  static constexpr auto saves = kFirst | kSecond | kThird;
  SPOOLGRAD_FORMULA forward(V x, V beta, V threshold) {
    const V z = x * beta;
    return where(z > threshold, x, (maximum(z, 0) + log1p(exp(-abs(z)))) / beta);
  }
  SPOOLGRAD_FORMULA backward_first(V grad, V x, V beta, V threshold) {
    return where(x * beta > threshold, grad, grad * sigmoid(x * beta));
  }
};

// `kept` is 1 or 0. As in PyTorch, it is multiplied, so a dropped NaN stays NaN.
struct Dropout : Formula<kFloating> {
  static constexpr Op op{"dropout", "x kept scale", "y = x · kept · scale",
                         "∇x = ∇y · kept · scale",
                         "Backward uses the same random choice as forward."};
  static constexpr auto saves = kSecond | kThird;
  SPOOLGRAD_FORMULA forward(V x, V kept, V scale) { return x * (kept * scale); }
  SPOOLGRAD_FORMULA backward_first(V grad, V kept, V scale) { return forward(grad, kept, scale); }
};

}  // namespace spoolgrad::formulas
