#include <spoolgrad/nn/functional/resize.h>
#include <spoolgrad/ops/pooling.h>
#include <spoolgrad/ops/resize.h>

#include <algorithm>

namespace spoolgrad::nn::functional {
namespace {

detail::Dims scaled_sizes(const Tensor& input, ArrayRef<double> factors) {
  detail::Dims sizes;
  for (const double factor : factors) {
    const double size = static_cast<double>(input.size(std::ssize(sizes) + 2)) * factor;
    SPOOLGRAD_REQUIRE(size >= 1, "interpolate", "scale_factor ", factors,
                      " leaves nothing of input ", input.sizes());
    sizes.push_back(static_cast<int64_t>(std::min(size, 0x1p62)));
  }
  return sizes;
}

/// The filter of a mode other than kArea. Throws if the options do not go together.
detail::Filter checked_filter(const InterpolateFuncOptions& options, IntArrayRef sizes) {
  using detail::Filter;
  using Mode = InterpolateFuncOptions::mode_t;
  const Mode mode = options.mode();
  const bool is_cubic = mode == kBicubic;
  SPOOLGRAD_REQUIRE(!options.antialias() || mode == kBilinear || is_cubic, "interpolate",
                    "antialias is for kBilinear and kBicubic, not ", mode);
  if (mode == kNearest || mode == kNearestExact || mode == kArea) {
    // With kNearestExact, libtorch warns until align_corners is set.
    const std::optional<bool> aligns = options.align_corners();
    SPOOLGRAD_REQUIRE(!aligns || (mode == kNearestExact && !*aligns), "interpolate",
                      "align_corners has no meaning for ", mode);
    return mode == kNearestExact ? Filter::kNearestExact : Filter::kNearest;
  }
  const Mode linear = sizes.size() == 3   ? Mode(kLinear)
                      : sizes.size() == 4 ? Mode(kBilinear)
                                          : Mode(kTrilinear);
  SPOOLGRAD_REQUIRE(mode == linear || (is_cubic && sizes.size() == 4), "interpolate", "input ",
                    sizes, " needs ", linear, ", not ", mode);
  if (options.antialias()) return is_cubic ? Filter::kCubicAA : Filter::kLinearAA;
  return is_cubic ? Filter::kCubic : Filter::kLinear;
}

}  // namespace

Tensor interpolate(const Tensor& input, const InterpolateFuncOptions& options) {
  const auto& size = options.size();
  const auto& factors = options.scale_factor();
  const IntArrayRef sizes = input.impl("interpolate").sizes;
  const int64_t dims = input.dim() - 2;
  SPOOLGRAD_REQUIRE(dims >= 1 && dims <= 3, "interpolate", "input ", sizes,
                    " is none of [N, C, L], [N, C, H, W] and [N, C, D, H, W]");
  const detail::Filter filter = checked_filter(options, sizes);
  SPOOLGRAD_REQUIRE(size.has_value() != factors.has_value(), "interpolate",
                    "give either a size or a scale_factor");
  SPOOLGRAD_REQUIRE((size ? std::ssize(*size) : std::ssize(*factors)) == dims, "interpolate",
                    size ? "size" : "scale_factor",
                    " must have a value for each spatial dimension of input ", sizes);

  const detail::Dims output =
      size ? detail::Dims(IntArrayRef(*size)) : scaled_sizes(input, *factors);
  if (options.mode() == kArea) {
    return dims == 1   ? spoolgrad::adaptive_avg_pool1d(input, output)
           : dims == 2 ? spoolgrad::adaptive_avg_pool2d(input, output)
                       : spoolgrad::adaptive_avg_pool3d(input, output);
  }
  const bool aligns = options.align_corners().value_or(false);
  if (size || options.recompute_scale_factor().value_or(false)) {
    return detail::resize_spatial("interpolate", dims, filter, input, output, aligns, nullopt);
  }
  return detail::resize_spatial("interpolate", dims, filter, input, {}, aligns,
                                ArrayRef<double>(*factors));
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
