#pragma once

#include <cuda_runtime.h>

namespace cuda_emulator::detail {

/// Runs every thread of the block that blockIdx and blockDim describe.
void run_block(const BoundKernel& kernel);

}  // namespace cuda_emulator::detail
