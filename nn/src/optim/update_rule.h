#pragma once

#include <array>

#include "ops/src/kernels/backends.h"
#include "ops/src/kernels/optimizer_formulas.h"

// What a built-in optimizer has to supply. The Updater does the rest, the same for all.

namespace spoolgrad::detail {

/// A tensor that a formula keeps for each parameter.
struct BufferRule {
  bool is_used() const { return name != nullptr && wanted; }

  /// PyTorch's name for it, or null if the formula has no such buffer.
  const char* name = nullptr;
  /// Whether the group's options call for it.
  bool wanted = true;
  double start = 0;
};

/// How to update the parameters of one group.
struct UpdateRule {
  /// The operation, for errors and for the profiler.
  const char* name;
  void (*launch)(const char* name, Device device, const kernels::ParameterList& parameters,
                 ArrayRef<Operand> operands);
  kernels::OptimizerSettings settings;
  std::array<BufferRule, kernels::ParameterList::kBuffers> buffers;
};

/// The `launch` of a rule.
template <template <class> class Formula>
void launch_formula(const char* name, Device device, const kernels::ParameterList& parameters,
                    ArrayRef<Operand> operands) {
  launch(name, device, kernels::OptimizerStep<Formula>{parameters}, operands);
}

}  // namespace spoolgrad::detail
