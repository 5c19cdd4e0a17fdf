#include "ops/src/layers/spatial.h"

#include <spoolgrad/ops/creation.h>
#include <spoolgrad/ops/views.h>

#include <algorithm>
#include <cmath>

namespace spoolgrad::detail {

using kernels::Slide;

Spatial::Spatial(const char* operation_name, const Tensor& input, int64_t spatial_dims)
    : operation(operation_name), dims(spatial_dims), sizes(input.impl(operation).sizes) {
  const int64_t rank = input.dim();
  const char* axes = dims == 1 ? "L]" : dims == 2 ? "H, W]" : "D, H, W]";
  SPOOLGRAD_REQUIRE(rank == dims + 1 || rank == dims + 2, operation, "input ", input.sizes(),
                    " is neither [N, C, ", axes, " nor [C, ", axes);
  batch = rank == dims + 2 ? sizes[0] : 1;
  channels = sizes[rank - dims - 1];
  extent = {dims >= 2 ? sizes[rank - 2] : 1, sizes[rank - 1], dims == 3 ? sizes[rank - 3] : 1};
  for (const int64_t size : extent) {
    SPOOLGRAD_REQUIRE(size >= 1 && size <= Slide::kLargest, operation,
                      "the spatial sizes of input ", input.sizes(), " must be between 1 and ",
                      Slide::kLargest);
  }
}

PerAxis Spatial::per_axis(const char* name, IntArrayRef values, int64_t least) const {
  SPOOLGRAD_REQUIRE(values.size() == 1 || std::ssize(values) == dims, operation, name, " ", values,
                    " must have ",
                    dims == 1   ? "one value"
                    : dims == 2 ? "one or two values"
                                : "one or three values");
  for (const int64_t value : values) {
    SPOOLGRAD_REQUIRE(value >= least && value <= Slide::kLargest, operation, name, " ", values,
                      " must be between ", least, " and ", Slide::kLargest);
  }
  const int64_t rows = values[values.size() == 3 ? 1 : 0];
  return {dims >= 2 ? rows : least, values.back(), dims == 3 ? values.front() : least};
}

PerAxis Spatial::resized_extent(IntArrayRef output_size) const {
  SPOOLGRAD_REQUIRE(std::ssize(sizes) == dims + 2, operation, "input ", IntArrayRef(sizes),
                    " has no batch dimension; add one with unsqueeze(0)");
  SPOOLGRAD_REQUIRE(std::ssize(output_size) == dims, operation, "output_size ", output_size,
                    " must have a value for each spatial dimension of ", IntArrayRef(sizes));
  return per_axis("output_size", output_size, 1);
}

void Spatial::check_scale(double scale) const {
  SPOOLGRAD_REQUIRE(scale > 0 && std::isfinite(scale), operation, "the scale ", scale,
                    " must be positive and finite");
}

Dims Spatial::result_sizes(int64_t result_channels, int64_t rows, int64_t columns,
                           int64_t depth) const {
  SPOOLGRAD_REQUIRE(std::max(rows, columns) <= Slide::kLargest, operation, "a result of ", rows,
                    " by ", columns, " is too large; the limit for each is ", Slide::kLargest);
  Dims result = sizes;
  const size_t last = sizes.size() - 1;
  result[last - dims] = result_channels;
  if (dims == 3) result[last - 2] = depth;
  if (dims >= 2) result[last - 1] = rows;
  result[last] = columns;
  return result;
}

Tensor Spatial::resampled(const Tensor& input, const kernels::Resample& planes,
                          const kernels::Sources& depth) const {
  const int64_t rows = planes.rows.slide.output, columns = planes.columns.slide.output;
  const Dims flat = result_sizes(channels, rows, columns, extent[kDepthAxis]);
  if (dims < 3) return resample(operation, input, planes, flat);

  const int64_t area = rows * columns, input_area = extent[0] * extent[1];
  SPOOLGRAD_REQUIRE(area <= Slide::kLargest, operation, "a plane of ", rows, " by ", columns,
                    " is too large; the limit is ", Slide::kLargest, " elements");
  // This pass sees each plane as one row.
  const auto along_depth = [&](const Tensor& x) {
    const int64_t length = x.size(-2) * x.size(-1);
    const kernels::Sources unchanged{.slide = {.input = length, .output = length}};
    return resample(operation, x, {depth, unchanged, planes.divisor != 0 ? 1 : 0},
                    result_sizes(channels, x.size(-2), x.size(-1), depth.slide.output));
  };
  // Growing before shrinking would make a tensor that is larger than both the input and the result.
  const Tensor wide = widened(input);
  if (area > input_area && depth.slide.output < depth.slide.input) {
    const Dims result = result_sizes(channels, rows, columns, depth.slide.output);
    return resample(operation, along_depth(wide), planes, result).to(input.dtype());
  }
  return along_depth(resample(operation, wide, planes, flat)).to(input.dtype());
}

void check_room(const char* operation, IntArrayRef sizes, const Tensor& like) {
  if (checked_numel(operation, sizes) > Slide::kLargest) {
    make_tensor(operation, sizes, like.dtype(), like.device());
  }
}

void list_window(Attributes& attributes, const Slide& rows, const Slide& columns) {
  attributes.add("kernel_size, stride, padding, dilation", std::array{rows.taps, columns.taps},
                 std::array{rows.stride, columns.stride}, std::array{rows.padding, columns.padding},
                 std::array{rows.dilation, columns.dilation});
}

namespace {

/// By whether the map copies or averages, and whether this is its adjoint.
constexpr Op kResampleOps[2][2] = {
    {{"avg_pool", "x", "y = Σ x / n, over each window",
      "∇x = Σ ∇y / n, over the windows that hold the element",
      "n counts the window's elements, unless a divisor is given."},
     {"avg_pool_backward", "x", "y = Σ x / n, over the windows that hold the element",
      "∇x = Σ ∇y / n, over each window", "This is the derivative of average pooling."}},
    {{"resample", "x", "y = copies of the elements of x", "∇x = Σ ∇y, over the copies of each"},
     {"resample_backward", "x", "y = Σ x, over the copies of each element",
      "∇x = copies of the elements of ∇y", "This is the derivative of padding or upsampling."}}};

/// A linear map, so its derivative is its adjoint, and the reverse.
struct Resample {
  const Op& op;
  const char* name;
  kernels::Resample map;
  void list(Attributes& attributes) const {
    list_window(attributes, map.rows.slide, map.columns.slide);
    attributes.add("kind, row_scale, column_scale, divisor", map.columns.kind, map.rows.scale,
                   map.columns.scale, map.divisor);
  }

