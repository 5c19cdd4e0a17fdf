#pragma once

#include "ops/src/kernels/copy.h"

namespace spoolgrad::cuda {

/// The kernel Copy, as a step of another kernel.
void enqueue_copy(const kernels::Copy& copy, void* to, const void* from);

}  // namespace spoolgrad::cuda
