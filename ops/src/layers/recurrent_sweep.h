#pragma once

#include <spoolgrad/ops/matrix.h>

#include <algorithm>

#include "ops/src/layers/recurrent.h"
#include "ops/src/layers/time_loop.h"
#include "ops/src/operation.h"

namespace spoolgrad::detail {

/// A walk through time with fused kernels, forward or backward. Each step is a product with the
/// hidden weight and a CellStep. All other products are done once, for all times together.
///
/// Its own tensors are [group, slot, sample, width]: the batch is cut into equal groups, each with
/// all its times together. Threads that take different samples then work far apart in memory. Side
/// by side, their prefetchers would take cache lines from each other at every step.
class RecurrentSweep {
 public:
  using CellStep = kernels::CellStep;
  using R = Recurrence;

  /// What forward leaves for backward. There is a slot for each time. A state has one more, so that
  /// the first state lies next to those that follow it.
  struct Activations {
    Tensor gates;
    Tensor hiddens;      // a state
    Tensor kept;         // a state, for an LSTM or a GRU
    Tensor unprojected;  // if there is a projection
  };

  /// The arguments are checked, and are float32 or float64. Nothing may be recording.
  RecurrentSweep(const Recurrence& recurrence, const R::Arguments& arguments)
      : recurrence_(recurrence),
        arguments_(arguments),
        input_(arguments[R::kSequence]),
        is_lstm_(recurrence.cell == kernels::Cell::kLstm),
        is_gru_(recurrence.cell == kernels::Cell::kGru),
        length_(input_.size(0)),
        batch_(input_.size(1)),
        width_(arguments[R::kHiddenWeight].size(0) / kernels::gates_of(recurrence.cell)),
        is_one_kernel_(suits_one_kernel()),
        groups_(is_one_kernel_ ? count_groups() : 1) {}

  /// Fills `states`. The results share no memory with it.
  R::Results forward(Activations& states) const {
    const auto& [input, first_hidden, first_cell, w_ih, w_hh, b_ih, b_hh, w_hr] = arguments_;
    states.gates = linear(grouped(input).contiguous(), w_ih, b_ih);
    states.hiddens = make(length_ + 1, w_hh.size(1));
    copy_or_zero(states.hiddens.select(1, first_slot()), first_hidden);
    if (is_lstm_ || is_gru_) states.kept = make(length_ + 1, width_);
    if (is_lstm_) copy_or_zero(states.kept.select(1, first_slot()), first_cell);
    if (w_hr.defined()) states.unprojected = make(length_, width_);
    walk_forward(states);

    R::Results results = {ungrouped(states.hiddens.narrow(1, after(0), length_)),
                          ungrouped(states.hiddens.select(1, last_slot()))};
    if (is_lstm_) results.push_back(ungrouped(states.kept.select(1, last_slot())));
    return results;
  }

