#pragma once

#include <array>
#include <bit>
#include <tuple>
#include <type_traits>
#include <utility>

#include "autograd/src/engine/entry.h"
#include "autograd/src/engine/recording.h"
#include "autograd/src/engine/view_history.h"
#include "core/src/dtypes.h"
#include "core/src/observed_operation.h"

// Every operation is a struct, and is called through run(). Its members are its attributes, which
// are sizes and options. The tape keeps a copy, so none may be a Tensor or point to the stack.
//
//   struct Softmax {
//     static constexpr Op op{"softmax", "x", "y = exp(x) / Σ exp(x)", "∇x = y · (∇y − Σ ∇y · y)"};
//     static constexpr Saves saves = kResult;
//     int64_t dim;
//     SPOOLGRAD_ATTRIBUTES(dim)
//     Tensor forward(const Tensor& x) const;                       // launches a kernel
//     Tensor backward(const Tensor& grad, const Tensor& y) const;  // public operations alone
//   };
//   Tensor y = run(Softmax{dim}, x);
//
// forward returns a Tensor, a list of them, or a WithSaved. backward gets the gradient and what was
// saved, or else takes a Step. Written in public operations, it can be differentiated again. An
// operation with no derivative, such as argmax, has no backward and is never recorded.
//
// If the formulas depend on the attributes, `op` is a member too: `const Op& op`. The other
// members are optional:
//
//   name            what the user called, if the operation serves several functions
//   saves           what backward reads. Step::saved() numbers these in order: the inputs, the
//                   tensors of a WithSaved, the result
//   saves_first     what only the derivative by the first input reads; likewise saves_second
//   save()          in place of those, if it is known only at run time what to save
//   fused_backward  a quicker backward, for a pass that is not itself recorded
//   same_view_of    for a view, as in Entry
//   tape_inputs     how many inputs go on the tape, if the rest are indices or labels
//   widens          if true, 16-bit floats are computed in float32

namespace spoolgrad::detail {

/// A result, and tensors that forward made along the way for backward to read.
template <size_t kCount, class Result = Tensor>
struct WithSaved {
  Result result;
  std::array<Tensor, kCount> saved;
};

template <class Outcome>
auto& result_of(Outcome& outcome) {
  if constexpr (requires { outcome.saved; }) {
    return outcome.result;
  } else {
    return outcome;
  }
}

/// What an operation saves, given which of its first two inputs require grad.
template <class Operation>
constexpr Saves saves_of(bool first = true, bool second = true) {
  Saves saves = kNothing;
  if constexpr (requires { Operation::saves; }) saves |= Operation::saves;
  if constexpr (requires { Operation::saves_first; }) saves |= first ? Operation::saves_first : 0;
  if constexpr (requires { Operation::saves_second; })
    saves |= second ? Operation::saves_second : 0;
  return saves;
}

/// An operation on the tape.
template <class Operation>
class OperationEntry final : public Entry {
 public:
  explicit OperationEntry(const Operation& called)
      : Entry(called.op, called_name(called)), attributes(called) {}

  void backward(Step& step) override {
    if constexpr (requires { &Operation::fused_backward; }) {
      if (!is_recording) return call<&Operation::fused_backward>(step);
    }
    call<&Operation::backward>(step);
  }

  Tensor same_view_of(const Tensor& gradient) const override {
    if constexpr (requires { &Operation::same_view_of; }) {
      return attributes.same_view_of(gradient, outputs[0].sizes);
    }
    return {};
  }
  void list(Attributes& listed) const override {
    if constexpr (requires { attributes.list(listed); }) attributes.list(listed);
  }
  const Scalar* saved_number(size_t input) const override {
    if constexpr (requires { attributes.number(input); }) return attributes.number(input);
    return nullptr;
  }

  Operation attributes;

 private:
  template <auto kDerivative>
  void call(Step& step) {
    if constexpr (!requires { (attributes.*kDerivative)(step); }) {
      [&]<size_t... K>(std::index_sequence<K...>) {
        step.give(0, (attributes.*kDerivative)(step.take_grad(), step.saved(K)...));
      }
      (std::make_index_sequence<std::popcount(saves_of<Operation>())>());
    } else if constexpr (std::is_void_v<decltype((attributes.*kDerivative)(step))>) {
      (attributes.*kDerivative)(step);
    } else {
      step.give(0, (attributes.*kDerivative)(step));
    }
  }
};

/// A 16-bit float tensor in float32, and any other argument as it is.
template <class Argument>
const Argument& widened(const Argument& argument) {
  return argument;
}
inline Tensor widened(const Tensor& tensor) {
  return tensor.defined() && is_16_bit_float(tensor.dtype()) ? tensor.to(kFloat32) : tensor;
}

template <class Operation, class Outcome>
void save_declared(Entry& entry, Inputs inputs, const Outcome& outcome) {
  constexpr Saves kAll = saves_of<Operation>();
  const Saves needed =
      saves_of<Operation>(entry.tracks(0), entry.inputs.size() > 1 && entry.tracks(1));
  for (size_t i = 0; (kAll & kEveryInput) >> i != 0 && i < inputs.size(); ++i) {
    if (kAll >> i & 1U) entry.save(*inputs[i].tensor, needed >> i & 1U);
  }
  if constexpr (requires { outcome.saved; }) {
    for (const Tensor& tensor : outcome.saved) entry.save(tensor);
  }
  if constexpr ((kAll & kResult) != 0) entry.save_result(result_of(outcome), needed & kResult);
}

/// Calls `operation.forward(arguments...)`, shows that to the observers, and puts it on the tape.
template <class Operation, class... Arguments>
auto run(const Operation& operation, const Arguments&... arguments)
    -> decltype(operation.forward(arguments...)) {
  const auto all_inputs = inputs_among(arguments...);
  Inputs inputs = all_inputs;

  // 1. Widen.
  if constexpr (requires { Operation::widens; }) {
    if (const ScalarType dtype = inputs[0].tensor->dtype(); is_16_bit_float(dtype)) {
      // Braces fix the order in which the conversions reach the tape.
      const std::tuple<decltype(widened(arguments))...> converted{widened(arguments)...};
      auto wide =
          std::apply([&](const auto&... each) { return run(operation, each...); }, converted);
      result_of(wide) = result_of(wide).to(dtype);
      return wide;
    }
  }

  // 2. Compute, and report.
  ObservedOperation observed(operation, inputs);
  auto outcome = operation.forward(arguments...);
  const TensorList results = result_of(outcome);
  observed.report(results);

  // 3. Record, and save.
  if constexpr (requires { &Operation::backward; }) {
    Inputs on_tape = inputs;
    if constexpr (requires { Operation::tape_inputs; }) {
      on_tape = inputs.slice(0, Operation::tape_inputs);
    }
    if (is_recorded(on_tape, results)) {
      auto* entry = new OperationEntry<Operation>(operation);
      const auto owner = Ref<autograd::Node>::adopt(entry);
      entry->connect(on_tape, results);
      if constexpr (requires { entry->attributes.save(*entry, inputs, outcome); }) {
        entry->attributes.save(*entry, inputs, outcome);
      } else {
        save_declared<Operation>(*entry, inputs, outcome);
      }
    }
  }
  if (operation.op.kind == Op::kView) {
    for (const Tensor& view : results) mark_as_view(view, *inputs[0].tensor);
  }
  return outcome;
}

}  // namespace spoolgrad::detail
