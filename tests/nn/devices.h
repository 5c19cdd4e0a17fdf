#pragma once

#include <spoolgrad/core/cuda.h>
#include <spoolgrad/core/device.h>

#include <vector>

namespace spoolgrad::test {

/// The CPU, and a GPU if there is one.
inline std::vector<Device> both_devices() {
  return cuda::is_available() ? std::vector<Device>{kCPU, kCUDA} : std::vector<Device>{kCPU};
}

}  // namespace spoolgrad::test
