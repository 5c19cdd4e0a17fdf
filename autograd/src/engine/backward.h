#pragma once

#include "autograd/src/engine/entry.h"

namespace spoolgrad::detail {

/// A backward pass from a gradient of ones, for observers to watch. It frees nothing, calls no hook
/// and fills no .grad(). Each derivative gives whole gradients.
void rehearse_backward(const Edge& root);

}  // namespace spoolgrad::detail
