#include <spoolgrad/ops/distance.h>

#include "core/src/dtypes.h"
#include "core/src/layout.h"
#include "ops/src/checks.h"

namespace spoolgrad {

Tensor cosine_similarity(const Tensor& x1, const Tensor& x2, int64_t dim, double eps) {
  const char* name = "cosine_similarity";
  detail::common_device(name, {x1, x2});
  detail::Promotion promotion;
  promotion.add(x1.impl());
  promotion.add(x2.impl());
  const ScalarType dtype = promotion.result();
  SPOOLGRAD_CHECK(isFloatingType(dtype), name, ": expected floating tensors but got ", x1.dtype(),
                  " and ", x2.dtype(), "; convert them with to()");
  SPOOLGRAD_CHECK(eps >= 0, name, ": eps is ", eps, " but must be 0 or more");
  const detail::Dims sizes = detail::broadcast_sizes(name, x1.sizes(), x2.sizes());
  dim = detail::wrap_dim(name, dim, x1.dim() > x2.dim() ? x1 : x2);

  const auto direction = [&](const Tensor& x) {
    const Tensor vectors = x.to(detail::compute_dtype(dtype)).expand(sizes);
    return vectors.div(vectors.norm(2, dim, true).clamp_min(eps));
  };
  return direction(x1).mul(direction(x2)).sum(dim).to(dtype);
}

}  // namespace spoolgrad
