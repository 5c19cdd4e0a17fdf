#pragma once

#include <spoolgrad/core/tensor.h>

#include "nn/src/io/byte_stream.h"

namespace spoolgrad::detail {

/// The tensor in an IDX file.
Tensor read_idx(ByteStream& file);

}  // namespace spoolgrad::detail
