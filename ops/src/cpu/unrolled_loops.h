#pragma once

#include "ops/src/kernels/flat_loop.h"

namespace spoolgrad::cpu {

/// A quicker loop for a long run of plain arithmetic with these repeated arguments, or null.
FlatLoop::Function unrolled_loop(const kernels::Map& map, unsigned repeated);

}  // namespace spoolgrad::cpu
