#include <spoolgrad/nn/functional/resize.h>
#include <spoolgrad/nn/modules/upsample.h>

#include <ostream>
#include <utility>

namespace spoolgrad::nn {

UpsampleImpl::UpsampleImpl(UpsampleOptions chosen) : options(std::move(chosen)) {}

Tensor UpsampleImpl::forward(const Tensor& input) {
  const auto arguments = functional::InterpolateFuncOptions()
                             .size(options.size())
                             .scale_factor(options.scale_factor())
                             .align_corners(options.align_corners());
  return run_forward(input, [&] { return functional::interpolate(input, arguments); });
}

void UpsampleImpl::reset() {}

void UpsampleImpl::pretty_print(std::ostream& out) const {
  const auto& factors = options.scale_factor();
  const auto& size = options.size();
  out << "Upsample(";
  if (factors) out << str("scale_factor=", ArrayRef<double>(*factors), ", ");
  if (size) out << str("size=", IntArrayRef(*size), ", ");
  out << "mode=" << options.mode() << ")";
}

}  // namespace spoolgrad::nn
