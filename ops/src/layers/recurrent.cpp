#include "ops/src/layers/recurrent.h"

#include <spoolgrad/autograd/backward.h>

#include "ops/src/layers/recurrent_sweep.h"
#include "ops/src/operation.h"

namespace spoolgrad::detail {
namespace {

using R = Recurrence;

void check_arguments(const Recurrence& recurrence, const R::Arguments& arguments) {
  const char* name = recurrence.name;
  const Tensor& input = arguments[R::kSequence];
  const Tensor& w_hh = arguments[R::kHiddenWeight];
  common_device(name, {input, arguments[R::kInputWeight], w_hh});
  SPOOLGRAD_REQUIRE(input.is_floating_point(), name, "the input must be floating, not ",
                    input.dtype());
  SPOOLGRAD_REQUIRE(input.size(0) > 0, name, "the sequence must have at least one step");
  const int gates = kernels::gates_of(recurrence.cell);
  SPOOLGRAD_REQUIRE(w_hh.dim() == 2 && w_hh.numel() > 0 && w_hh.size(0) % gates == 0, name,
                    "weight_hh ", w_hh.sizes(), " must be a matrix with rows for ", gates,
                    " gates");

  const auto expect = [&](R::Argument argument, const char* role, IntArrayRef sizes) {
    const Tensor& tensor = arguments[argument];
    if (!tensor.defined()) return;
    common_device(name, {input, tensor});
    SPOOLGRAD_REQUIRE(tensor.dtype() == input.dtype(), name, "the input is ", input.dtype(),
                      " but ", role, " is ", tensor.dtype(), "; convert one with to()");
    SPOOLGRAD_REQUIRE(tensor.sizes() == sizes, name, role, " must be ", sizes, ", not ",
                      tensor.sizes());
  };
  const int64_t rows = w_hh.size(0);
  const int64_t width = rows / gates;
  const int64_t hidden = arguments[R::kProjection].defined() ? w_hh.size(1) : width;
  expect(R::kInputWeight, "weight_ih", {rows, input.size(2)});
  expect(R::kHiddenWeight, "weight_hh", {rows, hidden});
  expect(R::kInputBias, "bias_ih", {rows});
  expect(R::kHiddenBias, "bias_hh", {rows});
  expect(R::kProjection, "weight_hr", {hidden, width});
  expect(R::kHidden, "the hidden state", {input.size(1), hidden});
  expect(R::kCell, "the cell state", {input.size(1), width});
}

constexpr Op recurrent_op(const char* name, const char* forward, const char* note) {
  return {name,
          "x h₀ c₀ W U b d P",
          forward,
          "∇x = ∇sₜ W, at each time\n∇h₀ = ∇s₁ U, and what the cell passes straight on\n"
          "∇W = Σₜ ∇sₜᵀ xₜ\n∇U = Σₜ ∇sₜᵀ hₜ₋₁\n∇b = Σₜ ∇sₜ\n∇d = Σₜ ∇sₜ",
          note,
          Op::kLayer};
}
constexpr const char* kWholeSequence =
    "One entry stands for all times. Backward walks from the last to the first, and finds ∇sₜ by "
    "the chain rule through the cell.";

/// In the order of kernels::Cell.
constexpr Op kRecurrentOps[] = {
    recurrent_op("rnn_tanh", "sₜ = xₜ Wᵀ + b + hₜ₋₁ Uᵀ + d\nhₜ = tanh sₜ", kWholeSequence),
    recurrent_op("rnn_relu", "sₜ = xₜ Wᵀ + b + hₜ₋₁ Uᵀ + d\nhₜ = relu sₜ", kWholeSequence),
    recurrent_op("lstm",
                 "sₜ = xₜ Wᵀ + b + hₜ₋₁ Uᵀ + d, for the gates i, f, g, o\n"
                 "cₜ = f · cₜ₋₁ + i · g\nhₜ = o · tanh cₜ",
                 kWholeSequence),
    recurrent_op("gru",
                 "sₜ = xₜ Wᵀ + b + hₜ₋₁ Uᵀ + d, for the gates r, z, n\nhₜ = (1 − z) · n + z · hₜ₋₁",
                 "One entry stands for all times, and backward walks from the last to the first. "
                 "In the gate "
                 "n, the terms of U and d are scaled by r, forward and backward.")};

/// The entry saves the arguments under their numbers, and then the four tensors of the Activations.
struct RecurrentLayer {
  static constexpr Saves saves = kEveryInput;
  Recurrence recurrence;
  const Op& op = kRecurrentOps[static_cast<int>(recurrence.cell)];
  const char* name = recurrence.name;
  SPOOLGRAD_ATTRIBUTES(recurrence.reversed)

  /// run() finds the inputs in the list, which shows the same tensors as the array.
  WithSaved<4, R::Results> forward(TensorList /*inputs*/, const R::Arguments& arguments) const {
    const NoGradGuard no_grad;
    RecurrentSweep::Activations states;
    R::Results results = RecurrentSweep(recurrence, arguments).forward(states);
    return {std::move(results), {states.gates, states.hiddens, states.kept, states.unprojected}};
  }

  void fused_backward(Step& step) const {
    R::Arguments arguments;
    for (const R::Argument read :
         {R::kSequence, R::kInputWeight, R::kHiddenWeight, R::kProjection}) {
      arguments[read] = step.saved(read);
    }
    const auto saved = [&](int index) { return step.saved(R::kArgumentCount + index); };
    RecurrentSweep(recurrence, arguments).backward({saved(0), saved(1), saved(2), saved(3)}, step);
  }

  /// Runs the sequence again on the tape, and differentiates that.
  void backward(Step& step) const {
    R::Arguments arguments;
    std::vector<Tensor> wanted;
    for (size_t i = 0; i < arguments.size(); ++i) {
      arguments[i] = step.saved(i);
      if (!step.needs(i)) continue;
      // The first state may itself come from the weights. A fresh view leaves that path out.
      arguments[i] = arguments[i].view_as(arguments[i]);
      wanted.push_back(arguments[i]);
    }
    const R::Results results = recurrence.composed(arguments);
    std::vector<Tensor> used, grads;
    for (size_t i = 0; i < results.size(); ++i) {
      if (!step.grad(i).defined() || !results[i].requires_grad()) continue;
      used.push_back(results[i]);
      grads.push_back(step.grad(i));
    }
    if (used.empty() || wanted.empty()) return;
    const std::vector<Tensor> found =
        autograd::grad(used, wanted, grads, true, /*create_graph=*/true, /*allow_unused=*/true);
    auto next = found.begin();
    for (size_t i = 0; i < arguments.size(); ++i) {
      if (step.needs(i)) step.give(i, *next++);
    }
  }
};

R::Results run_fused(const Recurrence& recurrence, const R::Arguments& arguments) {
  return run(RecurrentLayer{recurrence}, TensorList(arguments), arguments).result;
}

}  // namespace

R::Results Recurrence::run(const Arguments& arguments) const {
  check_arguments(*this, arguments);
  const ScalarType dtype = arguments[kSequence].dtype();
  if (compute_dtype(dtype) == dtype) return run_fused(*this, arguments);

  Arguments wide = arguments;
  for (Tensor& argument : wide) {
    if (argument.defined()) argument = argument.to(compute_dtype(dtype));
  }
  Results results = run_fused(*this, wide);
  for (Tensor& result : results) result = result.to(dtype);
  return results;
}

}  // namespace spoolgrad::detail
