#pragma once

#include "core/src/launch.h"
#include "ops/src/kernels/chosen_set.h"

// A kernel is declared, in this folder, as a struct of its arguments with a comment that lists its
// operands. Each back end specialises its run() for it:
//
//   template <>
//   void run(const kernels::Copy& copy, Pointers data) { ... }

namespace spoolgrad::cpu {

using detail::Pointers;

template <class Kernel>
void run(const Kernel& kernel, Pointers data);

}  // namespace spoolgrad::cpu

SPOOLGRAD_CALLS_CHOSEN_SET(template <class Kernel>
                           void run(const Kernel& kernel, detail::Pointers data),
                           run(kernel, data))

namespace spoolgrad::cuda {

using detail::Pointers;

/// A host function that only enqueues work on the GPU's stream. What it enqueues depends on the
/// arguments and the addresses alone, so a CUDA Graph can record it.
template <class Kernel>
void run(const Kernel& kernel, Pointers data);

}  // namespace spoolgrad::cuda
