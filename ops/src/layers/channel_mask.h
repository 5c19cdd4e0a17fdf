#pragma once

#include <spoolgrad/core/tensor.h>

namespace spoolgrad::detail {

/// The sizes of a dropout mask that has one element for each channel of each sample of `x`.
inline Dims channel_mask_sizes(const char* name, const Tensor& x) {
  SPOOLGRAD_REQUIRE(x.dim() >= 2, name, "expected [batch, channels, ...] but got ", x.sizes());
  Dims sizes(x.sizes().size(), 1);
  sizes[0] = x.size(0);
  sizes[1] = x.size(1);
  return sizes;
}

}  // namespace spoolgrad::detail
