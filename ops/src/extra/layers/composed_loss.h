#pragma once

#include <spoolgrad/core/reduction.h>
#include <spoolgrad/core/tensor.h>

#include <cstdint>

#include "core/src/inputs.h"

namespace spoolgrad::detail {

/// What the composed losses share: the checks before their formula, and the reduction after it.
class ComposedLoss {
 public:
  /// `operands` are the tensors that decide the result's dtype.
  ComposedLoss(const char* name, Inputs operands, int64_t reduction);

  /// Any tensor argument, checked, and in the dtype that the loss is computed in.
  Tensor operand(const Tensor& tensor) const;
  /// The same for a target that is compared with `input` element by element.
  Tensor target_for(const Tensor& input, const Tensor& target) const;

  Tensor reduced(const Tensor& losses) const;

 private:
  const char* name_;
  Tensor first_;
  int64_t reduction_;
  ScalarType dtype_;
};

/// The loss of each triplet, for any `distance(a, b)`.
template <class Distance>
Tensor triplet_losses(const Tensor& anchor, const Tensor& positive, const Tensor& negative,
                      const Distance& distance, double margin, bool swap) {
  const Tensor near = distance(anchor, positive);
  Tensor far = distance(anchor, negative);
  if (swap) far = far.minimum(distance(positive, negative));
  return near.sub(far).add(margin).clamp_min(0);
}

/// Throws unless the tensors have one number of dimensions, so that [N] never meets [N, 1].
void check_same_rank(const char* name, const Tensor& a, const Tensor& b, const Tensor& c);

}  // namespace spoolgrad::detail
