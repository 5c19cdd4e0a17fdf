#include <spoolgrad/ops/matrix.h>

#include <algorithm>

#include "autograd/src/engine/write.h"
#include "core/src/dtypes.h"
#include "core/src/layout.h"
#include "ops/src/checks.h"
#include "ops/src/kernels/backends.h"
#include "ops/src/kernels/matrix.h"
#include "ops/src/linalg/product.h"

// The cross product of vectors with three components.

namespace spoolgrad {
namespace {

using detail::Destination;
using detail::Dims;

/// The dimension that holds the components, counted from the front.
int64_t cross_dim(const Tensor& a, const Tensor& b, std::optional<int64_t> given) {
  SPOOLGRAD_REQUIRE(a.dim() == b.dim(), "cross", a.sizes(), " and ", b.sizes(),
                    " differ in their number of dimensions; unsqueeze the shorter");
  const IntArrayRef sizes = a.sizes();
  const int64_t dim = given ? detail::wrap_dim("cross", *given, a)
                            : std::find(sizes.begin(), sizes.end(), 3) - sizes.begin();
  SPOOLGRAD_REQUIRE(dim < a.dim(), "cross", sizes, " has no dimension of size 3");
  SPOOLGRAD_REQUIRE(a.size(dim) == 3 && b.size(dim) == 3, "cross", "dimension ", dim, " of both ",
                    sizes, " and ", b.sizes(), " must have size 3");
  return dim;
}

void launch_cross(const Tensor& out, const Tensor& a, const Tensor& b, int64_t dim) {
  // The loop visits the first component of each vector.
  const auto one_component = [&](const Tensor& tensor) {
    Dims sizes = tensor.sizes();
    sizes[dim] = 1;
    return sizes;
  };
  const Dims sizes = one_component(out);
  const kernels::Cross kernel{
      out.dtype(),
      {out.stride(dim), a.stride(dim), b.stride(dim)},
      {sizes,
       {{sizes, out.strides()}, {one_component(a), a.strides()}, {one_component(b), b.strides()}}}};
  detail::launch("cross", out.device(), kernel,
                 {detail::writes(out), detail::reads(a), detail::reads(b)});
}

Tensor cross_to(Destination destination, const Tensor& a, const Tensor& b,
                std::optional<int64_t> given_dim) {
  const Device device = detail::common_device("cross", {a, b});
  const int64_t dim = cross_dim(a, b, given_dim);
  const Dims sizes = detail::broadcast_sizes("cross", a.sizes(), b.sizes());
  const ScalarType dtype = a.dtype();
  detail::check_same_dtype("cross", a, b, destination);
  SPOOLGRAD_REQUIRE(dtype != kBool, "cross", "bool is not supported; convert with to(kInt64)");
  if (const ScalarType wide = detail::compute_dtype(dtype); wide != dtype) {
    return detail::deliver_as("cross", destination, cross(a.to(wide), b.to(wide), dim), dtype);
  }

  detail::Write write("cross", destination, {a, b}, sizes, dtype, device,
                      detail::Write::kAnyStrides);
  launch_cross(write.target(), write.unaliased(a), write.unaliased(b), dim);
  Tensor result = write.finish();

  if (detail::Entry* entry = detail::record("cross", {a, b}, result, [dim](detail::Step& step) {
        if (step.needs(0)) step.give(0, cross(step.saved(1).conj(), step.grad(), dim));
        if (step.needs(1)) step.give(1, cross(step.grad(), step.saved(0).conj(), dim));
      })) {
    entry->save(a, entry->tracks(1));
    entry->save(b, entry->tracks(0));
  }
  return result;
}

}  // namespace

Tensor cross(const Tensor& self, const Tensor& other, std::optional<int64_t> dim) {
  return cross_to({}, self, other, dim);
}
Tensor& cross_out(Tensor& out, const Tensor& self, const Tensor& other,
                  std::optional<int64_t> dim) {
  cross_to(Destination::out(out), self, other, dim);
  return out;
}
Tensor Tensor::cross(const Tensor& other, std::optional<int64_t> dim) const {
  return spoolgrad::cross(*this, other, dim);
}

}  // namespace spoolgrad
