#include <spoolgrad/ops/matrix.h>

#include <algorithm>

#include "ops/src/autocast.h"
#include "ops/src/kernels/matrix.h"
#include "ops/src/linalg/product.h"
#include "ops/src/operation.h"

// The cross product of vectors with three components.

namespace spoolgrad {
namespace detail {
namespace {

/// The dimension that holds the components, counted from the front.
int64_t cross_dim(const Tensor& a, const Tensor& b, std::optional<int64_t> given) {
  SPOOLGRAD_REQUIRE(a.dim() == b.dim(), "cross", a.sizes(), " and ", b.sizes(),
                    " differ in their number of dimensions; unsqueeze the shorter");
  const IntArrayRef sizes = a.sizes();
  const int64_t dim = given ? wrap_dim("cross", *given, a)
                            : std::find(sizes.begin(), sizes.end(), 3) - sizes.begin();
  SPOOLGRAD_REQUIRE(dim < a.dim(), "cross", sizes, " has no dimension of size 3");
  SPOOLGRAD_REQUIRE(a.size(dim) == 3 && b.size(dim) == 3, "cross", "dimension ", dim, " of both ",
                    sizes, " and ", b.sizes(), " must have size 3");
  return dim;
}

struct Cross {
  static constexpr Op op{"cross", "a b", "y = a × b", "∇a = b × ∇y\n∇b = ∇y × a"};
  static constexpr Saves saves_first = kSecond, saves_second = kFirst;
  int64_t dim;
  SPOOLGRAD_ATTRIBUTES(dim)

  Tensor forward(const Tensor& first, const Tensor& second, Write* write) const {
    const Tensor& out = write->target();
    const Tensor a = write->unaliased(first), b = write->unaliased(second);
    // The loop visits the first component of each vector.
    const auto one_component = [&](const Tensor& tensor) {
      Dims sizes = tensor.sizes();
      sizes[dim] = 1;
      return sizes;
    };
    const Dims sizes = one_component(out);
    const kernels::Cross kernel{out.dtype(),
                                {out.stride(dim), a.stride(dim), b.stride(dim)},
                                {sizes,
                                 {{sizes, out.strides()},
                                  {one_component(a), a.strides()},
                                  {one_component(b), b.strides()}}}};
    launch("cross", out.device(), kernel, {writes(out), reads(a), reads(b)});
    return write->finish();
  }
  void backward(Step& step) const {
    if (step.needs(0)) step.give(0, cross(step.saved(1).conj(), step.grad(), dim));
    if (step.needs(1)) step.give(1, cross(step.grad(), step.saved(0).conj(), dim));
  }
};

Tensor cross_to(const char* name, Destination destination, const Tensor& a, const Tensor& b,
                std::optional<int64_t> given_dim) {
  if (const Autocast cast{if_mixed(kWidenOnGpu, a, b), destination}) {
    return cross_to(name, destination, cast(a), cast(b), given_dim);
  }
  const Device device = common_device(name, {a, b});
  const int64_t dim = cross_dim(a, b, given_dim);
  const Dims sizes = broadcast_sizes(name, a.sizes(), b.sizes());
  const ScalarType dtype = a.dtype();
  check_same_dtype(name, a, b, destination);
  SPOOLGRAD_REQUIRE(dtype != kBool, name, "bool is not supported; convert with to(kInt64)");
  if (const ScalarType wide = compute_dtype(dtype); wide != dtype) {
    return deliver_as(name, destination, cross(a.to(wide), b.to(wide), dim), dtype);
  }

  Write write(name, destination, {a, b}, sizes, dtype, device, Write::kAnyStrides);
  return run(Cross{dim}, a, b, &write);
}

}  // namespace
}  // namespace detail

SPOOLGRAD_NO_IN_PLACE(cross, (const Tensor& other, std::optional<int64_t> dim),
                      detail::cross_to(called, to, self, other, dim))

}  // namespace spoolgrad
