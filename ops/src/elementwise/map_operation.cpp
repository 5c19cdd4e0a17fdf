#include "ops/src/elementwise/map_operation.h"

#include <bit>
#include <utility>

#include "autograd/src/engine/leaf.h"
#include "core/src/layout.h"

namespace spoolgrad::detail {
namespace {

using formulas::kMaxInputs;

// Gives each needed input its gradient. `derivative` serves those that read a saved value.
template <class Derivative>
void give_each(const Elementwise& formula, Step& step, const Derivative& derivative) {
  int last = static_cast<int>(step.entry().inputs.size()) - 1;
  while (last >= 0 && !step.needs(last)) --last;
  for (int input = 0; input <= last; ++input) {
    if (!step.needs(input)) continue;
    const Saves saves = formula.saves[input];
    if (saves == formulas::kZeroDerivative) {
      step.give(input, step.input(input).zeros());
    } else if (saves == kNothing) {
      Tensor grad = input == last ? step.take_grad() : step.grad();
      step.give(input, formula.derivative(input, &grad));
    } else {
      step.give(input, derivative(input, input == last));
    }
  }
}

// Adds the gradient of a factor, grad * other, straight to the sum that the factor has had so far.
// That is one pass over memory in place of two, with the same bits. False if it added nothing.
bool add_product_to_sum(const Step& step, int input, ScalarType compute, Inputs factors) {
  const Tensor& grad = *factors[0].tensor;
  constexpr int64_t kFewestElements = 64;  // with fewer, looking for the sum costs more
  if (grad.numel() < kFewestElements) return false;
  // A factor that only this entry holds, by its edge and perhaps as saved, has no other gradient.
  // A view's sum would not be contiguous.
  const uint32_t own_references = step.entry().tracks(1 - input) ? 2 : 1;
  const Entry& source = *entry_of(step.entry().inputs[input]);
  if (source.owners() <= own_references || source.op->kind == Op::kView) return false;
  if (grad.dtype() != compute || isComplexType(compute) || !step.input(input).fits(grad)) {
    return false;
  }
  // The anomaly guard must see the product by itself, to blame this operation.
  if (any_observer(&Observer::checks_values)) return false;
  const Tensor sum = step.sum_so_far(input);
  if (!sum.defined()) return false;
  const Scalar one = 1.0;
  launch_map(kElementwise<formulas::Addcmul>, kernels::Map::kForward, compute, sum,
             {sum, factors[0], factors[1], one});
  return true;
}

// The two gradients of x * x, added up: -0 + grad * x * 2, in which only grad * x rounds.
void give_square_gradient(Step& step, ScalarType compute) {
  const Tensor& grad = step.grad();
  const bool reuses = grad.dtype() == compute && is_exclusive(grad);
  Tensor fresh = reuses ? Tensor() : make_tensor("mul", grad.sizes(), compute, grad.device());
  const Scalar zero = -0.0;
  const Scalar two = 2.0;
  launch_map(kElementwise<formulas::Addcmul>, kernels::Map::kForward, compute,
             reuses ? grad : fresh, {zero, step.entry().checked_elements(0), two, grad});
  step.give(0, reuses ? step.take_grad() : std::move(fresh));
}

}  // namespace

Tensor MapOperation::forward(Inputs inputs, const TensorImpl* model) const {
  Tensor result = make_tensor(op.name, model->sizes, result_dtype(op, compute), model->device);
  launch_map(op, kernels::Map::kForward, compute, result, inputs.slice(0, op.arity));
  return result;
}

MapOperation::Written MapOperation::forward(Inputs /*inputs*/, Write* write,
                                            Inputs arguments) const {
  launch_map(op, kernels::Map::kForward, compute, write->target(), arguments.slice(0, op.arity));
  return {write->finish(), arguments};
}

void MapOperation::keep(Entry& entry, Inputs inputs, Inputs arguments, const Tensor& result) {
  Saves saves = kNothing;
  for (size_t i = 0; i < inputs.size(); ++i) saves |= entry.tracks(i) ? op.saves[i] : 0;
  for (Saves rest = saves & (kEveryInput | kResult); rest != 0; rest &= rest - 1) {
    const int bit = std::countr_zero(rest);
    places[bit] = static_cast<int8_t>(entry.saved.size());
    if (bit == kResultBit) {
      entry.save_result(result);
      break;
    }
    if (const Scalar* scalar = inputs[bit].scalar) {
      places[bit] = static_cast<int8_t>(~numbers.size());
      numbers.push_back(*scalar);
      continue;
    }
    // x * x saves x once.
    if (bit == 1 && (saves & kFirst) != 0 && arguments[0].tensor != nullptr &&
        arguments[0].tensor->is_same(*arguments[1].tensor) && entry.tracks(0)) {
      places[1] = places[0];
      saved_once = true;
      continue;
    }
    if (arguments[bit].tensor != inputs[bit].tensor) {
      entry.save_overwritten(bit, *arguments[bit].tensor);
    } else {
      entry.save(*inputs[bit].tensor);
    }
    entry.saved.back().input = bit;
  }
  // There is room for one number, so the tape can show the 2 of x + 2.
  for (size_t i = 0; i < inputs.size() && numbers.empty(); ++i) {
    if (inputs[i].scalar == nullptr) continue;
    places[i] = ~0;
    numbers.push_back(*inputs[i].scalar);
  }
}

// The formula's derivative on tensors, so that each of its steps is recorded.
void MapOperation::backward(Step& step) const {
  give_each(op, step, [&](int input, bool /*is_last*/) {
    SmallVector<Tensor, kMaxInputs> arguments;
    arguments.push_back(step.grad().to(compute));
    for (Saves rest = op.saves[input]; rest != 0; rest &= rest - 1) {
      const int8_t place = places[std::countr_zero(rest)];
      if (place >= 0) {
        arguments.push_back(step.saved(place).to(compute));
      } else {
        const ScalarType widest = isComplexType(compute) ? kComplexDouble : kFloat64;
        const Tensor zero_dim = make_tensor(op.name, {}, widest, step.grad().device());
        arguments.push_back(zero_dim.fill_(numbers[~place]).to(compute));
      }
    }
    return op.derivative(input, arguments.data());
  });
}

// The same in one kernel, which writes over the gradient if nothing else will read that.
void MapOperation::fused_backward(Step& step) const {
  const bool is_product = op.formula == formulas::kNumberOf<formulas::Mul>;
  if (is_product && saved_once && isFloatingType(compute) && !step.is_rehearsal()) {
    return give_square_gradient(step, compute);
  }
  give_each(op, step, [&](int input, bool is_last) {
    const Tensor& grad = step.grad();
    SmallVector<Input, kMaxInputs> arguments;
    arguments.emplace_back(grad);
    for (Saves rest = op.saves[input]; rest != 0; rest &= rest - 1) {
      const int8_t place = places[std::countr_zero(rest)];
      if (place < 0) {
        arguments.emplace_back(numbers[~place]);
      } else {
        arguments.emplace_back(step.entry().checked_elements(place));
      }
    }
    if (is_product && add_product_to_sum(step, input, compute, arguments)) return Tensor();
    if (is_last && grad.dtype() == compute && is_exclusive(grad)) {
      launch_map(op, input, compute, grad, arguments);
      return step.take_grad();
    }
    Tensor result = make_tensor(op.name, grad.sizes(), compute, grad.device());
    launch_map(op, input, compute, result, arguments);
    return result;
  });
}

}  // namespace spoolgrad::detail
