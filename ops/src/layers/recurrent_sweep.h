#pragma once

#include "autograd/src/engine/entry.h"
#include "core/src/launch.h"
#include "ops/src/layers/recurrent.h"

namespace spoolgrad::detail {

/// A walk through time with fused kernels, forward or backward. Each step is a product with the
/// hidden weight and a CellStep. All other products are done once, for all times together.
class RecurrentSweep {
 public:
  /// What forward leaves for backward. A state has one slot more than there are times, so that the
  /// first state lies next to those that follow it.
  struct Activations {
    Tensor gates;        // [time, batch, gates * width]
    Tensor hiddens;      // [time + 1, batch, the hidden state's size]
    Tensor kept;         // [time + 1, batch, width], for an LSTM or a GRU
    Tensor unprojected;  // [time, batch, width], if there is a projection
  };

  /// The arguments are checked, and are float32 or float64. Nothing may be recording.
  RecurrentSweep(const Recurrence& recurrence, const Recurrence::Arguments& arguments);

  /// Fills `states`. The results share no memory with it.
  Recurrence::Results forward(Activations& states) const;

  /// Gives `step` the gradients that it needs. The states and biases need not be among the
  /// arguments.
  void backward(const Activations& states, Step& step) const;

 private:
  struct Gradients;

  Gradients starting_gradients(const Activations& states, const Step& step) const;
  void step_back(const Activations& states, const Gradients& grads, int64_t time) const;

  /// The slots of the state that a time starts from, and of the one that it makes.
  int64_t before(int64_t time) const { return recurrence_.reversed ? time + 1 : time; }
  int64_t after(int64_t time) const { return recurrence_.reversed ? time : time + 1; }
  int64_t first_slot() const { return recurrence_.reversed ? length_ : 0; }
  int64_t last_slot() const { return length_ - first_slot(); }

  /// An uninitialised tensor [slots, batch, width].
  Tensor make(int64_t slots, int64_t width) const;
  Tensor transposed(const Tensor& weight) const;
  /// The state that a step's rule reads, apart from the product.
  Operand state_before(const Activations& states, int64_t time) const;
  /// out = a b + addend, for contiguous matrices with a row for each sample.
  void multiply(Operand out, Operand a, const Tensor& b, Operand addend = {},
                int64_t addend_row_stride = 0) const;
  void launch_step(bool is_backward, ArrayRef<Operand> parts) const;

  const Recurrence& recurrence_;
  const Recurrence::Arguments& arguments_;
  const Tensor& input_;
  bool is_lstm_, is_gru_;
  int64_t length_, batch_, width_;
};

}  // namespace spoolgrad::detail
