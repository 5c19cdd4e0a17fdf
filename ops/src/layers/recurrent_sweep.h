#pragma once

#include <spoolgrad/ops/matrix.h>

#include "ops/src/kernels/matrix.h"
#include "ops/src/layers/recurrent.h"
#include "ops/src/operation.h"

namespace spoolgrad::detail {

/// A walk through time with fused kernels, forward or backward. Each step is a product with the
/// hidden weight and a CellStep. All other products are done once, for all times together.
class RecurrentSweep {
 public:
  using CellStep = kernels::CellStep;
  using R = Recurrence;

  /// What forward leaves for backward. A state has one slot more than there are times, so that the
  /// first state lies next to those that follow it.
  struct Activations {
    Tensor gates;        // [time, batch, gates * width]
    Tensor hiddens;      // [time + 1, batch, the hidden state's size]
    Tensor kept;         // [time + 1, batch, width], for an LSTM or a GRU
    Tensor unprojected;  // [time, batch, width], if there is a projection
  };

  /// The arguments are checked, and are float32 or float64. Nothing may be recording.
  RecurrentSweep(const Recurrence& recurrence, const R::Arguments& arguments)
      : recurrence_(recurrence),
        arguments_(arguments),
        input_(arguments[R::kInput]),
        is_lstm_(recurrence.cell == kernels::Cell::kLstm),
        is_gru_(recurrence.cell == kernels::Cell::kGru),
        length_(input_.size(0)),
        batch_(input_.size(1)),
        width_(arguments[R::kHiddenWeight].size(0) / kernels::gates_of(recurrence.cell)) {}

  /// Fills `states`. The results share no memory with it.
  R::Results forward(Activations& states) const {
    const auto& [input, first_hidden, first_cell, w_ih, w_hh, b_ih, b_hh, w_hr] = arguments_;
    states.gates = linear(input.contiguous(), w_ih, b_ih);
    states.hiddens = make(length_ + 1, w_hh.size(1));
    copy_or_zero(states.hiddens.select(0, first_slot()), first_hidden);
    if (is_lstm_ || is_gru_) states.kept = make(length_ + 1, width_);
    if (is_lstm_) copy_or_zero(states.kept.select(0, first_slot()), first_cell);
    if (w_hr.defined()) states.unprojected = make(length_, width_);

    const Tensor weight = transposed(w_hh);
    const Tensor projection = w_hr.defined() ? transposed(w_hr) : w_hr;
    const Tensor bias = b_hh.defined() ? b_hh.contiguous() : b_hh;
    const Tensor from_hidden = make(1, w_hh.size(0));

    for (int64_t step = 0; step < length_; ++step) {
      const int64_t time = recurrence_.time_of(step, length_);
      const Operand hidden = slot(states.hiddens, after(time), Access::kWrite);
      multiply(writes(from_hidden), slot(states.hiddens, before(time)), weight, reads(bias));
      Operand parts[CellStep::kParts];
      parts[CellStep::kGates] = slot(states.gates, time, Access::kReadWrite);
      parts[CellStep::kFromHidden] = reads(from_hidden);
      parts[CellStep::kBefore] = state_before(states, time);
      parts[CellStep::kKept] = slot(states.kept, after(time), Access::kWrite);
      parts[CellStep::kHidden] =
          w_hr.defined() ? slot(states.unprojected, time, Access::kWrite) : hidden;
      launch_step(false, parts);
      if (w_hr.defined()) multiply(hidden, slot(states.unprojected, time), projection);
    }

    R::Results results = {states.hiddens.narrow(0, after(0), length_).clone(),
                          states.hiddens.select(0, last_slot()).clone()};
    if (is_lstm_) results.push_back(states.kept.select(0, last_slot()).clone());
    return results;
  }

  /// Gives `step` the gradients that it needs. The states and biases need not be among the
  /// arguments.
  void backward(const Activations& states, Step& step) const {
    const Gradients grads = starting_gradients(states, step);
    const Tensor& weight = arguments_[R::kHiddenWeight];
    for (int64_t index = length_ - 1; index >= 0; --index) {
      const int64_t time = recurrence_.time_of(index, length_);
      step_back(states, grads, time);
      if (index == 0 && !step.needs(R::kHidden)) break;
      multiply(slot(grads.hiddens, before(time), Access::kReadWrite), slot(grads.from_hidden, time),
               weight, slot(grads.hiddens, before(time)), weight.size(1));
    }

    const auto give = [&](R::Argument argument, const auto& gradient) {
      if (step.needs(argument)) step.give(argument, gradient());
    };
    give(R::kInput, [&] { return grads.gates.matmul(arguments_[R::kInputWeight]); });
    give(R::kHidden, [&] { return grads.hiddens.select(0, first_slot()).clone(); });
    give(R::kCell, [&] { return grads.cell.squeeze(0); });
    give(R::kInputWeight, [&] { return weight_gradient(grads.gates, input_); });
    give(R::kHiddenWeight, [&] {
      return weight_gradient(grads.from_hidden, states.hiddens.narrow(0, before(0), length_));
    });
    give(R::kProjection, [&] {
      return weight_gradient(grads.hiddens.narrow(0, after(0), length_), states.unprojected);
    });
    Tensor of_bias;
    give(R::kInputBias, [&] { return of_bias = grads.gates.sum({0, 1}); });
    give(R::kHiddenBias, [&] {
      return of_bias.defined() && !is_gru_ ? of_bias : grads.from_hidden.sum({0, 1});
    });
  }

