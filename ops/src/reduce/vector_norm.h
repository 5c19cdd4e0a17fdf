#pragma once

#include <spoolgrad/core/tensor.h>

#include <cstdint>

// Norms for callers that divide by them. x / norm may be finite even if the norm overflows.

namespace spoolgrad::detail {

/// A norm as length / scale. The scale is a power of two, and 1 unless the norm overflows or is
/// denormal.
struct ScaledNorm {
  Tensor length;
  Tensor scale;
};

/// The p-norm of all elements, in the compute dtype. Records nothing.
ScaledNorm scaled_norm(const Tensor& x, double p);

/// x / max(norm, eps), for the p-norms along `dim`. `x` has a floating or complex compute dtype.
Tensor unit_vectors(const Tensor& x, double p, int64_t dim, double eps);

/// kScaleDown and kSmallestNormal for a compute dtype.
double scale_down_of(ScalarType dtype);
double smallest_normal_of(ScalarType dtype);

}  // namespace spoolgrad::detail
