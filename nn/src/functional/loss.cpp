#include <spoolgrad/nn/functional/loss.h>
#include <spoolgrad/ops/loss.h>
#include <spoolgrad/ops/pointwise_loss.h>

#include "nn/src/functional/reduction_of.h"
#include "ops/src/autocast.h"
#include "ops/src/checks.h"
#include "ops/src/reduce/reduction.h"

namespace spoolgrad::nn::functional {
namespace {

void check_same_shape(const char* name, const Tensor& input, const Tensor& target) {
  SPOOLGRAD_REQUIRE(IntArrayRef(input.impl(name).sizes) == target.impl(name).sizes, name,
                    "the input ", input.sizes(), " and the target ", target.sizes(),
                    " must have the same shape; use squeeze() or view_as()");
}

}  // namespace

Tensor mse_loss(const Tensor& input, const Tensor& target, const MSELossFuncOptions& options) {
  return spoolgrad::mse_loss(input, target, reduction_of(options));
}

Tensor l1_loss(const Tensor& input, const Tensor& target, const L1LossFuncOptions& options) {
  return spoolgrad::l1_loss(input, target, reduction_of(options));
}

Tensor smooth_l1_loss(const Tensor& input, const Tensor& target,
                      const SmoothL1LossFuncOptions& options) {
  return spoolgrad::smooth_l1_loss(input, target, reduction_of(options),
                                   options.beta().value_or(1));
}

Tensor smooth_l1_loss(const Tensor& input, const Tensor& target,
                      const SmoothL1LossFuncOptions& options, double beta) {
  SPOOLGRAD_REQUIRE(!options.beta(), "smooth_l1_loss",
                    "give beta as an option or as an argument, not both");
  return spoolgrad::smooth_l1_loss(input, target, reduction_of(options), beta);
}

Tensor huber_loss(const Tensor& input, const Tensor& target, const HuberLossFuncOptions& options) {
  return spoolgrad::huber_loss(input, target, reduction_of(options), options.delta());
}

Tensor kl_div(const Tensor& input, const Tensor& target, const KLDivFuncOptions& options) {
  if (options.reduction() != kBatchMean || input.impl("kl_div").sizes.empty()) {
    return spoolgrad::kl_div(input, target, reduction_of(options), options.log_target());
  }
  // The sum may overflow where the mean does not, and 16-bit terms are not rounded on the way.
  const bool widens =
      detail::is_16_bit_float(input.dtype()) && target.defined() && target.dtype() == input.dtype();
  const Tensor losses = spoolgrad::kl_div(widens ? input.to(kFloat32) : input, target,
                                          Reduction::None, options.log_target());
  return detail::divided_sum("mean", losses, {"kl_div", losses, {}, false}, losses.dtype(),
                             input.size(0))
      .to(widens ? autocast_result(kWiden, {input}).value_or(input.dtype()) : losses.dtype());
}

Tensor nll_loss(const Tensor& input, const Tensor& target, const NLLLossFuncOptions& options) {
  return nll_loss_nd(input, target, options.weight(), reduction_of(options),
                     options.ignore_index());
}

Tensor cross_entropy(const Tensor& input, const Tensor& target,
                     const CrossEntropyFuncOptions& options) {
  return cross_entropy_loss(input, target, options.weight(), reduction_of(options),
                            options.ignore_index(), options.label_smoothing());
}

Tensor binary_cross_entropy(const Tensor& input, const Tensor& target,
                            const BinaryCrossEntropyFuncOptions& options) {
  check_same_shape("binary_cross_entropy", input, target);
  return spoolgrad::binary_cross_entropy(input, target, options.weight(), reduction_of(options));
}

Tensor binary_cross_entropy_with_logits(const Tensor& input, const Tensor& target,
                                        const BinaryCrossEntropyWithLogitsFuncOptions& options) {
  check_same_shape("binary_cross_entropy_with_logits", input, target);
  return spoolgrad::binary_cross_entropy_with_logits(input, target, options.weight(),
                                                     options.pos_weight(), reduction_of(options));
}

}  // namespace spoolgrad::nn::functional
