#pragma once

#include "autograd/src/engine/run.h"
#include "ops/src/elementwise/apply.h"

namespace spoolgrad::detail {

/// The operation that run() is given for any formula.
struct MapOperation {
  MapOperation(const Elementwise& chosen, ScalarType dtype) : op(chosen), compute(dtype) {}

  struct Written {
    Tensor result;
    Inputs saved;
  };

  /// Into a new tensor, for inputs that are all laid out as `model` is.
  Tensor forward(Inputs inputs, const TensorImpl* model) const;
  /// Into any destination. `arguments` are the inputs, or copies of those that it overwrites.
  Written forward(Inputs inputs, Write* write, Inputs arguments) const;

  void save(Entry& entry, Inputs inputs, const Tensor& result) {
    keep(entry, inputs, inputs, result);
  }
  void save(Entry& entry, Inputs inputs, const Written& written) {
    keep(entry, inputs, written.saved, written.result);
  }
  void keep(Entry& entry, Inputs inputs, Inputs arguments, const Tensor& result);
  const Scalar* number(size_t input) const {
    return places[input] < 0 ? &numbers[~places[input]] : nullptr;
  }

  void backward(Step& step) const;
  void fused_backward(Step& step) const;

  const Elementwise& op;
  ScalarType compute;
  /// For each bit of Saves, an index into the entry's saved tensors, or ~index into `numbers`.
  int8_t places[kResultBit + 1] = {};
  /// Whether the first two inputs are one tensor, as in x * x.
  bool saved_once = false;
  SmallVector<Scalar, 1> numbers;
};

}  // namespace spoolgrad::detail
