#include <spoolgrad/ops/sort.h>

#include <limits>

#include "ops/src/kernels/sort.h"
#include "ops/src/reduce/reduction.h"

// The order is always stable and sorted, so the arguments `stable` and `sorted` change nothing.

namespace spoolgrad {
namespace detail {
namespace {

/// The first `k` elements along `dim` in sorted order, and their positions.
struct Sort {
  static constexpr Op op{"sort", "x", "y = x[order]", "∇x = 0, then ∇x[order] = ∇y"};
  const char* name;
  int64_t k, dim;
  bool descending;
  SPOOLGRAD_ATTRIBUTES(k, dim, descending)

  Selected forward(const Tensor& input) const {
    const Tensor x = row_major(input).to(compute_dtype(input.dtype()));
    Dims sizes = x.sizes();
    if (!sizes.empty()) sizes[dim] = k;
    const Tensor values = make_tensor(name, sizes, x.dtype(), x.device());
    const Tensor indices = make_tensor(name, sizes, kInt64, x.device());
    if (values.numel() > 0) {
      const Tensor scratch = make_tensor(name, {values.numel(), 4}, kInt64, x.device());
      launch(name, x.device(), kernels::Sort{{x.sizes(), dim}, k, descending, x.dtype()},
             {writes(values), writes(indices), writes(scratch), reads(x)});
    }
    return {values.to(input.dtype()), {indices}};
  }
  Tensor backward(Step& step) const { return gradient_of_selected(step, dim); }
};

/// With no `k`, all the elements.
std::tuple<Tensor, Tensor> sorted_prefix(const char* name, const Tensor& self,
                                         std::optional<int64_t> k, int64_t dim, bool descending) {
  dim = wrap_dim(name, dim, self);
  check_ordered(name, self);
  const int64_t length = self.dim() == 0 ? 1 : self.size(dim);
  SPOOLGRAD_REQUIRE(!k || (*k >= 0 && *k <= length), name, "k must be from 0 to ", length,
                    " along dimension ", dim, " of ", self.sizes(), ", not ", *k);
  Selected sorted = run(Sort{name, k && self.dim() > 0 ? *k : length, dim, descending}, self);
  report_function("argsort", {self}, sorted.saved[0], "dim, descending", dim, descending);
  return as_tuple(std::move(sorted));
}

}  // namespace
}  // namespace detail

using detail::sorted_prefix;

using Pair = std::tuple<Tensor, Tensor>;

Pair sort(const Tensor& self, int64_t dim, bool descending) {
  return sorted_prefix("sort", self, nullopt, dim, descending);
}
Tensor argsort(const Tensor& self, int64_t dim, bool descending) {
  return std::get<1>(sorted_prefix("argsort", self, nullopt, dim, descending));
}
Pair topk(const Tensor& self, int64_t k, int64_t dim, bool largest, bool /*sorted*/) {
  return sorted_prefix("topk", self, k, dim, largest);
}

// The other forms.

Pair sort(const Tensor& self, std::optional<bool> /*stable*/, int64_t dim, bool descending) {
  return sort(self, dim, descending);
}
Tensor argsort(const Tensor& self, bool /*stable*/, int64_t dim, bool descending) {
  return argsort(self, dim, descending);
}

SPOOLGRAD_METHOD_AND_OUT_WITH_INDICES(sort, (int64_t dim, bool descending), (dim, descending))
SPOOLGRAD_METHOD_AND_OUT_WITH_INDICES(sort, (optional<bool> stable, int64_t dim, bool descending),
                                      (stable, dim, descending))
SPOOLGRAD_METHOD(argsort, (int64_t dim, bool descending), (dim, descending))
SPOOLGRAD_METHOD_AND_OUT(argsort, (bool stable, int64_t dim, bool descending),
                         (stable, dim, descending))
SPOOLGRAD_METHOD_AND_OUT_WITH_INDICES(topk, (int64_t k, int64_t dim, bool largest, bool sorted),
                                      (k, dim, largest, sorted))

// Medians.

Pair median(const Tensor& self, int64_t dim, bool keepdim) {
  dim = wrap_dim("median", dim, self);
  if (self.dim() == 0) return median(self.unsqueeze(0), 0, false);
  const int64_t length = self.size(dim);
  SPOOLGRAD_REQUIRE(length > 0, "median", "dimension ", dim, " of ", self.sizes(),
                    " has no elements");
  const Tensor x = self.detach();
  const Tensor order = std::get<1>(sorted_prefix("median", x, nullopt, dim, false));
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
  // Equal elements share the gradient, as they do in amax. The others are masked with -inf, so a
  // negative median, which may be -inf too, is negated first.
  const Tensor sign = middle.new_ones({}).masked_fill(middle.lt(0), -1);
  const Tensor differs = flat.gt(middle).logical_or(flat.lt(middle));
  constexpr double kLowest = -std::numeric_limits<double>::infinity();
  return flat.mul(sign).masked_fill(differs, kLowest).amax(0).mul(sign);
}

SPOOLGRAD_METHOD(median, (), ())
SPOOLGRAD_METHOD(median, (int64_t dim, bool keepdim), (dim, keepdim))

}  // namespace spoolgrad
