#pragma once

#include <spoolgrad/core/tensor.h>

#include "autograd/src/tape.h"

// Checks of arguments, and the rules for a result's dtype, that many operations share.

namespace spoolgrad::detail {

/// Checks that all tensors are defined and on one device, and returns that device.
Device common_device(const char* operation, TensorRefs tensors);

/// Like wrap_dim, but a 0-dim tensor counts as having one dimension, as in PyTorch.
inline int64_t wrap_dim(const char* operation, int64_t dim, const Tensor& tensor) {
  const auto rank = static_cast<int64_t>(tensor.impl(operation).sizes.size());
  return wrap_dim(operation, dim, std::max<int64_t>(rank, 1));
}

/// Throws unless `dtype` can hold `value`.
void check_fits(const char* operation, const Scalar& value, ScalarType dtype);

/// Works out the dtype of a result by PyTorch's rules: tensors with dimensions decide, unless a
/// 0-dim tensor or, after those, a scalar is of a higher kind (bool, integer, floating, complex).
class Promotion {
 public:
  void add(const TensorImpl& tensor);
  void add(const Scalar& scalar);
  ScalarType result() const;

 private:
  std::optional<ScalarType> tensors_, zero_dim_, scalars_;
};

/// The dtype that a scalar gets when it stands alone: bool, int64, float32 or complex64.
ScalarType default_dtype_of(const Scalar& scalar);

}  // namespace spoolgrad::detail
