#pragma once

#include <spoolgrad/core/tensor.h>

#include "nn/src/io/input.h"

namespace spoolgrad::detail {

/// The tensor in an IDX file.
Tensor read_idx(Input& file);

}  // namespace spoolgrad::detail
