#include <spoolgrad/ops/creation.h>
#include <spoolgrad/ops/extra/vision.h>
#include <spoolgrad/ops/join.h>
#include <spoolgrad/ops/operators.h>

#include <array>

#include "ops/src/layers/spatial.h"

// Operations that only move the elements of an image: into patches, among channels, or to a border.

namespace spoolgrad {
namespace detail {
namespace {

using kernels::Slide;
using kernels::Sources;

/// The windows along the rows and the columns of an image of these sizes.
std::array<Slide, 2> patch_slides(const char* operation, IntArrayRef image, IntArrayRef kernel_size,
                                  IntArrayRef dilation, IntArrayRef padding, IntArrayRef stride) {
  std::array<Slide, 2> slides;
  for (const int axis : {0, 1}) {
    const auto checked = [&](const char* name, IntArrayRef values, int64_t least) {
      SPOOLGRAD_REQUIRE(
          values.size() == 2 && values[axis] >= least && values[axis] <= Slide::kLargest, operation,
          name, " ", values, " must be two values between ", least, " and ", Slide::kLargest);
      return values[axis];
    };
    Slide& s = slides[axis];
    s = {.input = checked("the image's size", image, 1),
         .taps = checked("kernel_size", kernel_size, 1),
         .stride = checked("stride", stride, 1),
         .padding = checked("padding", padding, 0),
         .dilation = checked("dilation", dilation, 1)};
    const int64_t slack = s.input + 2 * s.padding - s.reach();
    SPOOLGRAD_REQUIRE(slack >= 0, operation, "an image of ", image, " with the padding ", padding,
                      " is too small for a window that spans ", s.reach(), " elements");
    s.output = slack / s.stride + 1;
  }
  return slides;
}

/// Where in the padded axis each tap of each window lies, as a flattened [taps, windows].
Tensor tap_positions(const Slide& s, Device device) {
  const TensorOptions integers = TensorOptions(kInt64).device(device);
  return (arange(s.taps, integers).unsqueeze(1) * s.dilation +
          arange(s.output, integers) * s.stride)
      .flatten();
}

Tensor pad_spatial(const char* operation, int64_t dims, Sources::Kind kind, const Tensor& self,
                   IntArrayRef padding) {
  const Spatial in(operation, self, dims);
  SPOOLGRAD_REQUIRE(std::ssize(padding) == 2 * dims, operation, "the padding ", padding,
                    " must have ", 2 * dims, " widths");
  return pad_with_copies(in.operation, kind, self, padding);
}

}  // namespace

Tensor to_patches(const char* operation, const Tensor& self, IntArrayRef kernel_size,
                  IntArrayRef dilation, IntArrayRef padding, IntArrayRef stride) {
  const Spatial in(operation, self, 2);
  const auto [rows, columns] =
      patch_slides(operation, {in.extent[0], in.extent[1]}, kernel_size, dilation, padding, stride);
  check_room(operation,
             {in.batch, in.channels, rows.taps, columns.taps, rows.output, columns.output}, self);
  // Widened, so that the gradients of overlapping windows add up in float32.
  const Tensor padded = constant_pad_nd(
      widened(self), {columns.padding, columns.padding, rows.padding, rows.padding});
  const Tensor taps = padded.index_select(-2, tap_positions(rows, self.device()))
                          .index_select(-1, tap_positions(columns, self.device()))
                          .to(self.dtype());
  // [C, kH, rows, kW, columns] becomes [C, kH, kW, rows, columns].
  return taps.unflatten(-2, {rows.taps, rows.output})
      .unflatten(-1, {columns.taps, columns.output})
      .transpose(-3, -2)
      .contiguous()
      .flatten(-2)
      .flatten(-4, -2);
}

Tensor from_patches(const char* operation, const Tensor& self, IntArrayRef output_size,
                    IntArrayRef kernel_size, IntArrayRef dilation, IntArrayRef padding,
                    IntArrayRef stride) {
  const size_t rank = self.impl(operation).sizes.size();
  const auto [rows, columns] =
      patch_slides(operation, output_size, kernel_size, dilation, padding, stride);
  const int64_t taps = rows.taps * columns.taps;
  const int64_t windows = checked_numel(operation, {rows.output, columns.output});
  SPOOLGRAD_REQUIRE(
      (rank == 2 || rank == 3) && self.size(-2) % taps == 0 && self.size(-1) == windows, operation,
      "output_size ", output_size, " has ", rows.output, " by ", columns.output,
      " windows, so input ", self.sizes(), " must be [N, C * ", taps, ", ", windows,
      "], with or without N");
  check_room(operation, {self.numel() / windows / taps, rows.input, columns.input}, self);
  // [C, kH, kW, rows, columns] becomes [C, kH * rows, kW * columns].
  Tensor image = widened(self)
                     .unflatten(-2, {self.size(-2) / taps, rows.taps, columns.taps})
                     .unflatten(-1, {rows.output, columns.output})
                     .transpose(-3, -2)
                     .flatten(-2)
                     .flatten(-3, -2);
  for (const int64_t dim : {image.dim() - 1, image.dim() - 2}) {
    const Slide& s = dim == image.dim() - 1 ? columns : rows;
    Dims sizes = image.sizes();
    sizes[dim] = s.input + 2 * s.padding;
    image = image.new_zeros(sizes)
                .index_add_(dim, tap_positions(s, self.device()), image)
                .narrow(dim, s.padding, s.input);
  }
  return image.to(self.dtype()).contiguous();
}

}  // namespace detail

Tensor im2col(const Tensor& self, IntArrayRef kernel_size, IntArrayRef dilation,
              IntArrayRef padding, IntArrayRef stride) {
  return detail::to_patches("im2col", self, kernel_size, dilation, padding, stride);
}

Tensor col2im(const Tensor& self, IntArrayRef output_size, IntArrayRef kernel_size,
              IntArrayRef dilation, IntArrayRef padding, IntArrayRef stride) {
  return detail::from_patches("col2im", self, output_size, kernel_size, dilation, padding, stride);
}

Tensor pixel_unshuffle(const Tensor& self, int64_t downscale_factor) {
  const char* name = "pixel_unshuffle";
  const int64_t r = downscale_factor;
  SPOOLGRAD_REQUIRE(r > 0 && r <= kernels::Slide::kLargest, name, "the factor is ", r,
                    " but must be between 1 and ", kernels::Slide::kLargest);
  SPOOLGRAD_REQUIRE(
      self.impl(name).sizes.size() >= 3 && self.size(-2) % r == 0 && self.size(-1) % r == 0, name,
      "input ", self.sizes(), " must be [..., C, H, W], with H and W multiples of ", r);
  // [C, H, r, W, r] becomes [C, r, r, H, W].
  const Tensor blocks =
      self.unflatten(-2, {self.size(-2) / r, r}).unflatten(-1, {self.size(-1) / r, r});
  return blocks.transpose(-4, -3).movedim(-1, -3).flatten(-5, -3).clone();
}

Tensor channel_shuffle(const Tensor& self, int64_t groups) {
  const char* name = "channel_shuffle";
  SPOOLGRAD_REQUIRE(self.impl(name).sizes.size() >= 3, name, "input ", self.sizes(),
                    " must be [N, C, ...], with at least 3 dimensions");
  SPOOLGRAD_REQUIRE(groups > 0 && self.size(1) % groups == 0, name, "groups is ", groups,
                    ", but must be positive and divide the channels of ", self.sizes());
  const int64_t channels = self.size(1);
  const Tensor order = arange(channels, self.options().dtype(kInt64));
  return self.index_select(1, order.view({groups, channels / groups}).t().flatten());
}

Tensor reflection_pad1d(const Tensor& self, IntArrayRef padding) {
  return detail::pad_spatial("reflection_pad1d", 1, kernels::Sources::kReflect, self, padding);
}
Tensor reflection_pad2d(const Tensor& self, IntArrayRef padding) {
  return detail::pad_spatial("reflection_pad2d", 2, kernels::Sources::kReflect, self, padding);
}
Tensor reflection_pad3d(const Tensor& self, IntArrayRef padding) {
  return detail::pad_spatial("reflection_pad3d", 3, kernels::Sources::kReflect, self, padding);
}

Tensor replication_pad1d(const Tensor& self, IntArrayRef padding) {
  return detail::pad_spatial("replication_pad1d", 1, kernels::Sources::kReplicate, self, padding);
}
Tensor replication_pad2d(const Tensor& self, IntArrayRef padding) {
  return detail::pad_spatial("replication_pad2d", 2, kernels::Sources::kReplicate, self, padding);
}
Tensor replication_pad3d(const Tensor& self, IntArrayRef padding) {
  return detail::pad_spatial("replication_pad3d", 3, kernels::Sources::kReplicate, self, padding);
}

}  // namespace spoolgrad
