#pragma once

#include "core/src/launch.h"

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

namespace spoolgrad::cuda {

using detail::Pointers;

/// A host function that only enqueues work on the GPU's stream. What it enqueues depends on the
/// arguments and the addresses alone, so a CUDA Graph can record it.
template <class Kernel>
void run(const Kernel& kernel, Pointers data);

}  // namespace spoolgrad::cuda
