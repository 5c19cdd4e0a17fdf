#pragma once

#include <spoolgrad/core/scalar_type.h>

#include <cstdint>
#include "core/src/kernel_kind.h"

// The optimizers' kernels. All that changes from step to step is in an operand, so one traced
// call serves for every step.

namespace spoolgrad::kernels {

/// The options of a parameter group as they lie in memory. Each formula reads those that it has.
struct OptimizerSettings {
  double lr = 0;
  double lr_decay = 0;
  /// The first is added to the gradient; the second shrinks the parameter itself.
  double weight_decay = 0;
  double decoupled_decay = 0;
  double momentum = 0;
  double dampening = 0;
  /// How much is kept of the running mean and of the running mean square.
  double beta1 = 0;
  double beta2 = 0;
  double eps = 0;
  bool nesterov = false;

  bool operator==(const OptimizerSettings& other) const = default;
};

/// Puts the settings into memory. Operands: that memory (written).
struct StoreSettings {
  static constexpr auto kKind = detail::KernelKind::kSetting;

  OptimizerSettings settings;
};

/// Sets an element of a master weight to that of its 16-bit parameter unless it rounds to that,
/// which it does until the user writes to the parameter. Operands, both contiguous: the float32
/// master weight (updated), the parameter (read).
struct SyncMasterWeight {
  ScalarType dtype;
  int64_t numel;
};

/// The parameters that one launch updates, in order. Each is a run of float32 or float64.
struct ParameterList {
  static constexpr int kCapacity = 32;

  /// Operands: the settings (read), then these for each parameter. The gradient is read and the
  /// others are updated. The step is one int64 that counts the updates, and the buffers are shaped
  /// like the parameter. Buffers that are not in use are absent, and without any, so is the step.
  enum Operand : uint8_t { kParameter, kGradient, kBuffer0, kBuffer1, kBuffer2, kStep, kOperands };
  static constexpr int kBuffers = kStep - kBuffer0;

  ScalarType dtype;
  int count;
  int64_t numel[kCapacity];
};

/// Adds 1 to the step of each parameter, and applies `Formula` to its elements.
template <template <class> class Formula>
struct OptimizerStep {
  ParameterList parameters;
};

}  // namespace spoolgrad::kernels
