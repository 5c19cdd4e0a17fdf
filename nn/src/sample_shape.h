#pragma once

#include "core/src/layout.h"

namespace spoolgrad::distributions {

/// `sample_shape` followed by `batch_shape`.
inline detail::Dims shape_of_sample(IntArrayRef sample_shape, IntArrayRef batch_shape) {
  detail::Dims sizes = sample_shape;
  sizes.append(batch_shape);
  detail::checked_numel("sample", sizes);
  return sizes;
}

}  // namespace spoolgrad::distributions
