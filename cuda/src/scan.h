#pragma once

#include "ops/src/kernels/reduce.h"

namespace spoolgrad::cuda {

/// Enqueues the kernel Cumsum, for other kernels to build on.
void enqueue_cumsum(const kernels::Cumsum& kernel, void* result, const void* input);

}  // namespace spoolgrad::cuda
