#include <spoolgrad/ops/compare.h>
#include <spoolgrad/ops/operators.h>

#include "core/src/dtypes.h"
#include "core/src/launch.h"
#include "core/src/layout.h"
#include "core/src/observer.h"
#include "ops/src/checks.h"

namespace spoolgrad {
namespace {

struct Tolerance {
  double relative = 0;
  double absolute = 0;
};

/// torch.testing's.
Tolerance default_tolerance(ScalarType dtype) {
  switch (toRealValueType(dtype)) {
    case kFloat16:
      return {1e-3, 1e-5};
    case kBFloat16:
      return {1.6e-2, 1e-5};
    case kFloat32:
      return {1.3e-6, 1e-5};
    case kFloat64:
      return {1e-7, 1e-7};
    default:
      return {};
  }
}

/// `x` in a floating or complex dtype that kernels compute in.
Tensor as_computed(const Tensor& x) {
  return x.to(isIntegralType(x.dtype(), true) ? kFloat64 : detail::compute_dtype(x.dtype()));
}

/// |a - b|. Integers are subtracted as integers, since float64 cannot tell large ones apart.
Tensor distance(const Tensor& a, const Tensor& b) {
  if (!isIntegralType(a.dtype(), true)) return (as_computed(a) - as_computed(b)).abs();
  const Tensor wrapped = as_computed(a.maximum(b).to(kInt64) - a.minimum(b).to(kInt64));
  return wrapped.where(wrapped >= 0, wrapped + 0x1p64);
}

Tensor close_elements(const char* operation, const Tensor& a, const Tensor& b, Tolerance tolerance,
                      bool equal_nan) {
  detail::common_device(operation, {a, b});
  detail::broadcast_sizes(operation, a.sizes(), b.sizes());
  SPOOLGRAD_REQUIRE(a.dtype() == b.dtype(), operation, "the dtypes differ: ", a.dtype(), " and ",
                    b.dtype(), "; convert one with to()");
  SPOOLGRAD_REQUIRE(tolerance.relative >= 0 && tolerance.absolute >= 0, operation,
                    "rtol and atol must be at least 0, not ", tolerance.relative, " and ",
                    tolerance.absolute);
  const NoGradGuard no_grad;
  const detail::InnerSteps inner;
  const Tensor gap = distance(a, b);
  const Tensor allowed = as_computed(b).abs() * tolerance.relative + tolerance.absolute;
  const Tensor close = (a == b) | (gap.isfinite() & (gap <= allowed));
  return equal_nan ? close | (a.isnan() & b.isnan()) : close;
}

/// The index in each dimension of the element at a row-major position.
detail::Dims unravel(int64_t position, IntArrayRef sizes) {
  detail::Dims index(sizes.size());
  for (size_t d = sizes.size(); d-- > 0; position /= sizes[d]) index[d] = position % sizes[d];
  return index;
}

bool holds_everywhere(const char* operation, const Tensor& mask) {
  if (mask.is_cuda()) detail::note_host_access(operation);
  return *detail::host_access(operation, mask.all().cpu()) != std::byte{0};
}

}  // namespace

bool equal(const Tensor& self, const Tensor& other) {
  detail::common_device("equal", {self, other});
  return self.is_same_size(other) && holds_everywhere("equal", self == other);
}

Tensor isclose(const Tensor& self, const Tensor& other, double rtol, double atol, bool equal_nan) {
  return close_elements("isclose", self, other, {rtol, atol}, equal_nan);
}

bool allclose(const Tensor& self, const Tensor& other, double rtol, double atol, bool equal_nan) {
  return holds_everywhere("allclose",
                          close_elements("allclose", self, other, {rtol, atol}, equal_nan));
}

void no_adl::assert_close(const Tensor& actual, const Tensor& expected, std::optional<double> rtol,
                          std::optional<double> atol, bool equal_nan) {
  detail::common_device("assert_close", {actual, expected});
  SPOOLGRAD_REQUIRE(actual.is_same_size(expected), "assert_close", "the shape is ", actual.sizes(),
                    " but ", expected.sizes(), " was expected");
  SPOOLGRAD_REQUIRE(actual.dtype() == expected.dtype(), "assert_close", "the dtype is ",
                    actual.dtype(), " but ", expected.dtype(), " was expected");
  const Tolerance usual = default_tolerance(expected.dtype());
  const Tolerance tolerance{rtol.value_or(usual.relative), atol.value_or(usual.absolute)};
  const Tensor close = close_elements("assert_close", actual, expected, tolerance, equal_nan);
  if (holds_everywhere("assert_close", close)) return;

  const NoGradGuard no_grad;
  const detail::InnerSteps inner;
  const Tensor gaps = distance(actual, expected).masked_fill(close, -1);
  const auto worst = gaps.argmax().item<int64_t>();
  const auto at_worst = [worst](const Tensor& x) { return x.flatten()[worst].item(); };
  detail::fail_in("assert_close", (~close).sum().item<int64_t>(), " of ", close.numel(),
                  " elements are not close. The worst is at ",
                  IntArrayRef(unravel(worst, actual.sizes())), ": ", at_worst(actual), " where ",
                  at_worst(expected), " was expected, a difference of ", at_worst(gaps), " (rtol ",
                  tolerance.relative, ", atol ", tolerance.absolute, ")");
}

bool Tensor::equal(const Tensor& other) const { return spoolgrad::equal(*this, other); }
Tensor Tensor::isclose(const Tensor& other, double rtol, double atol, bool equal_nan) const {
  return spoolgrad::isclose(*this, other, rtol, atol, equal_nan);
}
bool Tensor::allclose(const Tensor& other, double rtol, double atol, bool equal_nan) const {
  return spoolgrad::allclose(*this, other, rtol, atol, equal_nan);
}

}  // namespace spoolgrad
