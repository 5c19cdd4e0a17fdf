#pragma once

#include <spoolgrad/core/tensor.h>

#include <cstdint>

// Images warped, padded, cut into patches and rearranged.

namespace spoolgrad {

namespace detail {
/// grid_sampler, under the name that the user called.
Tensor sample_grid(const char* operation, const Tensor& input, const Tensor& grid,
                   int64_t interpolation_mode, int64_t padding_mode, bool align_corners);
/// The same for affine_grid_generator, im2col and col2im.
Tensor affine_points(const char* operation, const Tensor& theta, IntArrayRef size,
                     bool align_corners);
Tensor to_patches(const char* operation, const Tensor& self, IntArrayRef kernel_size,
                  IntArrayRef dilation, IntArrayRef padding, IntArrayRef stride);
Tensor from_patches(const char* operation, const Tensor& self, IntArrayRef output_size,
                    IntArrayRef kernel_size, IntArrayRef dilation, IntArrayRef padding,
                    IntArrayRef stride);
}  // namespace detail

/// nn::functional::grid_sample with its modes as numbers. 0, 1 and 2 stand for bilinear, nearest
/// and bicubic interpolation, and for padding with zeros, the border and a reflection.
Tensor grid_sampler(const Tensor& input, const Tensor& grid, int64_t interpolation_mode,
                    int64_t padding_mode, bool align_corners);
/// The same for images alone, and for volumes alone.
Tensor grid_sampler_2d(const Tensor& input, const Tensor& grid, int64_t interpolation_mode,
                       int64_t padding_mode, bool align_corners);
Tensor grid_sampler_3d(const Tensor& input, const Tensor& grid, int64_t interpolation_mode,
                       int64_t padding_mode, bool align_corners);

/// The same as nn::functional::affine_grid.
Tensor affine_grid_generator(const Tensor& theta, IntArrayRef size, bool align_corners);

/// Each window of [N, C, H, W] as a column of [N, C * kH * kW, windows]. N may be left out.
Tensor im2col(const Tensor& self, IntArrayRef kernel_size, IntArrayRef dilation,
              IntArrayRef padding, IntArrayRef stride);
/// Its transpose: adds each column back into an image of `output_size`.
Tensor col2im(const Tensor& self, IntArrayRef output_size, IntArrayRef kernel_size,
              IntArrayRef dilation, IntArrayRef padding, IntArrayRef stride);

/// Undoes pixel_shuffle: [..., C, H * r, W * r] gives [..., C * r * r, H, W].
Tensor pixel_unshuffle(const Tensor& self, int64_t downscale_factor);

/// Interleaves `groups` groups of the channels of [N, C, ...], as in ShuffleNet.
Tensor channel_shuffle(const Tensor& self, int64_t groups);

/// pad() in the mode "reflect", with two widths for each spatial dimension.
Tensor reflection_pad1d(const Tensor& self, IntArrayRef padding);
Tensor reflection_pad2d(const Tensor& self, IntArrayRef padding);
Tensor reflection_pad3d(const Tensor& self, IntArrayRef padding);

/// The same in the mode "replicate".
Tensor replication_pad1d(const Tensor& self, IntArrayRef padding);
Tensor replication_pad2d(const Tensor& self, IntArrayRef padding);
Tensor replication_pad3d(const Tensor& self, IntArrayRef padding);

}  // namespace spoolgrad