  Tensor forward(const Tensor& x, IntArrayRef sizes) const {
    Tensor y = make_tensor(name, sizes, x.dtype(), x.device());
    if (x.numel() == 0) {
      y.zero_();
    } else if (y.numel() > 0) {
      kernels::Resample kernel = map;
      kernel.dtype = x.dtype();
      kernel.planes =
          (map.adjoint ? y : x).numel() / (map.rows.slide.input * map.columns.slide.input);
      launch(name, x.device(), kernel, {writes(y), reads(row_major(x))});
    }
    return y;
  }
  Tensor backward(Step& step) const {
    kernels::Resample adjoint = map;
    adjoint.adjoint = !map.adjoint;
    return resample(name, step.grad(), adjoint, step.input().sizes);
  }
};

}  // namespace

Tensor resample(const char* operation, const Tensor& input, const kernels::Resample& map,
                IntArrayRef sizes) {
  const ScalarType dtype = input.dtype();
  if (isComplexType(dtype)) {
    return complex(resample(operation, real(input), map, sizes),
                   resample(operation, imag(input), map, sizes));
  }
  const Op& op = kResampleOps[map.copies()][map.adjoint];
  return run(Resample{op, operation, map}, input.to(compute_dtype(dtype)), sizes).to(dtype);
}

}  // namespace spoolgrad::detail
