#pragma once

#include <spoolgrad/core/error.h>
#include <spoolgrad/core/reduction.h>
#include <spoolgrad/core/scalar_type.h>

#include <cmath>
#include <cstdint>

#include "core/src/kernel_kind.h"
#include "ops/src/kernels/axis.h"
#include "ops/src/lane/host_device.h"

namespace spoolgrad::kernels {

/// Minus the weighted element that each line's label names, in float32 or float64. The axis is that
/// of the classes. A label out of range throws, so the loss must be a new tensor.
/// Operands: loss, log-probabilities, labels (int64), class weights (optional).
struct NllLoss {
  /// Which operation an error names.
  enum Caller : uint8_t { kNllLoss, kCrossEntropy };
  static const char* name_of(Caller caller) {
    return caller == kNllLoss ? "nll_loss" : "cross_entropy";
  }

  Axis axis;
  int64_t ignore_index;
  Reduction::Reduction reduction;
  Caller caller;
  ScalarType dtype;
};

/// The loss of one label. A class with no weight may be masked with -inf.
SPOOLGRAD_HOST_DEVICE inline double label_loss(double log_prob, double weight) {
  return weight == 0 && std::isinf(log_prob) ? 0 : -log_prob * weight;
}

/// The sum of the labels' losses. It is also kept scaled down, for a mean whose sum overflows.
struct LossSum {
  SPOOLGRAD_HOST_DEVICE static LossSum of(double loss) { return {loss, loss * kScale}; }
  SPOOLGRAD_HOST_DEVICE friend LossSum operator+(LossSum a, LossSum b) {
    return {a.plain + b.plain, a.scaled + b.scaled};
  }
  SPOOLGRAD_HOST_DEVICE double divided_by(double divisor) const {
    return std::isfinite(plain) ? plain / divisor : scaled / divisor / kScale;
  }

  static constexpr double kScale = 0x1p-64;
  double plain;
  double scaled;
};

/// The first label that is out of range.
struct BadLabel {
  [[noreturn]] void fail() const {
    const int64_t classes = kernel.axis.length;
    detail::fail_in(NllLoss::name_of(kernel.caller), "label ", label, " at position ", sample,
                    " is out of range for ", classes, " classes; a label must be from 0 to ",
                    classes - 1, ", or the ignore_index ", kernel.ignore_index);
  }

  NllLoss kernel;
  int64_t label;
  int64_t sample;
};

/// The loss's derivative: zeros, but for the elements that the labels name.
/// Operands: the log-probabilities' gradient, the loss's gradient, labels, class weights
/// (optional).
struct NllLossBackward {
  static constexpr auto kKind = detail::KernelKind::kPure;

  NllLoss forward;
};

/// The derivative of the log-softmax and the loss together, for a sum or mean with no class
/// weights. Operands: the logits' gradient, the loss's gradient, labels, log-probabilities.
struct CrossEntropyBackward {
  static constexpr auto kKind = detail::KernelKind::kPure;

  NllLoss forward;
};

}  // namespace spoolgrad::kernels
