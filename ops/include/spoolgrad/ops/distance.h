#pragma once

#include <spoolgrad/core/tensor.h>

#include <cstdint>

namespace spoolgrad {

/// The cosine of the angle between vectors along `dim`. A length below `eps` counts as `eps`.
Tensor cosine_similarity(const Tensor& x1, const Tensor& x2, int64_t dim = 1, double eps = 1e-8);

}  // namespace spoolgrad
