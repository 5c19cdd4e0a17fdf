#pragma once

#include <spoolgrad/core/tensor.h>
#include <spoolgrad/ops/binary.h>
#include <spoolgrad/ops/operators.h>
#include <spoolgrad/ops/ternary.h>
#include <spoolgrad/ops/unary.h>

#include <optional>
#include <utility>

#include "autograd/src/engine/write.h"
#include "ops/src/formulas/list.h"
#include "ops/src/kernels/backends.h"
#include "ops/src/kernels/map.h"

// From a formula to an operation. apply<Formula>(inputs, destination) checks, broadcasts, promotes,
// launches and records; the three forms of an operation differ in the destination alone.

namespace spoolgrad::detail {

/// A formula as plain data, so that one function serves them all.
struct Elementwise {
  Op op;
  formulas::Kinds accepts;
  formulas::Gives gives;
  bool divides;
  bool compares;
  formulas::Saves saves[formulas::kMostInputs];
  void (*launch)(const char* name, Device device, const kernels::Map& map,
                 ArrayRef<Operand> operands);
  /// The derivative by one input with V = Tensor. It uses up the gradient and what was saved.
  Tensor (*derivative)(int input, Tensor* arguments);

  /// The same formula under the name of another operation that it serves.
  constexpr Elementwise named(const char* other) const {
    Elementwise renamed = *this;
    renamed.op.name = other;
    return renamed;
  }
};

template <class F, int kBy = 0>
Tensor derivative_of(int input, Tensor* arguments) {
  using Part = formulas::Part<F, kBy>;
  if constexpr (Part::kSaves != formulas::kZeroDerivative) {
    const auto call = [&]<size_t... K>(std::index_sequence<K...>) {
      return Part::apply(std::move(arguments[K])...);
    };
    if (input == kBy) return call(std::make_index_sequence<Part::kArguments>());
  }
  if constexpr (kBy + 1 < formulas::arity_of<F>()) {
    return derivative_of<F, kBy + 1>(input, arguments);
  }
  return {};
}

template <class F>
constexpr bool kDivides = requires {
  F::divides;
};

template <class F>
constexpr bool kCompares = requires {
  F::compares;
};

template <class F>
inline constexpr Elementwise kElementwise = {{.name = F::name, .kind = Op::kElementwise},
                                             F::accepts,
                                             formulas::gives_of<F>(),
                                             kDivides<F>,
                                             kCompares<F>,
                                             {formulas::saves_of<F>(0), formulas::saves_of<F>(1),
                                              formulas::saves_of<F>(2), formulas::saves_of<F>(3)},
                                             launch_formula<F>,
                                             derivative_of<F>};

inline ScalarType result_dtype(const Elementwise& operation, ScalarType dtype) {
  if (operation.gives == formulas::kBoolResult) return kBool;
  return operation.gives == formulas::kRealResult ? toRealValueType(dtype) : dtype;
}

/// The dtype that these inputs are promoted to.
ScalarType promoted_dtype(const char* operation, Inputs inputs);

/// `operation` must live for ever. `dtype` stands in for the promoted dtype of all the inputs.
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
