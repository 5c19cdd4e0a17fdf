#pragma once

#include <string>

#include "autograd/src/capture/trace.h"

namespace spoolgrad::detail {

/// The first thing that a step did otherwise than its plan would have, as in "in mul (kernel 3), a
/// number was 0.1 and is now 0.2". Empty if a replay would have had the same effect.
std::string first_difference(const Trace& planned, const Trace& seen);

}  // namespace spoolgrad::detail