  /// Gives `step` the gradients that it needs. The states and biases need not be among the
  /// arguments.
  void backward(const Activations& states, Step& step) const {
    const Gradients grads = starting_gradients(states, step);
    walk_back(states, grads, step.needs(R::kHidden));

    const auto give = [&](R::Argument argument, const auto& gradient) {
      if (step.needs(argument)) step.give(argument, gradient());
    };
    give(R::kSequence, [&] {
      const Tensor grad = grads.gates.matmul(arguments_[R::kInputWeight]);
      return groups_ == 1 ? grad.squeeze(0) : ungrouped(grad);
    });
    give(R::kHidden, [&] { return ungrouped(grads.hiddens.select(1, first_slot())); });
    give(R::kCell, [&] { return ungrouped(grads.cell.select(1, 0)); });
    give(R::kInputWeight, [&] { return weight_gradient(grads.gates, grouped(input_)); });
    give(R::kHiddenWeight, [&] {
      return weight_gradient(grads.from_hidden, states.hiddens.narrow(1, before(0), length_));
    });
    give(R::kProjection, [&] {
      return weight_gradient(grads.hiddens.narrow(1, after(0), length_), states.unprojected);
    });
    Tensor of_bias;
    give(R::kInputBias, [&] { return of_bias = grads.gates.sum({0, 1, 2}); });
    give(R::kHiddenBias, [&] {
      return of_bias.defined() && !is_gru_ ? of_bias : grads.from_hidden.sum({0, 1, 2});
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

  /// The order in which a loop visits the times.
  struct Walk {
    int64_t first_time;
    int64_t direction;

    /// A tensor's slots from `slot` on, at less cost than views.
    Moving from(const Tensor& tensor, int64_t slot, Access access = Access::kRead) const {
      if (!tensor.defined()) return {};
      Operand first = operand(tensor, access);
      first.byte_offset += slot * tensor.stride(1) * tensor.itemsize();
      return {first, direction * tensor.stride(1), tensor.stride(0)};
    }
  };
  /// A tensor's first slot, at every time.
  static Moving staying(const Tensor& tensor, Access access = Access::kRead) {
    return Walk{0, 0}.from(tensor, 0, access);
  }

  void walk_forward(const Activations& states) const {
    const auto& [input, first_hidden, first_cell, w_ih, w_hh, b_ih, b_hh, w_hr] = arguments_;
    const Tensor weight = transposed(w_hh);
    const Tensor projection = w_hr.defined() ? transposed(w_hr) : w_hr;
    const Tensor bias = b_hh.defined() ? b_hh.contiguous() : b_hh;
    const Tensor from_hidden = make_one_slot(w_hh.size(0));

    const Walk walk = recurrence_.reversed ? Walk{length_ - 1, -1} : Walk{0, 1};
    const int64_t time = walk.first_time;
    const Moving hidden = walk.from(states.hiddens, after(time), Access::kWrite);
    TimeLoop loop = make_loop(/*is_backward=*/false);
    loop.add_product(staying(from_hidden, Access::kWrite), walk.from(states.hiddens, before(time)),
                     weight, {reads(bias)});
    Moving parts[CellStep::kParts];
    parts[CellStep::kGates] = walk.from(states.gates, time, Access::kReadWrite);
    parts[CellStep::kFromHidden] = staying(from_hidden);
    parts[CellStep::kBefore] = walk.from(is_gru_ ? states.hiddens : states.kept, before(time));
    parts[CellStep::kKept] = walk.from(states.kept, after(time), Access::kWrite);
    parts[CellStep::kHidden] =
        w_hr.defined() ? walk.from(states.unprojected, time, Access::kWrite) : hidden;
    loop.add_cell(parts);
    if (w_hr.defined()) loop.add_product(hidden, walk.from(states.unprojected, time), projection);
    run(loop);
  }

  Gradients starting_gradients(const Activations& states, const Step& step) const {
    Gradients grads;
    grads.gates = make(length_, states.gates.size(3));
    grads.from_hidden = is_gru_ ? make(length_, states.gates.size(3)) : grads.gates;
    grads.hiddens = make(length_ + 1, states.hiddens.size(3));
    copy_or_zero(grads.hiddens.narrow(1, after(0), length_), step.grad(R::kOutput));
    grads.hiddens.select(1, first_slot()).zero_();
    if (const Tensor& last = step.grad(R::kLastHidden); last.defined()) {
      grads.hiddens.select(1, last_slot()).add_(grouped(last));
    }
    if (is_lstm_) {
      grads.cell = make_one_slot(width_);
      copy_or_zero(grads.cell.select(1, 0), step.grad(R::kLastCell));
    }
    if (states.unprojected.defined()) grads.unprojected = make_one_slot(width_);
    return grads;
  }

  void walk_back(const Activations& states, const Gradients& grads, bool to_first_state) const {
    const Walk walk = recurrence_.reversed ? Walk{0, 1} : Walk{length_ - 1, -1};
    const int64_t time = walk.first_time;
    const Moving grad_before = walk.from(grads.hiddens, before(time), Access::kReadWrite);
    TimeLoop loop = make_loop(/*is_backward=*/true);
    Moving parts[CellStep::kParts];
    parts[CellStep::kGradHidden] = walk.from(grads.hiddens, after(time));
    if (grads.unprojected.defined()) {
      loop.add_product(staying(grads.unprojected, Access::kWrite), parts[CellStep::kGradHidden],
                       arguments_[R::kProjection]);
      parts[CellStep::kGradHidden] = staying(grads.unprojected);
    }
    parts[CellStep::kGates] = walk.from(states.gates, time);
    parts[CellStep::kBefore] = walk.from(is_gru_ ? states.hiddens : states.kept, before(time));
    parts[CellStep::kKept] = walk.from(states.kept, after(time));
    parts[CellStep::kGradGates] = walk.from(grads.gates, time, Access::kWrite);
    parts[CellStep::kGradState] = staying(grads.cell, Access::kReadWrite);
    if (is_gru_) {
      parts[CellStep::kGradFromHidden] = walk.from(grads.from_hidden, time, Access::kWrite);
      parts[CellStep::kGradState] = grad_before;
    }
    loop.add_cell(parts);
    const Tensor& weight = arguments_[R::kHiddenWeight];
    if (length_ > 1 || to_first_state) {
      loop.add_product(grad_before, walk.from(grads.from_hidden, time), weight,
                       walk.from(grads.hiddens, before(time)), weight.size(1));
    }
    run(loop);
  }

  /// In one kernel, each thread reads the whole hidden weight at every step. So that must stay in
  /// the second-level cache, and there must be enough rows to repay a transposed copy of it.
  bool suits_one_kernel() const {
    constexpr int64_t kMaxBytes = 256 * 1024;
    constexpr int64_t kBytesPerRow = 2048;
    const auto bytes = static_cast<int64_t>(arguments_[R::kHiddenWeight].nbytes());
    return input_.is_cpu() && length_ >= 4 &&
           bytes <= std::min(kMaxBytes, length_ * batch_ * kBytesPerRow);
  }
  /// This decides how a weight's gradient is summed, so it depends on the shape alone. Each group
  /// has a gradient of its own, and must have enough rows to repay adding that to the others.
  int64_t count_groups() const {
    constexpr int64_t kMaxGroups = 16, kMinSamples = 6, kMinRows = 128;
    const int64_t wanted = std::min(batch_ / kMinSamples, batch_ * length_ / kMinRows);
    int64_t groups = std::clamp<int64_t>(wanted, 1, kMaxGroups);
    while (batch_ % groups != 0) --groups;
    return groups;
  }
  TimeLoop make_loop(bool is_backward) const {
    return {{recurrence_.cell, is_backward, input_.dtype(), batch_ / groups_, width_},
            length_,
            groups_};
  }
  void run(const TimeLoop& loop) const {
    is_one_kernel_ ? loop.launch_whole() : loop.launch_steps(input_.device());
  }
  Tensor transposed(const Tensor& weight) const {
    return is_one_kernel_ ? weight.t().contiguous() : weight.t();
  }

  /// The slots of the state that a time starts from, and of the one that it makes.
  int64_t before(int64_t time) const { return recurrence_.reversed ? time + 1 : time; }
  int64_t after(int64_t time) const { return recurrence_.reversed ? time : time + 1; }
  int64_t first_slot() const { return recurrence_.reversed ? length_ : 0; }
  int64_t last_slot() const { return length_ - first_slot(); }

  Tensor allocate(IntArrayRef sizes) const {
    return make_tensor(recurrence_.name, sizes, input_.dtype(), input_.device());
  }
  Tensor make(int64_t slots, int64_t width) const {
    return allocate({groups_, slots, batch_ / groups_, width});
  }
  /// A second slot, which is never used, keeps the groups apart.
  Tensor make_one_slot(int64_t width) const { return make(groups_ > 1 ? 2 : 1, width); }

  /// Views [time, batch, width] or [batch, width] with the groups first.
  Tensor grouped(const Tensor& tensor) const {
    if (groups_ == 1) return tensor.unsqueeze(0);
    return tensor.unflatten(-2, {groups_, batch_ / groups_}).transpose(0, -3);
  }
  /// The reverse, as a copy.
  Tensor ungrouped(const Tensor& tensor) const {
    const int64_t width = tensor.size(-1);
    Tensor result =
        tensor.dim() == 4 ? allocate({length_, batch_, width}) : allocate({batch_, width});
    grouped(result).copy_(tensor);
    return result;
  }
  void copy_or_zero(const Tensor& to, const Tensor& from) const {
    from.defined() ? to.copy_(grouped(from)) : to.zero_();
  }
  /// The gradient of a weight that took each row of `inputs` to a row with the gradient in `grads`.
  /// With a product for each group, a thread reads the rows that it has just written.
  Tensor weight_gradient(const Tensor& grads, const Tensor& inputs) const {
    if (groups_ == 1) return grads.flatten(0, 2).t().mm(inputs.flatten(0, 2));
    return grads.flatten(1, 2).transpose(1, 2).bmm(inputs.flatten(1, 2)).sum(0);
  }

  const Recurrence& recurrence_;
  const Recurrence::Arguments& arguments_;
  const Tensor& input_;
  bool is_lstm_, is_gru_;
  int64_t length_, batch_, width_;
  bool is_one_kernel_;
  int64_t groups_;
};

}  // namespace spoolgrad::detail
