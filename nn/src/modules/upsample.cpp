#include <spoolgrad/nn/modules/upsample.h>

namespace spoolgrad::nn {

Tensor UpsampleImpl::forward_body(const Tensor& x) const {
  functional::InterpolateFuncOptions call;
  call.size(options.size()).scale_factor(options.scale_factor());
  call.align_corners(options.align_corners());
  if (options.mode() == kLinear) call.mode(kLinear);
  if (options.mode() == kBilinear) call.mode(kBilinear);
  return functional::interpolate(x, call);
}

void UpsampleImpl::extra_repr(OptionPrinter& out) const {
  if (const auto& factors = options.scale_factor())
    out.add("scale_factor", ArrayRef<double>(*factors));
  if (const auto& size = options.size()) out.add("size", IntArrayRef(*size));
  out.add("mode", options.mode());
}

}  // namespace spoolgrad::nn
