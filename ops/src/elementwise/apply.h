#pragma once

#include <spoolgrad/core/tensor.h>
#include <spoolgrad/ops/binary.h>
#include <spoolgrad/ops/operators.h>
#include <spoolgrad/ops/ternary.h>
#include <spoolgrad/ops/unary.h>

#include <array>
#include <optional>
#include <utility>

#include "autograd/src/engine/write.h"
#include "ops/src/formulas/list.h"
#include "ops/src/kernels/backends.h"
#include "ops/src/kernels/map.h"

// From a formula to an operation. apply() checks, broadcasts, promotes, launches and records. The
// three forms of an operation differ only in the destination that they give it.

namespace spoolgrad::detail {

/// A formula as plain data, so that one function serves them all. formula.h explains the members.
struct Elementwise : Op {
  int arity;  // any further input is shown on the tape, but not given to the kernel
  formulas::Kinds accepts;
  formulas::Gives gives;
  bool divides;
  bool compares;
  std::array<Saves, formulas::kMaxInputs> saves;
  /// The derivative by one input with V = Tensor. It moves from the gradient and what was saved.
  Tensor (*derivative)(int input, Tensor* arguments);

  /// The same formula for another operation that it serves, with another text or only another name.
  constexpr Elementwise named(const Op& other) const {
    Elementwise renamed = *this;
    static_cast<Op&>(renamed) = other;
    renamed.kind = kind;
    renamed.formula = formula;
    return renamed;
  }
  constexpr Elementwise named(const char* other) const {
    return named(Op{other, inputs, forward, backward, note});
  }
};

template <class F, int kBy = 0>
Tensor derivative_of(int input, Tensor* arguments) {
  using Part = formulas::Part<F, kBy>;
  if constexpr (Part::kSaves != formulas::kZeroDerivative) {
    const auto call = [&]<size_t... K>(std::index_sequence<K...>) {
      return Part::template apply<Tensor>(std::move(arguments[K])...);
    };
    if (input == kBy) return call(std::make_index_sequence<Part::kArguments>());
  }
  if constexpr (kBy + 1 < formulas::arity_of<F>()) {
    return derivative_of<F, kBy + 1>(input, arguments);
  }
  return {};
}

template <class F>
inline constexpr Elementwise kElementwise = {
    {F::op.name, F::op.inputs, F::op.forward, F::op.backward, F::op.note, Op::kElementwise,
     formulas::kNumberOf<F>},
    formulas::arity_of<F>(),
    F::accepts,
    F::gives,
    F::divides,
    F::compares,
    formulas::saves_of<F>(),
    derivative_of<F>};

inline ScalarType result_dtype(const Elementwise& operation, ScalarType dtype) {
  if (operation.gives == formulas::kBoolResult) return kBool;
  return operation.gives == formulas::kRealResult ? toRealValueType(dtype) : dtype;
}

/// The dtype that these inputs are promoted to.
ScalarType promoted_dtype(const char* operation, Inputs inputs);

/// `operation` must be static, as the tape points to it. `dtype` overrides the promoted dtype.
Tensor apply(const Elementwise& operation, Inputs inputs, Destination destination = {},
             std::optional<ScalarType> dtype = std::nullopt);

template <class Formula>
Tensor apply(Inputs inputs, Destination destination = {},
             std::optional<ScalarType> dtype = std::nullopt) {
  return apply(kElementwise<Formula>, inputs, destination, dtype);
}

/// Launches one part of a formula, with no checks and no history.
void launch_map(const Elementwise& operation, int part, ScalarType compute, const Tensor& result,
                Inputs arguments);

}  // namespace spoolgrad::detail
