#include <spoolgrad/nn/functional/loss.h>
#include <spoolgrad/ops/loss.h>
#include <spoolgrad/ops/pointwise_loss.h>

namespace spoolgrad::nn::functional {
namespace {

/// kBatchMean starts from the sum.
template <class Options>
Reduction::Reduction reduction_of(const Options& options) {
  if (options.reduction() == kMean) return Reduction::Mean;
  return options.reduction() == kNone ? Reduction::None : Reduction::Sum;
}

void check_same_shape(const char* name, const Tensor& input, const Tensor& target) {
  SPOOLGRAD_CHECK(IntArrayRef(input.impl(name).sizes) == target.impl(name).sizes, name,
                  ": the input ", input.sizes(), " and the target ", target.sizes(),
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
  SPOOLGRAD_CHECK(!options.beta(),
                  "smooth_l1_loss: give beta as an option or as an argument, not both");
  return spoolgrad::smooth_l1_loss(input, target, reduction_of(options), beta);
}

Tensor huber_loss(const Tensor& input, const Tensor& target, const HuberLossFuncOptions& options) {
  return spoolgrad::huber_loss(input, target, reduction_of(options), options.delta());
}

Tensor kl_div(const Tensor& input, const Tensor& target, const KLDivFuncOptions& options) {
  const Tensor loss = spoolgrad::kl_div(input, target, reduction_of(options), options.log_target());
  return options.reduction() == kBatchMean && input.dim() > 0 ? loss.div(input.size(0)) : loss;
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
