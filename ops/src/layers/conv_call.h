#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "ops/src/kernels/convolution.h"
#include "ops/src/layers/spatial.h"

namespace spoolgrad::detail {

/// A convolution that the user has called, while its arguments are checked.
struct ConvCall {
  ConvCall(const char* operation, int64_t dims, kernels::Convolution::Part computed,
           const Tensor& given_input, const Tensor& given_weight,
           const std::optional<Tensor>& given_bias, int64_t groups);

  /// One of these lays out the windows, and finds the sizes of the result.
  ConvCall& forward(IntArrayRef stride, IntArrayRef padding, IntArrayRef dilation);
  ConvCall& forward_padded_by_name(IntArrayRef stride, std::string_view padding,
                                   IntArrayRef dilation);
  ConvCall& transposed(IntArrayRef stride, IntArrayRef padding, IntArrayRef output_padding,
                       IntArrayRef dilation);

  /// Runs the kernel, which knows `shape` and no depth.
  Tensor convolve() const;

  Spatial in;
  Tensor input, weight, bias;
  kernels::Convolution shape{};
  kernels::Slide depth;
  int64_t channels = 0;  // of the result
  Dims sizes;            // of the result

 private:
  kernels::Slide& slide(int axis) {
    return axis == kDepthAxis ? depth : axis == 0 ? shape.rows : shape.columns;
  }
  void set_slides(IntArrayRef stride, IntArrayRef padding, IntArrayRef dilation);
};

}  // namespace spoolgrad::detail
