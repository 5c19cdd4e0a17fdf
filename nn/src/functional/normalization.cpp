#include <spoolgrad/nn/functional/normalization.h>
#include <spoolgrad/ops/distance.h>
#include <spoolgrad/ops/norm.h>

#include "autograd/src/engine/write.h"
#include "core/src/dtypes.h"
#include "ops/src/checks.h"
#include "ops/src/reduce/vector_norm.h"

namespace spoolgrad::nn::functional {

Tensor layer_norm(const Tensor& input, const LayerNormFuncOptions& options) {
  return spoolgrad::layer_norm(input, options.normalized_shape(), options.weight(), options.bias(),
                               options.eps());
}

Tensor rms_norm(const Tensor& input, const RMSNormFuncOptions& options) {
  return spoolgrad::rms_norm(input, options.normalized_shape(), options.weight(), options.eps());
}

Tensor group_norm(const Tensor& input, const GroupNormFuncOptions& options) {
  return spoolgrad::group_norm(input, options.num_groups(), options.weight(), options.bias(),
                               options.eps());
}

Tensor batch_norm(const Tensor& input, const Tensor& running_mean, const Tensor& running_var,
                  const BatchNormFuncOptions& options) {
  return spoolgrad::batch_norm(input, options.weight(), options.bias(), running_mean, running_var,
                               options.training(), options.momentum(), options.eps(), false);
}

Tensor instance_norm(const Tensor& input, const InstanceNormFuncOptions& options) {
  return spoolgrad::instance_norm(input, options.weight(), options.bias(), options.running_mean(),
                                  options.running_var(), options.use_input_stats(),
                                  options.momentum(), options.eps(), false);
}

Tensor normalize(const Tensor& input, const NormalizeFuncOptions& options) {
  const int64_t dim = spoolgrad::detail::wrap_dim("normalize", options.dim(), input);
  SPOOLGRAD_REQUIRE(spoolgrad::detail::is_differentiable(input.dtype()), "normalize", input.dtype(),
                    " is not a floating dtype; convert the input with to()");
  // In a half dtype, eps would round to 0.
  const Tensor x = input.to(spoolgrad::detail::compute_dtype(input.dtype()));
  Tensor result =
      spoolgrad::detail::unit_vectors(x, options.p(), dim, options.eps()).to(input.dtype());
  if (!options.out()) return result;
  Tensor out = *options.out();
  return spoolgrad::detail::deliver("normalize", out, result);
}

Tensor cosine_similarity(const Tensor& x1, const Tensor& x2,
                         const CosineSimilarityFuncOptions& options) {
  return spoolgrad::cosine_similarity(x1, x2, options.dim(), options.eps());
}

}  // namespace spoolgrad::nn::functional
