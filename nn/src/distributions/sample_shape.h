#pragma once

#include <spoolgrad/core/tensor.h>

#include "core/src/layout.h"

namespace spoolgrad::detail {

/// The two shapes, one after the other.
inline Dims shape_of_sample(IntArrayRef sample_shape, IntArrayRef batch_shape) {
  Dims sizes = sample_shape;
  sizes.append(batch_shape);
  checked_numel("sample", sizes);
  return sizes;
}

}  // namespace spoolgrad::detail
