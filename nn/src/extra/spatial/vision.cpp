#include <spoolgrad/nn/extra/vision.h>
#include <spoolgrad/ops/extra/vision.h>
#include <spoolgrad/ops/join.h>
#include <spoolgrad/ops/pooling.h>

#include <algorithm>

#include "ops/src/autocast.h"
#include "ops/src/layers/spatial.h"

namespace spoolgrad::nn {
namespace functional {

Tensor grid_sample(const Tensor& input, const Tensor& grid, const GridSampleFuncOptions& options) {
  const int mode = options.mode() == kBilinear ? 0 : options.mode() == kNearest ? 1 : 2;
  const int padding = options.padding_mode() == kZeros    ? 0
                      : options.padding_mode() == kBorder ? 1
                                                          : 2;
  return detail::sample_grid("grid_sample", input, grid, mode, padding,
                             options.align_corners().value_or(false));
}

Tensor affine_grid(const Tensor& theta, IntArrayRef size, bool align_corners) {
  return detail::affine_points("affine_grid", theta, size, align_corners);
}

Tensor unfold(const Tensor& input, const UnfoldFuncOptions& options) {
  return detail::to_patches("unfold", input, options.kernel_size(), options.dilation(),
                            options.padding(), options.stride());
}

Tensor fold(const Tensor& input, const FoldFuncOptions& options) {
  return detail::from_patches("fold", input, options.output_size(), options.kernel_size(),
                              options.dilation(), options.padding(), options.stride());
}

Tensor pixel_unshuffle(const Tensor& input, const PixelUnshuffleFuncOptions& options) {
  return spoolgrad::pixel_unshuffle(input, options.downscale_factor());
}

Tensor local_response_norm(const Tensor& input, const LocalResponseNormFuncOptions& options) {
  const char* name = "local_response_norm";
  const int64_t size = options.size();
  SPOOLGRAD_REQUIRE(input.impl(name).sizes.size() >= 3, name, "input ", input.sizes(),
                    " must be [N, C, ...], with at least 3 dimensions");
  SPOOLGRAD_REQUIRE(size >= 1 && size <= kernels::Slide::kLargest, name, "the size is ", size,
                    " but must be between 1 and ", kernels::Slide::kLargest);
  detail::check_floating(name, input.dtype());
  // In PyTorch the power, and on the CPU a pooling of volumes, make the result float32.
  if (const Autocast cast{input.dim() > 3 ? kWiden : kWidenOnGpu}) {
    return local_response_norm(cast(input), options);
  }
  if (input.numel() == 0) return input.clone();

  // Each sample is an image with a row for each channel. No window needs more zeros than that.
  const Tensor x = detail::widened(input);
  const int64_t before = std::min(size / 2, x.size(1)), after = std::min((size - 1) / 2, x.size(1));
  const Tensor squares = constant_pad_nd(x.square().flatten(2), {0, 0, before, after});
  const Tensor means =
      spoolgrad::avg_pool2d(squares, {before + 1 + after, 1}, 1, 0, false, true, size)
          .view(x.sizes());
  return x.div(means.mul(options.alpha()).add(options.k()).pow(options.beta())).to(input.dtype());
}

}  // namespace functional

UnfoldImpl::UnfoldImpl(ExpandingArray<2> kernel_size) : UnfoldImpl(UnfoldOptions(kernel_size)) {}
Tensor UnfoldImpl::forward_body(const Tensor& x) const { return functional::unfold(x, options); }
void UnfoldImpl::extra_repr(OptionPrinter& out) const {
  out.add("kernel_size", options.kernel_size()).add("dilation", options.dilation());
  out.add("padding", options.padding()).add("stride", options.stride());
}

FoldImpl::FoldImpl(ExpandingArray<2> output_size, ExpandingArray<2> kernel_size)
    : FoldImpl(FoldOptions(output_size, kernel_size)) {}
Tensor FoldImpl::forward_body(const Tensor& x) const { return functional::fold(x, options); }
void FoldImpl::extra_repr(OptionPrinter& out) const {
  out.add("output_size", options.output_size());
  out.add("kernel_size", options.kernel_size()).add("dilation", options.dilation());
  out.add("padding", options.padding()).add("stride", options.stride());
}

Tensor PixelUnshuffleImpl::forward_body(const Tensor& x) const {
  return functional::pixel_unshuffle(x, options);
}
void PixelUnshuffleImpl::extra_repr(OptionPrinter& out) const {
  out.add("downscale_factor", options.downscale_factor());
}

LocalResponseNormImpl::LocalResponseNormImpl(int64_t size)
    : LocalResponseNormImpl(LocalResponseNormOptions(size)) {}
Tensor LocalResponseNormImpl::forward_body(const Tensor& x) const {
  return functional::local_response_norm(x, options);
}
void LocalResponseNormImpl::extra_repr(OptionPrinter& out) const {
  out.add("size", options.size()).add("alpha", options.alpha());
  out.add("beta", options.beta()).add("k", options.k());
}

}  // namespace spoolgrad::nn
