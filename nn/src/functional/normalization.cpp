#include <spoolgrad/nn/functional/normalization.h>

#include "autograd/src/engine/write.h"
#include "core/src/dtypes.h"
#include "ops/src/autocast.h"
#include "ops/src/checks.h"
#include "ops/src/reduce/vector_norm.h"

namespace spoolgrad::nn::functional {

Tensor normalize(const Tensor& input, const NormalizeFuncOptions& options) {
  if (const Autocast cast{options.out() ? detail::CastRule() : kWidenOnGpu}) {
    return normalize(cast(input), options);
  }
  const int64_t dim = detail::wrap_dim("normalize", options.dim(), input);
  SPOOLGRAD_REQUIRE(detail::is_differentiable(input.dtype()), "normalize", input.dtype(),
                    " is not a floating dtype; convert the input with to()");
  // In a half dtype, eps would round to 0.
  const Tensor x = input.to(detail::compute_dtype(input.dtype()));
  Tensor result = detail::unit_vectors(x, options.p(), dim, options.eps()).to(input.dtype());
  if (!options.out()) return result;
  Tensor out = *options.out();
  return detail::deliver("normalize", out, result);
}

}  // namespace spoolgrad::nn::functional
