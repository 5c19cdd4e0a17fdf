#include <spoolgrad/ops/extra/statistics.h>
#include <spoolgrad/ops/join.h>
#include <spoolgrad/ops/operators.h>

#include "ops/src/operation.h"

namespace spoolgrad {
namespace {

/// The area of each trapezoid, in float32 at least, and the dtype that their sum should get.
struct Trapezoids {
  Tensor areas;
  int64_t dim;
  ScalarType dtype;

  Tensor sum() const { return areas.sum(dim).to(dtype); }
  Tensor cumsum() const { return areas.cumsum(dim).to(dtype); }
};

/// Trapezoids of width 1. `promoted` is the common dtype of the arguments.
Trapezoids unit_trapezoids(const char* name, const Tensor& y, int64_t dim, ScalarType promoted) {
  SPOOLGRAD_REQUIRE(y.dim() > 0, name, "a 0-dim tensor has no dimension to integrate along");
  SPOOLGRAD_REQUIRE(y.dtype() != kBool, name, "bool is not supported; convert with to(kFloat32)");
  dim = wrap_dim(name, dim, y) - y.dim();  // from the end, where broadcasting aligns
  const ScalarType dtype = detail::is_differentiable(promoted) ? promoted : get_default_dtype();
  const Tensor halves = y.to(detail::compute_dtype(dtype)) / 2;
  return {halves.slice(dim, 0, -1) + halves.slice(dim, 1), dim, dtype};
}

Trapezoids trapezoids(const char* name, const Tensor& y, const Scalar& dx, int64_t dim) {
  SPOOLGRAD_REQUIRE(!dx.isComplex() && !dx.isBoolean(), name, "dx must be a real number, not ", dx);
  Trapezoids result = unit_trapezoids(name, y, dim, y.impl(name).dtype);
  result.areas = result.areas * dx;
  return result;
}

Trapezoids trapezoids(const char* name, const Tensor& y, const Tensor& x, int64_t dim) {
  detail::common_device(name, {y, x});
  Trapezoids result = unit_trapezoids(name, y, dim, promoteTypes(y.dtype(), x.dtype()));
  // Integers are subtracted before they are rounded, since large ones may be close together.
  Tensor points = x.to(detail::is_differentiable(x.dtype()) ? result.areas.dtype() : kInt64);
  while (x.dim() == 1 && points.dim() < -result.dim) points = points.unsqueeze(1);
  const int64_t length = y.size(result.dim);
  SPOOLGRAD_REQUIRE(points.dim() >= -result.dim && points.size(result.dim) == length, name, "x is ",
                    x.sizes(), " but needs ", length, " points along dimension ", dim,
                    " of y, which is ", y.sizes());
  detail::broadcast_sizes(name, y.sizes(), points.sizes());
  result.areas = result.areas * diff(points, 1, result.dim);
  return result;
}

}  // namespace

Tensor diff(const Tensor& self, int64_t n, int64_t dim, const std::optional<Tensor>& prepend,
            const std::optional<Tensor>& append) {
  dim = wrap_dim("diff", dim, self);
  SPOOLGRAD_REQUIRE(self.dim() > 0, "diff", "a 0-dim tensor has no neighbours; unsqueeze it first");
  SPOOLGRAD_REQUIRE(n >= 0, "diff", "n must be 0 or more, not ", n);
  std::vector<Tensor> parts;
  for (const Tensor& part : {prepend.value_or(Tensor()), self, append.value_or(Tensor())}) {
    if (!part.defined()) continue;
    detail::common_device("diff", {self, part});
    Dims expected = self.sizes();
    if (part.dim() == self.dim()) expected[dim] = part.size(dim);
    SPOOLGRAD_REQUIRE(part.sizes() == IntArrayRef(expected), "diff", "cannot join ", part.sizes(),
                      " to ", self.sizes(), "; they may differ only in dimension ", dim);
    parts.push_back(part);
  }
  if (n == 0) return self.clone();

  Tensor result = parts.size() == 1 ? self : cat(parts, dim);
  if (n >= result.size(dim)) return result.slice(dim, 0, 0).clone();
  const ScalarType dtype = result.dtype();
  if (n > 1) result = detail::widened(result);
  for (int64_t i = 0; i < n; ++i) {
    const Tensor later = result.slice(dim, 1), earlier = result.slice(dim, 0, -1);
    result = dtype == kBool ? later != earlier : later - earlier;
  }
  return result.to(dtype);
}
SPOOLGRAD_METHOD(diff,
                 (int64_t n, int64_t dim, const std::optional<Tensor>& prepend,
                  const std::optional<Tensor>& append),
                 (n, dim, prepend, append))

Tensor trapezoid(const Tensor& y, const Tensor& x, int64_t dim) {
  return trapezoids("trapezoid", y, x, dim).sum();
}
Tensor trapezoid(const Tensor& y, const Scalar& dx, int64_t dim) {
  return trapezoids("trapezoid", y, dx, dim).sum();
}
Tensor trapz(const Tensor& y, const Tensor& x, int64_t dim) {
  return trapezoids("trapz", y, x, dim).sum();
}
Tensor trapz(const Tensor& y, double dx, int64_t dim) {
  return trapezoids("trapz", y, dx, dim).sum();
}
Tensor cumulative_trapezoid(const Tensor& y, const Tensor& x, int64_t dim) {
  return trapezoids("cumulative_trapezoid", y, x, dim).cumsum();
}
Tensor cumulative_trapezoid(const Tensor& y, const Scalar& dx, int64_t dim) {
  return trapezoids("cumulative_trapezoid", y, dx, dim).cumsum();
}

}  // namespace spoolgrad
