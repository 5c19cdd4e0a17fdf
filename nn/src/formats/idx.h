#pragma once

#include <spoolgrad/core/tensor.h>

#include "nn/src/formats/byte_stream.h"

namespace spoolgrad::detail {

/// The tensor in an IDX file.
Tensor read_idx(ByteStream& file);

}  // namespace spoolgrad::detail
