#pragma once

#include "autograd/src/engine/entry.h"

namespace spoolgrad::detail {

/// The derivative of `A B + addend` or `A Bᵀ + addend` on a GPU, as one launch. It returns false,
/// with nothing done, unless the product is a small linear layer's: real, with a matrix for B.
bool give_linear_gradients(Step& step, bool transpose_b);

}  // namespace spoolgrad::detail
