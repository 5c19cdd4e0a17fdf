#include <spoolgrad/ops/detail/require.h>
#include <spoolgrad/ops/extra/statistics.h>
#include <spoolgrad/ops/operators.h>
#include <spoolgrad/ops/ternary.h>

#include <cmath>

#include "ops/src/operation.h"

namespace spoolgrad {
namespace {

/// The bin of each element, or `bins` for one outside the range.
Tensor bin_numbers(const Tensor& x, int64_t bins, const Tensor& low, const Tensor& high) {
  const detail::InnerSteps inner;
  // Scaling by a power of two is exact, and keeps a huge range from overflowing.
  const Tensor scale = where((low < -0x1p62) | (high > 0x1p62), 0x1p-64, x.new_ones({}));
  const Tensor start = low * scale, width = high * scale - start;
  // In this order an element on an edge is rounded into the same bin as in libtorch.
  const Tensor places = ((x * scale - start) * bins / width).masked_fill_(width == 0, bins / 2);
  const Tensor inside = (x >= low) & (x <= high);
  return where(inside, places.to(kInt64).clamp_(0, bins - 1), bins);
}

}  // namespace

Tensor histc(const Tensor& self, int64_t bins, const Scalar& min, const Scalar& max) {
  const ScalarType dtype = self.impl("histc").dtype;
  const bool is_integer = dtype == kInt32 || dtype == kInt64;
  if (!is_integer) detail::check_floating("histc", dtype);
  SPOOLGRAD_REQUIRE(bins > 0 && bins <= detail::kMaxLength, "histc", "there cannot be ", bins,
                    " bins");
  const ScalarType wide = is_integer ? kFloat64 : detail::compute_dtype(dtype);
  const auto is_edge = [&](const Scalar& edge) {
    return !edge.isComplex() && std::isfinite(edge.toDouble()) && edge.fits(wide);
  };
  SPOOLGRAD_REQUIRE(is_edge(min) && is_edge(max) && min.toDouble() <= max.toDouble(), "histc",
                    "the range from ", min, " to ", max, " must be finite in ", wide,
                    ", with min first");
  if (self.numel() == 0) return self.new_zeros({bins});

  const Tensor x = self.detach().to(wide);
  const bool spans_data = max.equal(min.toDouble());
  if (spans_data)
    detail::require("histc", x.isfinite(), "give min and max if elements are not finite");
  const Tensor numbers = spans_data
                             ? bin_numbers(x, bins, x.min(), x.max())
                             : bin_numbers(x, bins, x.new_full({}, min), x.new_full({}, max));
  // A float32 bin would stop counting at 2^24.
  const Tensor counts = numbers.new_zeros({bins + 1});
  counts.index_add_(0, numbers.flatten(), counts.new_ones({}).expand({x.numel()}));
  return counts.narrow(0, 0, bins).to(dtype);
}
SPOOLGRAD_METHOD(histc, (int64_t bins, const Scalar& min, const Scalar& max), (bins, min, max))

}  // namespace spoolgrad
