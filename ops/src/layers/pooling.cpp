#include "ops/src/layers/pooling.h"

#include <spoolgrad/ops/pooling.h>

#include <limits>

#include "ops/src/autocast.h"
#include "ops/src/kernels/max_pool.h"
#include "ops/src/reduce/reduction.h"

namespace spoolgrad {
namespace detail {
namespace {

using kernels::MaxPool;
using kernels::Slide;
using kernels::Sources;

struct MaxPooling {
  static constexpr Op op{"max_pool", "x", "y = the largest of each window",
                         "∇x = Σ ∇y, over the windows that chose the element"};
  const char* name;
  MaxPool pool;
  void list(Attributes& attributes) const { list_window(attributes, pool.rows, pool.columns); }

  Selected forward(const Tensor& x, IntArrayRef sizes, bool wants_positions) const {
    Tensor y = make_tensor(name, sizes, pool.dtype, x.device());
    Tensor positions = wants_positions ? make_tensor(name, sizes, kInt32, x.device()) : Tensor();
    if (pool.planes > 0)
      launch(name, x.device(), pool, {writes(y), writes(positions), reads(row_major(x))});
    return {std::move(y), {std::move(positions)}};
  }
  Tensor backward(Step& step) const {
    const Dims flat{pool.planes, pool.rows.output * pool.columns.output};
    const Tensor sums =
        step.input().zeros().view({pool.planes, pool.rows.input * pool.columns.input});
    return sums.scatter_add(1, step.saved().view(flat).to(kInt64), step.grad().reshape(flat))
        .view(step.input().sizes);
  }
  Tensor fused_backward(Step& step) const {
    const Tensor positions = step.saved();
    Tensor result =
        make_tensor("max_pool_backward", step.input().sizes, pool.dtype, positions.device());
    if (pool.planes > 0) {
      launch("max_pool_backward", result.device(), kernels::MaxPoolBackward{pool},
             {writes(result), reads(positions), reads(row_major(step.grad()))});
    }
    return result;
  }
};

std::tuple<Tensor, Tensor> max_pool(const char* operation, int64_t dims, const Tensor& self,
                                    const Windows& windows, bool wants_positions) {
  const Spatial in(operation, self, dims);
  const Slide rows = windows.along(0, in);
  const Slide columns = windows.along(1, in);
  auto results =
      max_of_windows(operation, self, rows, columns,
                     in.result_sizes(in.channels, rows.output, columns.output), wants_positions);
  windows.report("max_pooling", in, self, {std::get<0>(results), std::get<1>(results)});
  return results;
}

std::tuple<Tensor, Tensor> max_pool_with_indices(const char* operation, int64_t dims,
                                                 const Tensor& self, const Windows& windows) {
  const auto [values, positions] = max_pool(operation, dims, self, windows, true);
  return {values, positions.to(kInt64)};
}

Tensor adaptive_avg_pool(const char* operation, int64_t dims, const Tensor& self,
                         IntArrayRef output_size) {
  const Spatial in(operation, self, dims);
  check_floating(operation, self.dtype());
  PerAxis output = in.per_axis("output_size", output_size, 0);
  if (dims < 2) output[0] = 1;
  if (dims < 3) output[kDepthAxis] = 1;
  if (output == PerAxis{1, 1, 1}) return self.mean(IntArrayRef({-3, -2, -1}).slice(3 - dims), true);
  Tensor means = in.resampled(self, [&](int axis) {
    return Sources{Sources::kAdaptive, {.input = in.extent[axis], .output = output[axis]}};
  });
  report_function("adaptive_pooling", {self}, means, "dims", dims);
  return means;
}

}  // namespace

Slide Windows::along(int axis, const Spatial& in) const {
  Slide s{.input = in.extent[axis],
          .taps = in.per_axis("kernel_size", kernel_size, 1)[axis],
          .stride = in.per_axis("stride", stride.empty() ? kernel_size : stride, 1)[axis],
          .padding = in.per_axis("padding", padding, 0)[axis],
          .dilation = in.per_axis("dilation", dilation, 1)[axis]};
  SPOOLGRAD_REQUIRE(s.padding <= s.taps / 2, in.operation, "the padding ", padding,
                    " must be at most half of the kernel_size ", kernel_size);
  const int64_t slack = s.input + 2 * s.padding - s.reach() + (ceil_mode ? s.stride - 1 : 0);
  SPOOLGRAD_REQUIRE(slack >= 0, in.operation, "input ", IntArrayRef(in.sizes),
                    " is too small for a window that spans ", s.reach(), " elements");
  s.output = slack / s.stride + 1;
  if (s.source(s.output - 1, 0) >= s.input) --s.output;

  // Only a dilation that can step over the whole input leaves a window empty.
  for (int64_t i = 0; s.dilation > s.input && i < s.output; ++i) {
    SPOOLGRAD_REQUIRE(s.taps_inside(i).begin < s.taps_inside(i).end, in.operation,
                      "with the dilation ", dilation, " a window misses input ",
                      IntArrayRef(in.sizes), " and holds only padding");
  }
  return s;
}

void Windows::report(const char* function, const Spatial& in, const Tensor& self,
                     TensorList results, bool counts_padding, int64_t divisor) const {
  report_function(
      function, {self}, results,
      "dims, kernel_size, stride, padding, dilation, ceil_mode, counts_padding, divisor", in.dims,
      kernel_size, stride.empty() ? kernel_size : stride, padding, dilation, ceil_mode,
      counts_padding, divisor);
}

std::tuple<Tensor, Tensor> max_of_windows(const char* operation, const Tensor& self,
                                          const Slide& rows, const Slide& columns,
                                          IntArrayRef sizes, bool wants_positions) {
  check_ordered(operation, self);
  const int64_t area = rows.input * columns.input;
  SPOOLGRAD_REQUIRE(area <= std::numeric_limits<int32_t>::max(), operation, "a channel of input ",
                    self.sizes(), " must have fewer than 2^31 elements");
  const MaxPool pool{compute_dtype(self.dtype()), self.numel() / area, rows, columns};
  const Tensor input = self.to(pool.dtype);
  const auto [values, saved] =
      run(MaxPooling{operation, pool}, input, sizes, wants_positions || is_recorded({input}));
  return {values.to(self.dtype()), saved[0]};
}

Tensor avg_pool(const char* operation, int64_t dims, const Tensor& self, const Windows& windows,
                bool counts_padding, std::optional<int64_t> divisor) {
  const Spatial in(operation, self, dims);
  check_floating(operation, self.dtype());
  SPOOLGRAD_REQUIRE(divisor != 0, operation, "divisor_override must not be 0");
  const auto kind = counts_padding ? Sources::kPaddedWindow : Sources::kWindow;
  const auto sources_of = [&](int axis) { return Sources{kind, windows.along(axis, in)}; };
  Tensor means = in.resampled(self, sources_of, divisor.value_or(0));
  windows.report("average_pooling", in, self, means, counts_padding, divisor.value_or(0));
  return means;
}

}  // namespace detail

Tensor max_pool1d(const Tensor& self, IntArrayRef kernel_size, IntArrayRef stride,
                  IntArrayRef padding, IntArrayRef dilation, bool ceil_mode) {
  return std::get<0>(detail::max_pool("max_pool1d", 1, self,
                                      {kernel_size, stride, padding, dilation, ceil_mode}, false));
}
Tensor max_pool2d(const Tensor& self, IntArrayRef kernel_size, IntArrayRef stride,
                  IntArrayRef padding, IntArrayRef dilation, bool ceil_mode) {
  return std::get<0>(detail::max_pool("max_pool2d", 2, self,
                                      {kernel_size, stride, padding, dilation, ceil_mode}, false));
}

std::tuple<Tensor, Tensor> max_pool1d_with_indices(const Tensor& self, IntArrayRef kernel_size,
                                                   IntArrayRef stride, IntArrayRef padding,
                                                   IntArrayRef dilation, bool ceil_mode) {
  return detail::max_pool_with_indices("max_pool1d_with_indices", 1, self,
                                       {kernel_size, stride, padding, dilation, ceil_mode});
}
std::tuple<Tensor, Tensor> max_pool2d_with_indices(const Tensor& self, IntArrayRef kernel_size,
                                                   IntArrayRef stride, IntArrayRef padding,
                                                   IntArrayRef dilation, bool ceil_mode) {
  return detail::max_pool_with_indices("max_pool2d_with_indices", 2, self,
                                       {kernel_size, stride, padding, dilation, ceil_mode});
}

Tensor avg_pool1d(const Tensor& self, IntArrayRef kernel_size, IntArrayRef stride,
                  IntArrayRef padding, bool ceil_mode, bool count_include_pad) {
  return detail::avg_pool("avg_pool1d", 1, self, {kernel_size, stride, padding, 1, ceil_mode},
                          count_include_pad, nullopt);
}
Tensor avg_pool2d(const Tensor& self, IntArrayRef kernel_size, IntArrayRef stride,
                  IntArrayRef padding, bool ceil_mode, bool count_include_pad,
                  std::optional<int64_t> divisor_override) {
  return detail::avg_pool("avg_pool2d", 2, self, {kernel_size, stride, padding, 1, ceil_mode},
                          count_include_pad, divisor_override);
}

Tensor adaptive_avg_pool1d(const Tensor& self, IntArrayRef output_size) {
  return detail::adaptive_avg_pool("adaptive_avg_pool1d", 1, self, output_size);
}
Tensor adaptive_avg_pool2d(const Tensor& self, IntArrayRef output_size) {
  return detail::adaptive_avg_pool("adaptive_avg_pool2d", 2, self, output_size);
}
Tensor adaptive_avg_pool3d(const Tensor& self, IntArrayRef output_size) {
  const Autocast cast{kWidenOnCpu};
  return detail::adaptive_avg_pool("adaptive_avg_pool3d", 3, cast(self), output_size);
}

std::tuple<Tensor&, Tensor&> max_pool2d_with_indices_out(Tensor& out, Tensor& indices,
                                                         const Tensor& self,
                                                         IntArrayRef kernel_size,
                                                         IntArrayRef stride, IntArrayRef padding,
                                                         IntArrayRef dilation, bool ceil_mode) {
  const auto results =
      max_pool2d_with_indices(self, kernel_size, stride, padding, dilation, ceil_mode);
  const char* name = "max_pool2d_with_indices";
  const auto& [values, positions] = results;
  detail::check_same_dtype(name, values, values, Destination::out(out));
  detail::check_same_dtype(name, positions, positions, Destination::out(indices));
  return deliver(name, out, indices, results);
}
SPOOLGRAD_OUT_OF_SAME_DTYPE(avg_pool1d,
                            (IntArrayRef kernel_size, IntArrayRef stride, IntArrayRef padding,
                             bool ceil_mode, bool count_include_pad),
                            (kernel_size, stride, padding, ceil_mode, count_include_pad))
SPOOLGRAD_OUT_OF_SAME_DTYPE(avg_pool2d,
                            (IntArrayRef kernel_size, IntArrayRef stride, IntArrayRef padding,
                             bool ceil_mode, bool count_include_pad,
                             std::optional<int64_t> divisor_override),
                            (kernel_size, stride, padding, ceil_mode, count_include_pad,
                             divisor_override))
SPOOLGRAD_OUT_OF_SAME_DTYPE(adaptive_avg_pool1d, (IntArrayRef output_size), (output_size))
SPOOLGRAD_OUT_OF_SAME_DTYPE(adaptive_avg_pool2d, (IntArrayRef output_size), (output_size))

}  // namespace spoolgrad
