#pragma once

#include <cstdint>

#include "ops/src/lane/host_device.h"

namespace spoolgrad {

/// How many pieces of `unit` it takes to cover `count`. It cannot overflow.
SPOOLGRAD_HOST_DEVICE constexpr int64_t divide_up(int64_t count, int64_t unit) {
  return count > 0 ? (count - 1) / unit + 1 : 0;
}

}  // namespace spoolgrad
