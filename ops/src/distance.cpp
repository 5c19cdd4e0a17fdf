#include <spoolgrad/ops/distance.h>

#include "core/src/dtypes.h"
#include "core/src/layout.h"
#include "ops/src/checks.h"
#include "ops/src/promotion.h"

namespace spoolgrad {
namespace {

/// The floating dtype of a measure between two tensors.
ScalarType measure_dtype(const char* name, const Tensor& x1, const Tensor& x2) {
  detail::common_device(name, {x1, x2});
  detail::Promotion promotion;
  promotion.add(x1.impl());
  promotion.add(x2.impl());
  const ScalarType dtype = promotion.result();
  SPOOLGRAD_CHECK(isFloatingType(dtype), name, ": expected floating tensors but got ", x1.dtype(),
                  " and ", x2.dtype(), "; convert them with to()");
  return dtype;
}

}  // namespace

Tensor cosine_similarity(const Tensor& x1, const Tensor& x2, int64_t dim, double eps) {
  const char* name = "cosine_similarity";
  const ScalarType dtype = measure_dtype(name, x1, x2);
  SPOOLGRAD_CHECK(eps >= 0, name, ": eps is ", eps, " but must be 0 or more");
  const detail::Dims sizes = detail::broadcast_sizes(name, x1.sizes(), x2.sizes());
  dim = detail::wrap_dim(name, dim, x1.dim() > x2.dim() ? x1 : x2);

  const auto direction = [&](const Tensor& x) {
    const Tensor vectors = x.to(detail::compute_dtype(dtype)).expand(sizes);
    return vectors.div(vectors.norm(2, dim, true).clamp_min(eps));
  };
  return direction(x1).mul(direction(x2)).sum(dim).to(dtype);
}

Tensor pairwise_distance(const Tensor& x1, const Tensor& x2, double p, double eps, bool keepdim) {
  const char* name = "pairwise_distance";
  detail::common_device(name, {x1, x2});
  detail::broadcast_sizes(name, x1.sizes(), x2.sizes());
  return x1.sub(x2).add(eps).norm(p, -1, keepdim);
}

Tensor cdist(const Tensor& x1, const Tensor& x2, double p) {
  const ScalarType dtype = measure_dtype("cdist", x1, x2);
  SPOOLGRAD_CHECK(x1.dim() >= 2 && x2.dim() >= 2 && x1.size(-1) == x2.size(-1),
                  "cdist: ", x1.sizes(), " and ", x2.sizes(),
                  " must be matrices with rows of one length");
  SPOOLGRAD_CHECK(p >= 0, "cdist: p is ", p, " but must be 0 or more");
  const Tensor rows = x1.to(detail::compute_dtype(dtype)).unsqueeze(-2), others = x2.unsqueeze(-3);
  detail::broadcast_sizes("cdist", rows.sizes(), others.sizes());
  return rows.sub(others).norm(p, -1).to(dtype);
}

}  // namespace spoolgrad
