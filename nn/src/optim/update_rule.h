#pragma once

#include <spoolgrad/nn/optim/param_state.h>

#include <array>
#include <memory>
#include <typeinfo>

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

/// How an optimizer shows a parameter's state in Optimizer::state().
struct StateKind {
  const std::type_info* optimizer_type;
  const std::type_info* state_type;
  std::unique_ptr<optim::OptimizerParamState> (*make)();
  bool (*accepts)(const optim::OptimizerParamState& state);
  /// Whether a parameter has an entry before its first update.
  bool is_eager;
};

template <class Optimizer, class State>
StateKind state_kind_of(bool is_eager = false) {
  using Base = optim::OptimizerParamState;
  return {&typeid(Optimizer), &typeid(State),
          []() -> std::unique_ptr<Base> { return std::make_unique<State>(); },
          [](const Base& state) { return dynamic_cast<const State*>(&state) != nullptr; },
          is_eager};
}

/// The `launch` of a rule.
template <template <class> class Formula>
void launch_formula(const char* name, Device device, const kernels::ParameterList& parameters,
                    ArrayRef<Operand> operands) {
  launch(name, device, kernels::OptimizerStep<Formula>{parameters}, operands);
}

}  // namespace spoolgrad::detail
