#include <spoolgrad/ops/creation.h>
#include <spoolgrad/ops/reduce.h>

#include <algorithm>
#include <limits>

#include "ops/src/checks.h"

namespace spoolgrad {

Tensor count_nonzero(const Tensor& self, std::optional<int64_t> dim) {
  const int64_t along = detail::wrap_dim("count_nonzero", dim.value_or(0), self);
  return dim ? self.ne(0).sum(along) : self.ne(0).sum();
}

Tensor bincount(const Tensor& self, const std::optional<Tensor>& weights, int64_t minlength) {
  SPOOLGRAD_CHECK(isIntegralType(self.impl("bincount").dtype, false) && self.dim() == 1,
                  "bincount: expected a vector of integers but got ", self.dtype(), " ",
                  self.sizes());
  SPOOLGRAD_CHECK(minlength >= 0, "bincount: minlength is ", minlength, " but must be 0 or more");
  const Tensor bins = self.to(kInt64);
  Tensor amounts = ones_like(bins);
  if (weights && weights->defined()) {
    detail::common_device("bincount", {self, *weights});
    SPOOLGRAD_CHECK(weights->sizes() == self.sizes() && !weights->is_complex(),
                    "bincount: the weights must be real and ", self.sizes(), ", not ",
                    weights->dtype(), " ", weights->sizes());
    amounts = weights->to(weights->dtype() == kFloat32 ? kFloat32 : kFloat64);
  }
  if (bins.numel() == 0) return amounts.new_zeros({minlength});

  const auto lowest = bins.min().item<int64_t>(), highest = bins.max().item<int64_t>();
  SPOOLGRAD_CHECK(lowest >= 0 && highest < std::numeric_limits<int64_t>::max(),
                  "bincount: there is no bin for ", lowest < 0 ? lowest : highest);
  return amounts.new_zeros({std::max(highest + 1, minlength)}).index_add(0, bins, amounts);
}

Tensor Tensor::count_nonzero(std::optional<int64_t> dim) const {
  return spoolgrad::count_nonzero(*this, dim);
}
Tensor Tensor::bincount(const std::optional<Tensor>& weights, int64_t minlength) const {
  return spoolgrad::bincount(*this, weights, minlength);
}

}  // namespace spoolgrad
