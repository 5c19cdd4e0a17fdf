#include "ops/src/layers/pooling.h"

#include <spoolgrad/ops/creation.h>
#include <spoolgrad/ops/detail/require.h>
#include <spoolgrad/ops/extra/pooling.h>
#include <spoolgrad/ops/extra/volumes.h>
#include <spoolgrad/ops/operators.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "ops/src/autocast.h"

namespace spoolgrad {
namespace detail {
namespace {

using kernels::Slide;

/// The windows along the rows, the columns and the depth.
using Slides = std::array<Slide, 3>;

/// The dimension of a tensor that an axis is, counted from the back.
int64_t dim_of_axis(int axis) { return axis == kDepthAxis ? -3 : axis - 2; }

/// The max of each window, and its index if that is wanted. A volume is pooled plane by plane and
/// then along its depth, which keeps the order that decides ties.
std::tuple<Tensor, Tensor> pool_maxima(const Spatial& in, const Tensor& self, const Slides& slides,
                                       bool wants_indices) {
  const auto& [rows, columns, depth] = slides;
  const auto sizes = [&](int64_t planes) {
    return in.result_sizes(in.channels, slides[0].output, slides[1].output, planes);
  };
  const auto [maxima, in_plane] =
      max_of_windows(in.operation, self, rows, columns, sizes(depth.input), wants_indices);
  if (in.dims < 3) return {maxima, wants_indices ? in_plane.to(kInt64) : Tensor()};

  const int64_t area = rows.output * columns.output;
  const auto [values, positions] =
      max_of_windows(in.operation, maxima, depth, {.input = area, .output = area},
                     sizes(depth.output), wants_indices);
  if (!wants_indices) return {values, Tensor()};
  const Tensor planes = arange(depth.input, self.options().dtype(kInt64)).view({-1, 1, 1});
  const Tensor in_volume = in_plane + planes * (rows.input * columns.input);
  return {values,
          in_volume.flatten(-3).gather(-1, positions.flatten(-3).to(kInt64)).view(values.sizes())};
}

std::tuple<Tensor, Tensor> max_pool_windows(const Spatial& in, const Tensor& self,
                                            const Windows& windows, bool wants_indices) {
  const Slides slides{windows.along(0, in), windows.along(1, in), windows.along(kDepthAxis, in)};
  auto results = pool_maxima(in, self, slides, wants_indices);
  windows.report("max_pooling", in, self, {std::get<0>(results), std::get<1>(results)});
  return results;
}

/// Windows that overlap or differ in length are first laid end to end, the shorter ones filled up
/// with their last element. Then a plain max pooling finds their maxima.
std::tuple<Tensor, Tensor> adaptive_max_pool(const char* operation, int64_t dims,
                                             const Tensor& self, IntArrayRef output_size) {
  const Spatial in(operation, self, dims);
  const PerAxis output = in.per_axis("output_size", output_size, 1);
  check_room(operation, in.result_sizes(in.channels, output[0], output[1], output[kDepthAxis]),
             self);
  const TensorOptions integers = self.options().dtype(kInt64);
  Tensor laid_out = self;
  Tensor origins;  // the index in `self` of each element of a channel of `laid_out`
  Slides slides;
  // Growing an axis before another shrinks would take memory for the larger of both.
  std::array axes{0, 1, kDepthAxis};
  std::ranges::sort(axes, {}, [&](int axis) { return output[axis] > in.extent[axis]; });
  for (const int axis : axes) {
    const int64_t size = in.extent[axis], count = output[axis];
    const int64_t longest = (size - std::gcd(size, count) + count - 1) / count + 1;
    slides[axis] = {.input = count * longest, .output = count, .taps = longest, .stride = longest};
    if (size % count == 0) continue;

    const Tensor starts = arange(count, integers).unsqueeze(1) * size;
    const Tensor first = starts.div(count, "floor"),
                 last = (starts + (size - 1)).div(count, "floor");
    const Tensor picked = (first + arange(longest, integers)).min(last).flatten();
    if (!origins.defined()) {
      const IntArrayRef channel = self.sizes().slice(self.dim() - dims);
      origins = arange(checked_numel(operation, channel), integers).view(channel);
    }
    laid_out = laid_out.index_select(dim_of_axis(axis), picked);
    origins = origins.index_select(dim_of_axis(axis), picked);
  }
  const auto [values, indices] = pool_maxima(in, laid_out, slides, true);
  const Dims taps{slides[kDepthAxis].taps, slides[0].taps, slides[1].taps};
  Windows{IntArrayRef(taps).slice(3 - dims), {}, 0, 1, false}.report("max_pooling", in, laid_out,
                                                                     {values, indices});
  if (!origins.defined()) return {values, indices};
  return {values, origins.flatten().index_select(0, indices.flatten()).view(values.sizes())};
}

}  // namespace

Tensor max_unpool(const char* operation, int64_t dims, const Tensor& self, const Tensor& indices,
                  IntArrayRef output_size) {
  if (const Autocast cast{kWidenOnCpu}) {
    return max_unpool(operation, dims, cast(self), indices, output_size);
  }
  const Spatial in(operation, self, dims);
  common_device(operation, {self, indices});
  SPOOLGRAD_REQUIRE(indices.dtype() == kInt64 && indices.sizes() == self.sizes(), operation,
                    "the indices must be int64 ", self.sizes(), " like the input, not ",
                    indices.dtype(), " ", indices.sizes());
  SPOOLGRAD_REQUIRE(std::ssize(output_size) == dims, operation, "output_size ", output_size,
                    " must have a value for each spatial dimension of ", self.sizes());
  const PerAxis output = in.per_axis("output_size", output_size, 1);
  const int64_t count = checked_numel(operation, output_size);
  require(
      operation, (indices >= 0) & (indices < count),
      str("an index lies outside output_size ", output_size, "; give the size that was pooled"));
  const Tensor zeros =
      self.new_zeros(in.result_sizes(in.channels, output[0], output[1], output[kDepthAxis]));
  return zeros.flatten(-dims)
      .scatter(-1, indices.flatten(-dims), self.flatten(-dims))
      .view(zeros.sizes());
}

Tensor lp_pool(const char* operation, const Tensor& self, double p, IntArrayRef kernel_size,
               IntArrayRef stride, bool ceil_mode) {
  const Spatial in(operation, self, std::ssize(kernel_size));
  if (const Autocast cast{in.dims == 3 ? kWidenOnCpu : CastRule()}) {
    return lp_pool(operation, cast(self), p, kernel_size, stride, ceil_mode);
  }
  check_floating(operation, self.dtype());
  SPOOLGRAD_REQUIRE(p != 0 && !std::isnan(p), operation, "norm_type must not be ", p);
  const Dims ones{1}, zeros{0};
  const Windows windows{kernel_size, stride, zeros, ones, ceil_mode};
  if (std::isinf(p)) {
    const int sign = p > 0 ? 1 : -1;
    return std::get<0>(max_pool_windows(in, self.abs() * sign, windows, false)) * sign;
  }
  // As in PyTorch, a window that hangs over the end is scaled up to a whole one.
  const Tensor means = avg_pool(operation, in.dims, widened(self).pow(p), windows, true, nullopt);
  const Tensor sums = means * checked_numel(operation, kernel_size);
  if (p == 1) return sums.to(self.dtype());
  // The root's slope at 0 is infinite. Such a window gets no gradient instead.
  const Tensor is_zero = sums == 0;
  const Tensor roots = sums.masked_fill(is_zero, 1).pow(1 / p);
  return roots.masked_fill(is_zero, std::pow(0.0, 1 / p)).to(self.dtype());
}

}  // namespace detail

Tensor max_pool3d(const Tensor& self, IntArrayRef kernel_size, IntArrayRef stride,
                  IntArrayRef padding, IntArrayRef dilation, bool ceil_mode) {
  const Autocast cast{kWidenOnCpu};
  return std::get<0>(detail::max_pool_windows({"max_pool3d", self, 3}, cast(self),
                                              {kernel_size, stride, padding, dilation, ceil_mode},
                                              false));
}

std::tuple<Tensor, Tensor> max_pool3d_with_indices(const Tensor& self, IntArrayRef kernel_size,
                                                   IntArrayRef stride, IntArrayRef padding,
                                                   IntArrayRef dilation, bool ceil_mode) {
  return detail::max_pool_windows({"max_pool3d_with_indices", self, 3}, self,
                                  {kernel_size, stride, padding, dilation, ceil_mode}, true);
}

Tensor avg_pool3d(const Tensor& self, IntArrayRef kernel_size, IntArrayRef stride,
                  IntArrayRef padding, bool ceil_mode, bool count_include_pad,
                  std::optional<int64_t> divisor_override) {
  const Autocast cast{kWidenOnCpu};
  return detail::avg_pool("avg_pool3d", 3, cast(self), {kernel_size, stride, padding, 1, ceil_mode},
                          count_include_pad, divisor_override);
}

std::tuple<Tensor, Tensor> adaptive_max_pool1d(const Tensor& self, IntArrayRef output_size) {
  return detail::adaptive_max_pool("adaptive_max_pool1d", 1, self, output_size);
}
std::tuple<Tensor, Tensor> adaptive_max_pool2d(const Tensor& self, IntArrayRef output_size) {
  return detail::adaptive_max_pool("adaptive_max_pool2d", 2, self, output_size);
}
std::tuple<Tensor, Tensor> adaptive_max_pool3d(const Tensor& self, IntArrayRef output_size) {
  const Autocast cast{kWidenOnCpu};
  return detail::adaptive_max_pool("adaptive_max_pool3d", 3, cast(self), output_size);
}

Tensor max_unpool2d(const Tensor& self, const Tensor& indices, IntArrayRef output_size) {
  return detail::max_unpool("max_unpool2d", 2, self, indices, output_size);
}
Tensor max_unpool3d(const Tensor& self, const Tensor& indices, IntArrayRef output_size,
                    IntArrayRef stride, IntArrayRef padding) {
  const detail::Spatial in("max_unpool3d", self, 3);
  in.per_axis("stride", stride, 1);
  in.per_axis("padding", padding, 0);
  return detail::max_unpool(in.operation, 3, self, indices, output_size);
}

}  // namespace spoolgrad
