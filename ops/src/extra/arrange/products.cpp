#include <spoolgrad/ops/creation.h>
#include <spoolgrad/ops/extra/arrange.h>
#include <spoolgrad/ops/join.h>

#include <algorithm>

#include "ops/src/autocast.h"
#include "ops/src/operation.h"

namespace spoolgrad {
namespace {

/// `x` as a matrix, with a column for each position in the dimensions `summed`. The sizes of the
/// others are added to `kept`.
Tensor with_summed_last(const Tensor& x, IntArrayRef summed, Dims& kept) {
  Dims order;
  int64_t rows = 1, columns = 1;
  for (int64_t d = 0; d < x.dim(); ++d) {
    if (std::ranges::find(summed, d) != summed.end()) continue;
    order.push_back(d);
    kept.push_back(x.size(d));
    rows *= x.size(d);
  }
  order.append(summed);
  for (const int64_t d : summed) columns *= x.size(d);
  return x.permute(order).reshape({rows, columns});
}

}  // namespace

Tensor kron(const Tensor& self, const Tensor& other) {
  const auto rank = static_cast<int64_t>(
      std::max(self.impl("kron").sizes.size(), other.impl("kron").sizes.size()));
  if (rank > 0) detail::common_device("kron", {self, other});
  // Broadcast [a, 1, b, 1] against [1, c, 1, d], and merge each pair of dimensions.
  Dims outer, inner, sizes;
  for (int64_t d = -rank; d < 0; ++d) {
    const int64_t a = -d <= self.dim() ? self.size(d) : 1,
                  b = -d <= other.dim() ? other.size(d) : 1;
    outer.append(Dims{a, 1});
    inner.append(Dims{1, b});
    sizes.push_back(detail::checked_numel("kron", {a, b}));
  }
  return self.reshape(outer).mul(other.reshape(inner)).reshape(sizes);
}
SPOOLGRAD_METHOD(kron, (const Tensor& other), (other))

Tensor tensordot(const Tensor& self, const Tensor& other, IntArrayRef dims_self,
                 IntArrayRef dims_other) {
  const char* name = "tensordot";
  detail::common_device(name, {self, other});
  // Under libtorch's autocast it is a product on the CPU, but only promotes on a GPU.
  if (const Autocast cast{{kLower.on_cpu, if_mixed(kWiden, self, other).on_cuda}})
    return tensordot(cast(self), cast(other), dims_self, dims_other);
  detail::check_same_dtype(name, self, other);
  SPOOLGRAD_REQUIRE(dims_self.size() == dims_other.size(), name, "the dimensions ", dims_self,
                    " and ", dims_other, " must pair up");
  SPOOLGRAD_REQUIRE(dims_self.empty() || (self.dim() > 0 && other.dim() > 0), name,
                    "a 0-dim tensor has no dimension to sum over");
  const Dims left_dims = detail::distinct_dims(name, self, dims_self);
  const Dims right_dims = detail::distinct_dims(name, other, dims_other);

  Tensor left = self, right = other;
  for (size_t i = 0; i < left_dims.size(); ++i) {
    const int64_t a = self.size(left_dims[i]), b = other.size(right_dims[i]);
    if (a == b) continue;
    SPOOLGRAD_REQUIRE(a == 1 || b == 1, name, "dimension ", left_dims[i], " of ", self.sizes(),
                      " and dimension ", right_dims[i], " of ", other.sizes(),
                      " must have one size");
    // A size of 1 broadcasts, and so factors out of the sum.
    Tensor& longer = a == 1 ? right : left;
    longer = longer.sum(a == 1 ? right_dims[i] : left_dims[i], true, longer.dtype());
  }
  Dims sizes;
  left = with_summed_last(left, left_dims, sizes);
  right = with_summed_last(right, right_dims, sizes);
  return left.mm(right.t()).view(sizes);
}

Tensor cartesian_prod(TensorList tensors) {
  const char* name = "cartesian_prod";
  SPOOLGRAD_REQUIRE(!tensors.empty(), name, "the list of tensors is empty");
  for (const Tensor& tensor : tensors) {
    detail::common_device(name, {tensors[0], tensor});
    detail::check_same_dtype(name, tensors[0], tensor);
    SPOOLGRAD_REQUIRE(tensor.dim() == 1, name, "expected vectors but got ", tensor.sizes());
  }
  return tensors.size() == 1 ? tensors[0] : stack(meshgrid(tensors), -1).flatten(0, -2);
}

}  // namespace spoolgrad
