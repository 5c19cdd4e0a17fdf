#pragma once

#include <spoolgrad/core/tensor.h>

#include "autograd/src/engine/write.h"
#include "core/src/dtypes.h"

// Checks of arguments that many operations share.

namespace spoolgrad::detail {

/// Checks that all tensors are defined and on one device, and returns that device.
Device common_device(const char* operation, TensorRefs tensors);

/// Like wrap_dim, but a 0-dim tensor counts as having one dimension, as in PyTorch.
inline int64_t wrap_dim(const char* operation, int64_t dim, const Tensor& tensor) {
  const auto rank = static_cast<int64_t>(tensor.impl(operation).sizes.size());
  return wrap_dim(operation, dim, std::max<int64_t>(rank, 1));
}

/// Checks that `other` and a destination, if there is one, have the dtype of `first`.
void check_same_dtype(const char* operation, const Tensor& first, const Tensor& other,
                      Destination destination = {});

/// Throws unless `dtype` is floating. `remedy` says how to get one that is.
inline void check_floating(const char* operation, ScalarType dtype,
                           const char* remedy = "convert with to(kFloat32)") {
  SPOOLGRAD_REQUIRE(isFloatingType(dtype), operation, dtype, " is not a floating dtype; ", remedy);
}

/// Throws unless `dtype` can hold `value`.
void check_fits(const char* operation, const Scalar& value, ScalarType dtype);

/// `dims` counted from the front. Throws if one appears twice.
Dims distinct_dims(const char* operation, const Tensor& tensor, IntArrayRef dims);

/// No tensor is near this long, and a few such numbers add up without overflow.
inline constexpr int64_t kMaxLength = INT64_MAX / 4;

}  // namespace spoolgrad::detail
