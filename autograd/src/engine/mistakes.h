#pragma once

#include <spoolgrad/core/tensor.h>

#include "autograd/src/engine/entry.h"

// Programs that run, and yet do not train as their author thinks.

namespace spoolgrad::detail {

struct Grad;

/// The entry that computed the numbers at the end of an edge: views only pass them on, and so do
/// copies, though to other memory. Null if the edge is not valid.
const Entry* origin_of(const Edge& edge, bool through_copies = true);

// A weight that was never registered gets gradients, but nothing reads or clears them, so they
// pile up across the steps of an optimizer.

/// Says that the program knows of this tensor: it has listed it, or has asked for its gradient.
void note_known(const Tensor& tensor);
/// Says that the program differentiates by chosen tensors, so its data too may require grad.
void note_gradient_by_inputs();
void note_optimizer_step();
/// Called before a gradient is added to `grad`, with no lock held.
void warn_if_forgotten(Grad& grad);

}  // namespace spoolgrad::detail
