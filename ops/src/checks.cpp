#include "ops/src/checks.h"

#include <algorithm>

#include "core/src/launch.h"

namespace spoolgrad::detail {

Device common_device(const char* operation, TensorRefs tensors) {
  const Device device = tensors.front().get().impl(operation).device;
  for (const Tensor& tensor : tensors) {
    const Device other = tensor.impl(operation).device;
    if (other != device) fail_mixed_devices(operation, device, other);
  }
  return device;
}

void check_same_dtype(const char* operation, const Tensor& first, const Tensor& other,
                      Destination destination) {
  SPOOLGRAD_REQUIRE(first.dtype() == other.dtype(), operation, "the dtypes ", first.dtype(),
                    " and ", other.dtype(), " differ; convert one with to()");
  if (destination.tensor == nullptr) return;
  const ScalarType wanted = destination.tensor->impl(operation).dtype;
  SPOOLGRAD_REQUIRE(wanted == first.dtype(), operation, "the result is ", first.dtype(),
                    " but out is ", wanted, "; give an out of the same dtype");
}

Dims distinct_dims(const char* operation, const Tensor& tensor, IntArrayRef dims) {
  Dims wrapped;
  for (const int64_t dim : dims) {
    const int64_t next = wrap_dim(operation, dim, tensor);
    SPOOLGRAD_REQUIRE(std::find(wrapped.begin(), wrapped.end(), next) == wrapped.end(), operation,
                      "dimension ", next, " appears twice in ", dims);
    wrapped.push_back(next);
  }
  return wrapped;
}

void check_fits(const char* operation, const Scalar& value, ScalarType dtype) {
  SPOOLGRAD_REQUIRE(value.fits(dtype), operation, "the value ", value, " does not fit in ", dtype);
}

}  // namespace spoolgrad::detail
