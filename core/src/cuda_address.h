#pragma once

#include <spoolgrad/core/device.h>

namespace spoolgrad::cuda {

/// Whether kernels on a resolved GPU may use memory that the program has allocated itself.
bool holds_address(Device device, const void* address);

}  // namespace spoolgrad::cuda
