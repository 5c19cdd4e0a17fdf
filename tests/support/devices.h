#pragma once

#include <spoolgrad/core/cuda.h>

#include <vector>

namespace spoolgrad::test {

/// The CPU, and a GPU if there is one.
inline std::vector<Device> devices() {
  if (cuda::is_available()) return {kCPU, kCUDA};
  return {kCPU};
}

}  // namespace spoolgrad::test
