#include "ops/src/elementwise_entry.h"

#include <spoolgrad/autograd/tape.h>

#include <bit>

#include "autograd/src/grad_slot.h"
#include "autograd/src/inspect/notes.h"
#include "core/src/layout.h"

namespace spoolgrad::detail {
namespace {

using formulas::kMostInputs;
using formulas::Saves;

// The values that a derivative can read are numbered: the inputs, then the result.
constexpr int kResultNumber = kMostInputs;
bool includes(Saves saves, int number) { return (saves >> number & 1U) != 0; }

class ElementwiseEntry final : public Entry {
 public:
  ElementwiseEntry(const Elementwise& formula, ScalarType compute)
      : Entry(formula.name), formula_(formula), compute_(compute) {}

  // Notes where value `number` will be found, just before it is saved.
  void expect_tensor(int number) { places_[number] = static_cast<int16_t>(saved.size()); }
  void save_scalar(int number, const Scalar& value) {
    places_[number] = static_cast<int16_t>(~scalars_.size());
    scalars_.push_back(value);
  }

  void describe(autograd::TapeEntry& shown) const override {
    Saves saves = formulas::kNothing;
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (tracks(i)) saves |= formula_.saves[i];
    }
    for (autograd::TapeInput& input : shown.inputs) {
      if (input.entry || !includes(saves, static_cast<int>(input.position))) continue;
      const int place = places_[input.position];
      if (place < 0) {
        show_number(input, scalars_[~place]);
      } else if (!released && !input.value.defined()) {
        input.value = intact_value(saved[place]);
      }
    }
  }

  void backward(Step& step) override {
    int last = static_cast<int>(inputs.size()) - 1;
    while (last >= 0 && !step.needs(last)) --last;
    for (int input = 0; input <= last; ++input) {
      if (!step.needs(input)) continue;
      const Saves saves = formula_.saves[input];
      if (saves == formulas::kZeroDerivative) {
        step.give(input, step.input(input).zeros());
      } else if (saves == formulas::kNothing) {
        Tensor grad = input == last ? step.take_grad() : step.grad();
        step.give(input, formula_.derivative(input, &grad));
      } else if (GradMode::is_enabled()) {
        step.give(input, composed(step, input));
      } else {
        step.give(input, fused(step, input, input == last));
      }
    }
  }

 private:
  // One kernel computes the derivative, over the gradient itself if nothing else will read that.
  Tensor fused(Step& step, int input, bool is_last) const {
    const Tensor& grad = step.grad();
    SmallVector<Input, kMostInputs> arguments;
    arguments.emplace_back(grad);
    for (Saves rest = formula_.saves[input]; rest != 0; rest &= rest - 1) {
      const int place = places_[std::countr_zero(rest)];
      if (place < 0) {
        arguments.emplace_back(scalars_[~place]);
      } else {
        arguments.emplace_back(checked_elements(place));
      }
    }
    if (is_last && grad.dtype() == compute_ && is_exclusive(grad)) {
      launch_map(formula_, input, compute_, grad, arguments);
      return step.take_grad();
    }
    Tensor result = make_tensor(operation, grad.sizes(), compute_, grad.device());
    launch_map(formula_, input, compute_, result, arguments);
    return result;
  }

  // The same formula on tensors, so that each of its steps is recorded.
  Tensor composed(const Step& step, int input) const {
    SmallVector<Tensor, kMostInputs> arguments;
    arguments.push_back(step.grad().to(compute_));
    for (int number = 0; number <= kResultNumber; ++number) {
      if (!includes(formula_.saves[input], number)) continue;
      const int place = places_[number];
      if (place >= 0) {
        arguments.push_back(step.saved(place).to(compute_));
      } else {
        const ScalarType widest = isComplexType(compute_) ? kComplexDouble : kFloat64;
        const Tensor number_alone = make_tensor(operation, {}, widest, step.grad().device());
        arguments.push_back(number_alone.fill_(scalars_[~place]).to(compute_));
      }
    }
    return formula_.derivative(input, arguments.data());
  }

  const Elementwise& formula_;
  ScalarType compute_;
  // For each value, its place among the saved tensors, or ~place among the scalars.
  int16_t places_[kResultNumber + 1] = {};
  SmallVector<Scalar, 1> scalars_;
};

}  // namespace

Tracking tracking_of(const Elementwise& operation, Inputs inputs) {
  Saves saves = formulas::kNothing;
  bool tracked = false;
  const Saves* of_input = operation.saves;
  for (const Input& input : inputs) {
    if (input.tensor != nullptr && input.tensor->requires_grad()) {
      saves |= *of_input;
      tracked = true;
    }
    ++of_input;
  }
  return tracked && GradMode::is_enabled() ? Tracking{true, saves} : Tracking{};
}

void record_elementwise(const Elementwise& operation, ScalarType compute, Inputs inputs,
                        TensorList copies, Saves saves, const Tensor& result) {
  auto* entry = new ElementwiseEntry(operation, compute);
  const auto owner = Ref<autograd::Node>::adopt(entry);
  for (const Input& input : inputs) {
    if (input.tensor != nullptr) {
      entry->add_input(*input.tensor);
    } else {
      entry->add_input(*input.scalar);
    }
  }
  entry->add_output(result);

  for (int i = 0; i < static_cast<int>(inputs.size()); ++i) {
    if (!includes(saves, i)) continue;
    if (inputs[i].scalar != nullptr) {
      entry->save_scalar(i, *inputs[i].scalar);
      continue;
    }
    entry->expect_tensor(i);
    if (!copies.empty() && copies[i].defined()) {
      entry->save_overwritten(i, copies[i]);
    } else {
      entry->save(*inputs[i].tensor);
    }
  }
  if (includes(saves, kResultNumber)) {
    entry->expect_tensor(kResultNumber);
    entry->save_result(result);
  }
}

}  // namespace spoolgrad::detail
