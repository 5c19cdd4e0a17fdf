#include <spoolgrad/nn/extra/activation.h>
#include <spoolgrad/ops/creation.h>
#include <spoolgrad/ops/extra/activation.h>
#include <spoolgrad/ops/random.h>

#include <limits>

#include "ops/src/autocast.h"
#include "ops/src/checks.h"
#include "ops/src/elementwise/in_floating.h"

namespace spoolgrad::nn {
namespace functional {

Tensor celu(Tensor input, const CELUFuncOptions& options) {
  if (options.inplace()) return celu_(input, options.alpha());
  return spoolgrad::celu(input, options.alpha());
}

Tensor glu(const Tensor& input, const GLUFuncOptions& options) {
  return spoolgrad::glu(input, options.dim());
}

Tensor hardshrink(const Tensor& input, const HardshrinkFuncOptions& options) {
  return spoolgrad::hardshrink(input, options.lambda());
}

Tensor hardtanh(Tensor input, const HardtanhFuncOptions& options) {
  if (options.inplace()) return hardtanh_(input, options.min_val(), options.max_val());
  return spoolgrad::hardtanh(input, options.min_val(), options.max_val());
}

Tensor rrelu(Tensor input, const RReLUFuncOptions& options) {
  if (options.inplace()) return rrelu_(input, options.lower(), options.upper(), options.training());
  return spoolgrad::rrelu(input, options.lower(), options.upper(), options.training());
}

Tensor softmin(const Tensor& input, const SoftminFuncOptions& options) {
  const ScalarType dtype = options.dtype().value_or(input.impl("softmin").dtype);
  detail::check_floating("softmin", dtype, "pass a dtype such as kFloat32");
  const int64_t dim = detail::wrap_dim("softmin", options.dim(), input);
  return input.to(dtype).neg().softmax(dim, options.dtype());
}

Tensor softshrink(const Tensor& input, const SoftshrinkFuncOptions& options) {
  return spoolgrad::softshrink(input, options.lambda());
}

Tensor softsign(const Tensor& input) {
  return detail::in_floating("softsign", input, [](const Tensor& x) {
    // The result has rounded to 1 well before this bound, and inf / inf would be NaN.
    const Tensor bounded = x.clamp(-1e18, 1e18);
    return bounded.div(bounded.abs().add(1));
  });
}

Tensor tanhshrink(const Tensor& input) {
  return detail::in_floating("tanhshrink", input, [](const Tensor& x) { return x.sub(x.tanh()); });
}

Tensor threshold(Tensor input, const ThresholdFuncOptions& options) {
  if (options.inplace()) return threshold_(input, options.threshold(), options.value());
  return spoolgrad::threshold(input, options.threshold(), options.value());
}

Tensor gumbel_softmax(const Tensor& logits, const GumbelSoftmaxFuncOptions& options) {
  const char* name = "gumbel_softmax";
  const int64_t dim = detail::wrap_dim(name, options.dim(), logits);
  detail::check_floating(name, logits.dtype());
  SPOOLGRAD_REQUIRE(options.tau() > 0, name, "tau is ", options.tau(), " but must be positive");
  // The noise is -log of an exponential draw. float64 gives it a long tail, and PyTorch's values.
  const Tensor exponential = empty_like(logits, kFloat64).exponential_();
  const Tensor noise = exponential.clamp_min_(std::numeric_limits<double>::min()).log_().neg_();

  const ScalarType wide = detail::compute_dtype(logits.dtype());
  const ScalarType dtype = autocast_result(kWidenOnGpu, {logits}).value_or(logits.dtype());
  const Tensor soft = logits.to(wide).add(noise.to(wide)).div(options.tau()).softmax(dim);
  if (!options.hard() || soft.numel() == 0) return soft.to(dtype);
  const Tensor hard = zeros_like(soft).scatter_(dim, soft.argmax(dim, true), 1);
  return hard.add(soft.sub(soft.detach())).to(dtype);
}

}  // namespace functional

Tensor CELUImpl::forward_body(const Tensor& x) const { return functional::celu(x, options); }
void CELUImpl::extra_repr(OptionPrinter& out) const {
  out.add("alpha", options.alpha()).add_if_true("inplace", options.inplace());
}

Tensor GLUImpl::forward_body(const Tensor& x) const { return functional::glu(x, options); }
void GLUImpl::extra_repr(OptionPrinter& out) const { out.add("dim", options.dim()); }

Tensor HardshrinkImpl::forward_body(const Tensor& x) const {
  return functional::hardshrink(x, options);
}
void HardshrinkImpl::extra_repr(OptionPrinter& out) const { out.add_unnamed(options.lambda()); }

Tensor HardtanhImpl::forward_body(const Tensor& x) const {
  return functional::hardtanh(x, options);
}
void HardtanhImpl::extra_repr(OptionPrinter& out) const {
  out.add("min_val", options.min_val()).add("max_val", options.max_val());
  out.add_if_true("inplace", options.inplace());
}

Tensor RReLUImpl::forward_body(const Tensor& x) const {
  functional::RReLUFuncOptions call;
  call.lower(options.lower()).upper(options.upper()).inplace(options.inplace());
  return functional::rrelu(x, call.training(is_training()));
}
void RReLUImpl::extra_repr(OptionPrinter& out) const {
  out.add("lower", options.lower()).add("upper", options.upper());
  out.add_if_true("inplace", options.inplace());
}

Tensor Softmax2dImpl::forward_body(const Tensor& x) {
  const size_t rank = x.impl("Softmax2d").sizes.size();
  SPOOLGRAD_REQUIRE(rank == 3 || rank == 4, "Softmax2d", "the input is ", x.sizes(),
                    " but must be [channels, height, width], alone or in a batch");
  return x.softmax(-3);
}

Tensor SoftminImpl::forward_body(const Tensor& x) const {
  return functional::softmin(x, options.dim());
}
void SoftminImpl::extra_repr(OptionPrinter& out) const { out.add("dim", options.dim()); }

Tensor SoftshrinkImpl::forward_body(const Tensor& x) const {
  return functional::softshrink(x, options);
}
void SoftshrinkImpl::extra_repr(OptionPrinter& out) const { out.add_unnamed(options.lambda()); }

ThresholdImpl::ThresholdImpl(double threshold, double value)
    : ThresholdImpl(ThresholdOptions(threshold, value)) {}
Tensor ThresholdImpl::forward_body(const Tensor& x) const {
  return functional::threshold(x, options);
}
void ThresholdImpl::extra_repr(OptionPrinter& out) const {
  out.add("threshold", options.threshold()).add("value", options.value());
  out.add_if_true("inplace", options.inplace());
}

}  // namespace spoolgrad::nn
