#pragma once

#include <spoolgrad/core/tensor.h>

#include "autograd/src/engine/entry.h"

// Programs that run, and yet do not train as their author thinks.

namespace spoolgrad::detail {

struct Grad;

/// The entry that computed the numbers at the end of an edge: views and copies only pass them on.
/// Null if the edge is not valid.
const Entry* origin_of(const Edge& edge);

// A weight that was never registered gets gradients, but nothing reads or clears them, so they
// pile up across the steps of an optimizer.

/// Says that the program knows of this tensor: it has listed it, or has asked for its gradient.
void note_known(const Tensor& tensor);
void note_optimizer_step();
/// Called before a gradient is added to `grad`, with no lock held.
void warn_if_forgotten(Grad& grad);

}  // namespace spoolgrad::detail
