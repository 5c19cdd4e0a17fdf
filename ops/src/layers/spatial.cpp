#include "ops/src/layers/spatial.h"

#include <spoolgrad/ops/creation.h>
#include <spoolgrad/ops/views.h>

#include <algorithm>
#include <cmath>

#include "autograd/src/engine/write.h"
#include "core/src/dtypes.h"
#include "ops/src/checks.h"
#include "ops/src/kernels/backends.h"
#include "ops/src/reduce/reduction.h"

namespace spoolgrad::detail {

using kernels::Slide;

Spatial::Spatial(const char* operation_name, const Tensor& input, int64_t spatial_dims)
    : operation(operation_name), dims(spatial_dims), sizes(input.impl(operation).sizes) {
  const int64_t rank = input.dim();
  const char* axes = dims == 1 ? "L]" : "H, W]";
  SPOOLGRAD_REQUIRE(rank == dims + 1 || rank == dims + 2, operation, "input ", input.sizes(),
                    " is neither [N, C, ", axes, " nor [C, ", axes);
  batch = rank == dims + 2 ? sizes[0] : 1;
  channels = sizes[rank - dims - 1];
  extent = {dims == 2 ? sizes[rank - 2] : 1, sizes[rank - 1]};
  for (const int64_t size : extent) {
    SPOOLGRAD_REQUIRE(size >= 1 && size <= Slide::kLargest, operation,
                      "the spatial sizes of input ", input.sizes(), " must be between 1 and ",
                      Slide::kLargest);
  }
}

PerAxis Spatial::per_axis(const char* name, IntArrayRef values, int64_t least) const {
  SPOOLGRAD_REQUIRE(values.size() == 1 || std::ssize(values) == dims, operation, name, " ", values,
                    " must have ", dims == 1 ? "one value" : "one or two values");
  for (const int64_t value : values) {
    SPOOLGRAD_REQUIRE(value >= least && value <= Slide::kLargest, operation, name, " ", values,
                      " must be between ", least, " and ", Slide::kLargest);
  }
  return {dims == 2 ? values.front() : least, values.back()};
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

Dims Spatial::result_sizes(int64_t result_channels, int64_t rows, int64_t columns) const {
  SPOOLGRAD_REQUIRE(std::max(rows, columns) <= Slide::kLargest, operation, "a result of ", rows,
                    " by ", columns, " is too large; the limit for each is ", Slide::kLargest);
  Dims result = sizes;
  const size_t last = sizes.size() - 1;
  result[last - dims] = result_channels;
  if (dims == 2) result[last - 1] = rows;
  result[last] = columns;
  return result;
}

Tensor resample(const char* operation, const Tensor& input, kernels::Resample map,
                IntArrayRef sizes) {
  const ScalarType dtype = input.dtype();
  if (isComplexType(dtype)) {
    return complex(resample(operation, real(input), map, sizes),
                   resample(operation, imag(input), map, sizes));
  }
  if (dtype != compute_dtype(dtype)) {
    return resample(operation, input.to(compute_dtype(dtype)), map, sizes).to(dtype);
  }

  Tensor result = make_tensor(operation, sizes, dtype, input.device());
  if (input.numel() == 0) {
    result.zero_();
  } else if (result.numel() > 0) {
    map.dtype = dtype;
    map.planes =
        (map.adjoint ? result : input).numel() / (map.rows.slide.input * map.columns.slide.input);
    launch(operation, input.device(), map, {writes(result), reads(row_major(input))});
  }
  map.adjoint = !map.adjoint;
  record(operation, {input}, result, [operation, map](Step& step) {
    return resample(operation, step.grad(), map, step.input().sizes);
  });
  return result;
}

Tensor& deliver_unconverted(const char* operation, Tensor& out, const Tensor& result) {
  check_same_dtype(operation, result, result, Destination::out(out));
  return deliver(operation, out, result);
}

}  // namespace spoolgrad::detail
