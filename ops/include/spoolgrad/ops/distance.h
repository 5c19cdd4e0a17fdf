#pragma once

#include <spoolgrad/core/tensor.h>

#include <cstdint>

namespace spoolgrad {

/// The cosine of the angle between vectors along `dim`. A length below `eps` counts as `eps`.
Tensor cosine_similarity(const Tensor& x1, const Tensor& x2, int64_t dim = 1, double eps = 1e-8);

/// The p-norm of `x1 - x2 + eps` along the last dimension.
Tensor pairwise_distance(const Tensor& x1, const Tensor& x2, double p = 2, double eps = 1e-6,
                         bool keepdim = false);

/// The distance of each row of [..., P, M] from each row of [..., R, M], as [..., P, R]. It works
/// in parts, or through a product, rather than making all P * R * M differences at once.
Tensor cdist(const Tensor& x1, const Tensor& x2, double p = 2);

}  // namespace spoolgrad
