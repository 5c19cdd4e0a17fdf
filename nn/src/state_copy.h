#pragma once

#include <vector>

#include "nn/src/state_keys.h"

namespace spoolgrad::detail {

/// Makes the copies, whose sources come from `state`. Memory that nothing else holds goes back to
/// the system piece by piece, so the sources shrink as fast as the targets grow.
void copy_and_free(std::vector<KeyCopy> copies, nn::StateDict state);

}  // namespace spoolgrad::detail
