#include <spoolgrad/ops/extra/volumes.h>
#include <spoolgrad/ops/join.h>

#include <algorithm>
#include <array>
#include <map>
#include <vector>

#include "ops/src/autocast.h"
#include "ops/src/layers/conv_call.h"

// A 3-d convolution is a sum of 2-d ones, one for each tap along the depth. With the depth in front
// of the batch, the planes that a tap meets are one large batch of images.

namespace spoolgrad {
namespace detail {
namespace {

using kernels::Convolution;
using kernels::Slide;

/// The input as [D, N, C, H, W].
Tensor depth_first(const ConvCall& call) {
  return (call.input.dim() == 4 ? call.input.unsqueeze(0) : call.input).movedim(2, 0);
}

/// The result, from [D, N, C, H, W].
Tensor laid_out_as_input(const ConvCall& call, const Tensor& planes, ScalarType dtype) {
  Tensor result = planes.to(dtype).movedim(0, 2).contiguous().view(call.sizes);
  const auto each = [&](int64_t Slide::*member) {
    return std::array{call.depth.*member, call.shape.rows.*member, call.shape.columns.*member};
  };
  report_function(call.shape.computed == Convolution::kImage ? "conv_transpose" : "conv",
                  {call.input, call.weight, call.bias}, result, "stride, padding, dilation, groups",
                  each(&Slide::stride), each(&Slide::padding), each(&Slide::dilation),
                  call.shape.groups);
  return result;
}

/// The CPU computes 16-bit floats in float32. Widening once spares a rounding for each tap.
void widen_on_cpu(ConvCall& call) {
  if (!call.input.is_cpu()) return;
  for (Tensor* each : {&call.input, &call.weight, &call.bias}) *each = widened(*each);
}

/// The 2-d part of `call`, on planes [D, N, C, H, W].
Tensor convolve_planes(ConvCall call, const Tensor& planes, const Tensor& weight,
                       const Tensor& bias) {
  call.input = planes;
  call.weight = weight;
  call.bias = bias;
  call.shape.batch *= planes.size(0);
  call.shape.inputs = weight.size(1);
  const IntArrayRef area = IntArrayRef(call.sizes).slice(call.sizes.size() - 2);
  call.sizes = Dims{planes.size(0), planes.size(1), call.channels, area[0], area[1]};
  return call.convolve();
}

Tensor convolve_volume(ConvCall call) {
  const ScalarType dtype = call.input.dtype();
  widen_on_cpu(call);
  const Slide& s = call.depth;
  const int64_t after = std::max<int64_t>(s.source(s.output - 1, s.taps - 1) + 1 - s.input, 0);
  Tensor planes = depth_first(call);
  if (s.padding + after > 0) {
    planes = constant_pad_nd(planes, {0, 0, 0, 0, 0, 0, 0, 0, s.padding, after});
  }
  const auto every_stride_from = [&](int64_t first) {
    return planes.slice(0, first, nullopt, s.stride);
  };

  // A single convolution that takes the taps for channels is quicker, but copies the input for
  // each.
  const double copied = static_cast<double>(call.input.numel()) / s.input * s.output * s.taps;
  const double results = checked_numel(call.in.operation, call.sizes);
  if (copied <= 2 * (static_cast<double>(call.input.numel()) + results)) {
    std::vector<Tensor> taps;
    taps.reserve(s.taps);
    for (int64_t tap = 0; tap < s.taps; ++tap) {
      taps.push_back(every_stride_from(tap * s.dilation).narrow(0, 0, s.output));
    }
    const Tensor images = stack(taps, 3).flatten(2, 3);
    return laid_out_as_input(
        call, convolve_planes(call, images, call.weight.flatten(1, 2), call.bias), dtype);
  }

  // Taps that are a multiple of the stride apart share one copy of their planes.
  std::map<int64_t, Tensor> phases;
  Tensor sum;
  for (int64_t tap = 0; tap < s.taps; ++tap) {
    const int64_t first = tap * s.dilation;
    Tensor& phase = phases[first % s.stride];
    if (!phase.defined()) phase = every_stride_from(first % s.stride).contiguous();
    const Tensor term =
        convolve_planes(call, phase.narrow(0, first / s.stride, s.output),
                        call.weight.select(2, tap), tap == 0 ? call.bias : Tensor());
    sum = tap == 0 ? widened(term) : sum.add(term);
  }
  return laid_out_as_input(call, sum, dtype);
}

/// Here the slide's input is the result, and its output is the user's input.
Tensor convolve_volume_transposed(ConvCall call) {
  const ScalarType dtype = call.input.dtype();
  widen_on_cpu(call);
  const Slide& s = call.depth;
  const Tensor planes = depth_first(call).contiguous();
  const Dims sizes{s.input, call.in.batch, call.channels, call.shape.rows.input,
                   call.shape.columns.input};
  Tensor sum = planes.new_zeros(sizes, planes.options().dtype(compute_dtype(dtype)));
  if (call.bias.defined()) sum.add_(call.bias.view({call.channels, 1, 1}));
  for (int64_t tap = 0; tap < s.taps; ++tap) {
    // The planes whose results the padding does not cut off.
    const auto [first, end] = kernels::steps_inside(s.source(0, tap), s.stride, s.output, s.input);
    const int64_t count = end - first;
    const Tensor term =
        convolve_planes(call, planes.narrow(0, first, count), call.weight.select(2, tap), Tensor());
    sum.slice(0, s.source(first, tap), nullopt, s.stride).narrow(0, 0, count).add_(term);
  }
  return laid_out_as_input(call, sum, dtype);
}

}  // namespace

Tensor conv3d_padded_by_name(const Tensor& input, const Tensor& weight,
                             const std::optional<Tensor>& bias, IntArrayRef stride,
                             std::string_view padding, IntArrayRef dilation, int64_t groups) {
  const Autocast cast{kLower};
  ConvCall call("conv3d", 3, Convolution::kFeatures, cast(input), cast(weight), cast(bias), groups);
  return convolve_volume(call.forward_padded_by_name(stride, padding, dilation));
}

}  // namespace detail

Tensor conv3d(const Tensor& input, const Tensor& weight, const std::optional<Tensor>& bias,
              IntArrayRef stride, IntArrayRef padding, IntArrayRef dilation, int64_t groups) {
  const Autocast cast{kLower};
  detail::ConvCall call("conv3d", 3, kernels::Convolution::kFeatures, cast(input), cast(weight),
                        cast(bias), groups);
  return detail::convolve_volume(call.forward(stride, padding, dilation));
}

Tensor conv_transpose3d(const Tensor& input, const Tensor& weight,
                        const std::optional<Tensor>& bias, IntArrayRef stride, IntArrayRef padding,
                        IntArrayRef output_padding, int64_t groups, IntArrayRef dilation) {
  const Autocast cast{kLower};
  detail::ConvCall call("conv_transpose3d", 3, kernels::Convolution::kImage, cast(input),
                        cast(weight), cast(bias), groups);
  return detail::convolve_volume_transposed(
      call.transposed(stride, padding, output_padding, dilation));
}

Tensor convolution(const Tensor& input, const Tensor& weight, const std::optional<Tensor>& bias,
                   IntArrayRef stride, IntArrayRef padding, IntArrayRef dilation, bool transposed,
                   IntArrayRef output_padding, int64_t groups) {
  const int64_t dims = std::ssize(weight.impl("convolution").sizes) - 2;
  SPOOLGRAD_REQUIRE(dims >= 1 && dims <= 3, "convolution", "the weight ", weight.sizes(),
                    " must have 3, 4 or 5 dimensions");
  SPOOLGRAD_REQUIRE(
      transposed || std::ranges::count(output_padding, 0) == std::ssize(output_padding),
      "convolution", "output_padding ", output_padding,
      " must be 0 unless the convolution is transposed");
  const Autocast cast{kLower};
  detail::ConvCall call("convolution", dims,
                        transposed ? kernels::Convolution::kImage : kernels::Convolution::kFeatures,
                        cast(input), cast(weight), cast(bias), groups);
  if (transposed) {
    call.transposed(stride, padding, output_padding, dilation);
    return dims == 3 ? detail::convolve_volume_transposed(call) : call.convolve();
  }
  call.forward(stride, padding, dilation);
  return dims == 3 ? detail::convolve_volume(call) : call.convolve();
}

}  // namespace spoolgrad
