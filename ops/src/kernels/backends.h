#pragma once

#include <spoolgrad/core/device.h>

#include "core/src/launch.h"
#include "ops/src/kernels/run.h"

// The one file that chooses between the back ends. Operations include it; kernels include run.h.
// Without the CUDA back end, no tensor is on a GPU.

namespace spoolgrad::detail {

#ifdef SPOOLGRAD_CUDA
constexpr bool kHasCuda = true;
#else
constexpr bool kHasCuda = false;
#endif

/// Launches `kernel` on the back end of `device`, which is that of its operands.
template <class Kernel>
void launch(const char* name, Device device, const Kernel& kernel, ArrayRef<Operand> operands) {
  if constexpr (kHasCuda) {
    if (device.is_cuda())
      return launch(kernel_call<&cuda::run<Kernel>>(name, kernel, operands, device));
  }
  launch(kernel_call<&cpu::run<Kernel>>(name, kernel, operands));
}

/// Launches a kernel that only a GPU has: one that saves it launches, or one that `transfers` data
/// between `gpu` and another device.
template <class Kernel>
void launch_on_gpu(const char* name, Device gpu, const Kernel& kernel, ArrayRef<Operand> operands,
                   bool transfers = false) {
  if constexpr (kHasCuda)
    launch(kernel_call<&cuda::run<Kernel>>(name, kernel, operands, gpu, transfers));
}

}  // namespace spoolgrad::detail
