#include <spoolgrad/nn/functional/resize.h>
#include <spoolgrad/nn/modules/upsample.h>

#include <ostream>
#include <utility>

namespace spoolgrad::nn {

UpsampleImpl::UpsampleImpl(UpsampleOptions chosen) : options(std::move(chosen)) {}

Tensor UpsampleImpl::forward(const Tensor& input) {
  auto arguments = functional::InterpolateFuncOptions()
                       .size(options.size())
                       .scale_factor(options.scale_factor())
                       .align_corners(options.align_corners());
  if (options.mode() == kLinear) arguments.mode(kLinear);
  if (options.mode() == kBilinear) arguments.mode(kBilinear);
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

PixelShuffleImpl::PixelShuffleImpl(const PixelShuffleOptions& chosen) : options(chosen) {}

Tensor PixelShuffleImpl::forward(const Tensor& input) {
  return run_forward(input, [&] { return functional::pixel_shuffle(input, options); });
}

void PixelShuffleImpl::pretty_print(std::ostream& out) const {
  out << str("PixelShuffle(upscale_factor=", options.upscale_factor(), ")");
}

}  // namespace spoolgrad::nn
