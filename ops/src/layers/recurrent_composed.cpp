#include <spoolgrad/ops/creation.h>
#include <spoolgrad/ops/join.h>
#include <spoolgrad/ops/matrix.h>
#include <spoolgrad/ops/operators.h>
#include <spoolgrad/ops/ternary.h>
#include <spoolgrad/ops/unary.h>

#include <utility>

#include "ops/src/formulas/cell.h"
#include "ops/src/layers/recurrent.h"

namespace spoolgrad::detail {
namespace {

using kernels::CellStep;

/// The operands of a step as tensors, one for each gate.
struct WholeParts {
  Tensor read(CellStep::Part part, int gate) const { return parts[part][gate]; }
  void write(CellStep::Part part, int gate, Tensor value) { parts[part][gate] = std::move(value); }

  std::vector<Tensor> parts[CellStep::kParts];
};

}  // namespace

Recurrence::Results Recurrence::composed(const Arguments& arguments) const {
  const auto& [input, first_hidden, first_cell, w_ih, w_hh, b_ih, b_hh, w_hr] = arguments;
  const bool is_lstm = cell == kernels::Cell::kLstm;
  const int gates = kernels::gates_of(cell);
  const auto or_zeros = [&](const Tensor& state, int64_t width) {
    return state.defined()
               ? state
               : zeros({arguments[kSequence].size(1), width}, arguments[kSequence].options());
  };
  Tensor hidden = or_zeros(first_hidden, w_hh.size(1));
  Tensor memory = or_zeros(first_cell, w_hh.size(0) / gates);

  const std::vector<Tensor> from_input = linear(input, w_ih, b_ih).unbind(0);
  std::vector<Tensor> outputs(from_input.size());
  for (int64_t step = 0; step < input.size(0); ++step) {
    const int64_t time = time_of(step, input.size(0));
    WholeParts at;
    at.parts[CellStep::kGates] = from_input[time].chunk(gates, 1);
    at.parts[CellStep::kFromHidden] = linear(hidden, w_hh, b_hh).chunk(gates, 1);
    at.parts[CellStep::kBefore] = {is_lstm ? memory : hidden};
    at.parts[CellStep::kKept] = at.parts[CellStep::kHidden] = {Tensor()};
    formulas::dispatch_cell(cell, [&](auto rules) { rules.forward(at); });
    memory = at.read(CellStep::kKept, 0);
    hidden = at.read(CellStep::kHidden, 0);
    if (w_hr.defined()) hidden = linear(hidden, w_hr);
    outputs[time] = hidden;
  }
  Results results = {stack(outputs), hidden};
  if (is_lstm) results.push_back(memory);
  return results;
}

}  // namespace spoolgrad::detail