 private:
  /// Laid out as the activations are.
  struct Gradients {
    Tensor gates;
    Tensor from_hidden;  // the same tensor, but for a GRU
    Tensor hiddens;
    Tensor cell;         // one slot, which moves back through time
    Tensor unprojected;  // one slot
  };

  Gradients starting_gradients(const Activations& states, const Step& step) const {
    Gradients grads;
    grads.gates = make(length_, states.gates.size(2));
    grads.from_hidden = is_gru_ ? make(length_, states.gates.size(2)) : grads.gates;
    grads.hiddens = make(length_ + 1, states.hiddens.size(2));
    copy_or_zero(grads.hiddens.narrow(0, after(0), length_), step.grad(R::kOutput));
    grads.hiddens.select(0, first_slot()).zero_();
    if (const Tensor& last = step.grad(R::kLastHidden); last.defined()) {
      grads.hiddens.select(0, last_slot()).add_(last);
    }
    if (is_lstm_) {
      grads.cell = make(1, width_);
      copy_or_zero(grads.cell, step.grad(R::kLastCell));
    }
    if (states.unprojected.defined()) grads.unprojected = make(1, width_);
    return grads;
  }

  void step_back(const Activations& states, const Gradients& grads, int64_t time) const {
    Operand parts[CellStep::kParts];
    parts[CellStep::kGradHidden] = slot(grads.hiddens, after(time));
    if (grads.unprojected.defined()) {
      multiply(writes(grads.unprojected), parts[CellStep::kGradHidden], arguments_[R::kProjection]);
      parts[CellStep::kGradHidden] = reads(grads.unprojected);
    }
    parts[CellStep::kGates] = slot(states.gates, time);
    parts[CellStep::kBefore] = state_before(states, time);
    parts[CellStep::kKept] = slot(states.kept, after(time));
    parts[CellStep::kGradGates] = slot(grads.gates, time, Access::kWrite);
    parts[CellStep::kGradState] = updates(grads.cell);
    if (is_gru_) {
      parts[CellStep::kGradFromHidden] = slot(grads.from_hidden, time, Access::kWrite);
      parts[CellStep::kGradState] = slot(grads.hiddens, before(time), Access::kReadWrite);
    }
    launch_step(true, parts);
  }

  /// The slots of the state that a time starts from, and of the one that it makes.
  int64_t before(int64_t time) const { return recurrence_.reversed ? time + 1 : time; }
  int64_t after(int64_t time) const { return recurrence_.reversed ? time : time + 1; }
  int64_t first_slot() const { return recurrence_.reversed ? length_ : 0; }
  int64_t last_slot() const { return length_ - first_slot(); }

  /// An uninitialised tensor [slots, batch, width].
  Tensor make(int64_t slots, int64_t width) const {
    return make_tensor(recurrence_.name, {slots, batch_, width}, input_.dtype(), input_.device());
  }
  // With a transposed view as the weight, each product has to transpose it or its own result. One
  // transposed copy is quicker, by measurement, only if it stays in the first-level cache.
  Tensor transposed(const Tensor& weight) const {
    constexpr size_t kFirstCacheBytes = 32 * 1024;
    const bool copy_pays = weight.nbytes() <= kFirstCacheBytes && length_ >= 4;
    return copy_pays ? weight.t().contiguous() : weight.t();
  }
  /// The state that a step's rule reads, apart from the product.
  Operand state_before(const Activations& states, int64_t time) const {
    return slot(is_gru_ ? states.hiddens : states.kept, before(time));
  }
  /// out = a b + addend, for contiguous matrices with a row for each sample.
  void multiply(Operand out, Operand a, const Tensor& b, Operand addend = {},
                int64_t addend_row_stride = 0) const {
    if (batch_ == 0) return;
    kernels::MatrixProduct kernel;
    kernel.dtype = b.dtype();
    kernel.m = batch_;
    kernel.k = b.size(0);
    kernel.n = b.size(1);
    kernel.strides[0] = {kernel.n, 1};
    kernel.strides[1] = {kernel.k, 1};
    kernel.strides[2] = {b.stride(0), b.stride(1)};
    kernel.strides[3] = {addend_row_stride, addend.storage != nullptr ? 1 : 0};
    launch("matmul", b.device(), kernel, {out, a, reads(b), addend});
  }
  void launch_step(bool is_backward, ArrayRef<Operand> parts) const {
    if (batch_ == 0) return;
    launch(is_backward ? "cell_backward" : "cell", input_.device(),
           CellStep{recurrence_.cell, is_backward, input_.dtype(), batch_, width_}, parts);
  }

  /// One slot of a tensor [slots, batch, width], at less cost than a view.
  static Operand slot(const Tensor& tensor, int64_t index, Access access = Access::kRead) {
    Operand whole = operand(tensor, access);
    if (tensor.defined()) whole.byte_offset += index * tensor.stride(0) * tensor.itemsize();
    return whole;
  }
  static void copy_or_zero(const Tensor& to, const Tensor& from) {
    from.defined() ? to.copy_(from) : to.zero_();
  }
  /// The gradient of a weight that took each row of `inputs` to a row with the gradient in `grads`.
  static Tensor weight_gradient(const Tensor& grads, const Tensor& inputs) {
    return grads.flatten(0, 1).t().mm(inputs.flatten(0, 1));
  }

  const Recurrence& recurrence_;
  const Recurrence::Arguments& arguments_;
  const Tensor& input_;
  bool is_lstm_, is_gru_;
  int64_t length_, batch_, width_;
};

}  // namespace spoolgrad::detail
