#pragma once

#include <spoolgrad/core/tensor.h>

#include <cstdint>
#include <optional>
#include <tuple>

// Pooling of signals [N, C, L] and images [N, C, H, W]. N may be left out. The stride defaults to
// the kernel's size. With `ceil_mode`, a last window may hang over the end.

namespace spoolgrad {

/// The largest element of each window. NaN wins, and padding never does.
Tensor max_pool1d(const Tensor& self, IntArrayRef kernel_size, IntArrayRef stride = {},
                  IntArrayRef padding = 0, IntArrayRef dilation = 1, bool ceil_mode = false);
Tensor max_pool2d(const Tensor& self, IntArrayRef kernel_size, IntArrayRef stride = {},
                  IntArrayRef padding = 0, IntArrayRef dilation = 1, bool ceil_mode = false);

/// The same, and where each lies in its flattened channel.
std::tuple<Tensor, Tensor> max_pool1d_with_indices(const Tensor& self, IntArrayRef kernel_size,
                                                   IntArrayRef stride = {}, IntArrayRef padding = 0,
                                                   IntArrayRef dilation = 1,
                                                   bool ceil_mode = false);
std::tuple<Tensor, Tensor> max_pool2d_with_indices(const Tensor& self, IntArrayRef kernel_size,
                                                   IntArrayRef stride = {}, IntArrayRef padding = 0,
                                                   IntArrayRef dilation = 1,
                                                   bool ceil_mode = false);

/// The mean of each window. Padding counts as zeros if `count_include_pad`.
Tensor avg_pool1d(const Tensor& self, IntArrayRef kernel_size, IntArrayRef stride = {},
                  IntArrayRef padding = 0, bool ceil_mode = false, bool count_include_pad = true);
Tensor avg_pool2d(const Tensor& self, IntArrayRef kernel_size, IntArrayRef stride = {},
                  IntArrayRef padding = 0, bool ceil_mode = false, bool count_include_pad = true,
                  std::optional<int64_t> divisor_override = std::nullopt);

/// The means of as many windows as make up `output_size`, whatever the input's size.
Tensor adaptive_avg_pool1d(const Tensor& self, IntArrayRef output_size);
Tensor adaptive_avg_pool2d(const Tensor& self, IntArrayRef output_size);
/// The same for volumes, [N, C, D, H, W] or [C, D, H, W].
Tensor adaptive_avg_pool3d(const Tensor& self, IntArrayRef output_size);

/// The forms that write to `out`.
std::tuple<Tensor&, Tensor&> max_pool2d_with_indices_out(
    Tensor& out, Tensor& indices, const Tensor& self, IntArrayRef kernel_size,
    IntArrayRef stride = {}, IntArrayRef padding = 0, IntArrayRef dilation = 1,
    bool ceil_mode = false);
Tensor& avg_pool1d_out(Tensor& out, const Tensor& self, IntArrayRef kernel_size,
                       IntArrayRef stride = {}, IntArrayRef padding = 0, bool ceil_mode = false,
                       bool count_include_pad = true);
Tensor& avg_pool2d_out(Tensor& out, const Tensor& self, IntArrayRef kernel_size,
                       IntArrayRef stride = {}, IntArrayRef padding = 0, bool ceil_mode = false,
                       bool count_include_pad = true,
                       std::optional<int64_t> divisor_override = std::nullopt);
Tensor& adaptive_avg_pool1d_out(Tensor& out, const Tensor& self, IntArrayRef output_size);
Tensor& adaptive_avg_pool2d_out(Tensor& out, const Tensor& self, IntArrayRef output_size);

}  // namespace spoolgrad
