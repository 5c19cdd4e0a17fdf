#include <spoolgrad/ops/sort.h>

#include <limits>
#include "autograd/src/engine/write.h"
#include "core/src/dtypes.h"
#include "ops/src/checks.h"
#include "ops/src/kernels/backends.h"
#include "ops/src/kernels/sort.h"
#include "ops/src/reduce/reduction.h"

// The order is always stable and sorted, so the arguments `stable` and `sorted` change nothing.

namespace spoolgrad {
namespace {

using detail::deliver;
using detail::make_tensor;
using detail::writes;
using Pair = std::tuple<Tensor, Tensor>;
using OutPair = std::tuple<Tensor&, Tensor&>;

/// The first `k` elements along `dim` in sorted order, or all of them, and their positions.
Pair first_in_order(const char* operation, const Tensor& self, std::optional<int64_t> k,
                    int64_t dim, bool descending) {
  dim = detail::wrap_dim(operation, dim, self);
  detail::check_ordered(operation, self);
  const kernels::Axis axis(self.sizes(), dim);
  SPOOLGRAD_REQUIRE(!k || (*k >= 0 && *k <= axis.length), operation, "k must be from 0 to ",
                    axis.length, " along dimension ", dim, " of ", self.sizes(), ", not ", *k);
  detail::Dims sizes = self.sizes();
  const int64_t count = k && !sizes.empty() ? *k : axis.length;
  if (!sizes.empty()) sizes[dim] = count;

  const Tensor x = detail::row_major(self).to(detail::compute_dtype(self.dtype()));
  Tensor values = make_tensor(operation, sizes, x.dtype(), x.device());
  Tensor indices = make_tensor(operation, sizes, kInt64, x.device());
  if (values.numel() > 0) {
    const Tensor scratch = make_tensor(operation, {values.numel(), 4}, kInt64, x.device());
    detail::launch(operation, x.device(), kernels::Sort{axis, count, descending, x.dtype()},
                   {writes(values), writes(indices), writes(scratch), detail::reads(x)});
  }
  values = values.to(self.dtype());
  detail::record_selection(operation, self, dim, values, indices);
  return {std::move(values), std::move(indices)};
}

}  // namespace

Pair sort(const Tensor& self, int64_t dim, bool descending) {
  return first_in_order("sort", self, nullopt, dim, descending);
}
Tensor argsort(const Tensor& self, int64_t dim, bool descending) {
  return std::get<1>(first_in_order("argsort", self, nullopt, dim, descending));
}
Pair topk(const Tensor& self, int64_t k, int64_t dim, bool largest, bool /*sorted*/) {
  return first_in_order("topk", self, k, dim, largest);
}

// The other forms.

Pair sort(const Tensor& self, std::optional<bool> /*stable*/, int64_t dim, bool descending) {
  return sort(self, dim, descending);
}
Tensor argsort(const Tensor& self, bool /*stable*/, int64_t dim, bool descending) {
  return argsort(self, dim, descending);
}

OutPair sort_out(Tensor& values, Tensor& indices, const Tensor& self, int64_t dim,
                 bool descending) {
  return deliver("sort", values, indices, sort(self, dim, descending));
}
OutPair sort_out(Tensor& values, Tensor& indices, const Tensor& self, std::optional<bool> stable,
                 int64_t dim, bool descending) {
  return deliver("sort", values, indices, sort(self, stable, dim, descending));
}
Tensor& argsort_out(Tensor& out, const Tensor& self, bool stable, int64_t dim, bool descending) {
  return deliver("argsort", out, argsort(self, stable, dim, descending));
}
OutPair topk_out(Tensor& values, Tensor& indices, const Tensor& self, int64_t k, int64_t dim,
                 bool largest, bool sorted) {
  return deliver("topk", values, indices, topk(self, k, dim, largest, sorted));
}

Pair Tensor::sort(int64_t dim, bool descending) const {
  return spoolgrad::sort(*this, dim, descending);
}
Pair Tensor::sort(std::optional<bool> stable, int64_t dim, bool descending) const {
  return spoolgrad::sort(*this, stable, dim, descending);
}
Tensor Tensor::argsort(int64_t dim, bool descending) const {
  return spoolgrad::argsort(*this, dim, descending);
}
Tensor Tensor::argsort(bool stable, int64_t dim, bool descending) const {
  return spoolgrad::argsort(*this, stable, dim, descending);
}
Pair Tensor::topk(int64_t k, int64_t dim, bool largest, bool sorted) const {
  return spoolgrad::topk(*this, k, dim, largest, sorted);
}

// Medians.

Pair median(const Tensor& self, int64_t dim, bool keepdim) {
  dim = detail::wrap_dim("median", dim, self);
  if (self.dim() == 0) return median(self.unsqueeze(0), 0, false);
  const int64_t length = self.size(dim);
  SPOOLGRAD_REQUIRE(length > 0, "median", "dimension ", dim, " of ", self.sizes(),
                    " has no elements");
  const Tensor x = self.detach();
  const Tensor order = std::get<1>(first_in_order("median", x, nullopt, dim, false));
  // NaNs are sorted last, so the first of them comes right after the numbers.
  const Tensor numbers = x.eq(x).sum(dim, true);
  const Tensor positions =
      order.gather(dim, numbers.masked_fill(numbers.eq(length), (length - 1) / 2));
  const Tensor values = self.gather(dim, positions);
  return keepdim ? Pair(values, positions) : Pair(values.squeeze(dim), positions.squeeze(dim));
}

Tensor median(const Tensor& self) {
  const Tensor flat = self.reshape({self.impl("median").numel});
  Tensor middle = std::get<0>(median(flat.detach(), 0));
  if (!self.requires_grad()) return middle;
  // Equal elements share the gradient, as they do in amax. The others are put below them, so a
  // negative median, which may be -inf, is first turned round.
  const Tensor sign = middle.new_ones({}).masked_fill(middle.lt(0), -1);
  const Tensor differs = flat.gt(middle).logical_or(flat.lt(middle));
  constexpr double kLowest = -std::numeric_limits<double>::infinity();
  return flat.mul(sign).masked_fill(differs, kLowest).amax(0).mul(sign);
}

Tensor Tensor::median() const { return spoolgrad::median(*this); }
Pair Tensor::median(int64_t dim, bool keepdim) const {
  return spoolgrad::median(*this, dim, keepdim);
}

}  // namespace spoolgrad
