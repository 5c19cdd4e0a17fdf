#include <spoolgrad/nn/functional/resize.h>
#include <spoolgrad/ops/pooling.h>
#include <spoolgrad/ops/resize.h>

#include <algorithm>

namespace spoolgrad::nn::functional {
namespace {

std::vector<int64_t> scaled_sizes(const Tensor& input, ArrayRef<double> factors) {
  std::vector<int64_t> sizes;
  for (const double factor : factors) {
    const double size = static_cast<double>(input.size(std::ssize(sizes) + 2)) * factor;
    SPOOLGRAD_REQUIRE(size >= 1, "interpolate", "scale_factor ", factors,
                      " leaves nothing of input ", input.sizes());
    sizes.push_back(static_cast<int64_t>(std::min(size, 0x1p62)));
  }
  return sizes;
}

}  // namespace

Tensor interpolate(const Tensor& input, const InterpolateFuncOptions& options) {
  const auto& size = options.size();
  const auto& factors = options.scale_factor();
  const IntArrayRef sizes = input.impl("interpolate").sizes;
  const int64_t dims = input.dim() - 2;
  SPOOLGRAD_REQUIRE(dims == 1 || dims == 2, "interpolate", "input ", sizes,
                    " is neither [N, C, L] nor [N, C, H, W]");
  const bool is_linear = options.mode() == kLinear || options.mode() == kBilinear;
  SPOOLGRAD_REQUIRE(!options.antialias(), "interpolate",
                    "there is no antialias; to shrink, use kArea");
  SPOOLGRAD_REQUIRE(is_linear || !options.align_corners().has_value(), "interpolate",
                    "align_corners has no meaning for ", options.mode());
  SPOOLGRAD_REQUIRE(!is_linear || (options.mode() == kLinear) == (dims == 1), "interpolate",
                    "input ", sizes, " needs ", dims == 1 ? "kLinear" : "kBilinear", ", not ",
                    options.mode());
  SPOOLGRAD_REQUIRE(size.has_value() != factors.has_value(), "interpolate",
                    "give either a size or a scale_factor");
  SPOOLGRAD_REQUIRE((size ? std::ssize(*size) : std::ssize(*factors)) == dims, "interpolate",
                    size ? "size" : "scale_factor",
                    " must have a value for each spatial dimension of input ", sizes);

  const bool recomputes = options.recompute_scale_factor().value_or(false);
  if (factors && !recomputes && options.mode() == kNearest) {
    const std::optional<ArrayRef<double>> scales(*factors);
    return dims == 1 ? upsample_nearest1d(input, nullopt, scales)
                     : upsample_nearest2d(input, nullopt, scales);
  }
  const std::vector<int64_t> output = size ? *size : scaled_sizes(input, *factors);
  if (options.mode() == kArea) {
    return dims == 1 ? adaptive_avg_pool1d(input, output) : adaptive_avg_pool2d(input, output);
  }
  if (!is_linear) {
    return dims == 1 ? upsample_nearest1d(input, output) : upsample_nearest2d(input, output);
  }
  const bool aligns = options.align_corners().value_or(false);
  const auto scale = [&](size_t d) {
    return factors && !recomputes ? std::optional((*factors)[d]) : nullopt;
  };
  return dims == 1 ? upsample_linear1d(input, output, aligns, scale(0))
                   : upsample_bilinear2d(input, output, aligns, scale(0), scale(1));
}

Tensor pixel_shuffle(const Tensor& input, const PixelShuffleFuncOptions& options) {
  return spoolgrad::pixel_shuffle(input, options.upscale_factor());
}

Tensor pad(const Tensor& input, const PadFuncOptions& options) {
  const PadFuncOptions::mode_t mode = options.mode();
  const char* name = mode == kConstant    ? "constant"
                     : mode == kReflect   ? "reflect"
                     : mode == kReplicate ? "replicate"
                                          : "circular";
  return spoolgrad::pad(input, options.pad(), name, options.value());
}

}  // namespace spoolgrad::nn::functional
