#include <spoolgrad/ops/reduce.h>

#include "autograd/src/engine/write.h"
#include "core/src/dtypes.h"
#include "ops/src/checks.h"
#include "ops/src/kernels/backends.h"
#include "ops/src/reduce/reduction.h"

// The largest and the smallest elements, their positions, and all and any.

namespace spoolgrad {
namespace {

using detail::deliver;
using detail::Fold;
using detail::ReducedShape;
using detail::Step;

ReducedShape checked_shape(const char* operation, const Tensor& self, IntArrayRef dims,
                           bool keepdim) {
  detail::check_ordered(operation, self);
  ReducedShape shape(operation, self, dims, keepdim);
  SPOOLGRAD_REQUIRE(shape.count > 0, operation,
                    "there is no element to choose, because a reduced dimension of ", self.sizes(),
                    " is empty");
  return shape;
}

kernels::Folding comparing(Fold fold, ScalarType dtype, ScalarType result) {
  return {.fold = fold, .read_as = dtype, .dtype = detail::compute_dtype(dtype), .result = result};
}

Tensor extreme(const char* operation, Fold fold, const Tensor& self, IntArrayRef dims,
               bool keepdim) {
  const ReducedShape shape = checked_shape(operation, self, dims, keepdim);
  Tensor result =
      detail::reduce(operation, self, shape, comparing(fold, self.dtype(), self.dtype()));
  auto* entry = detail::record(operation, {self}, result, [kept = shape.kept](Step& step) {
    const Tensor input = step.saved(0);
    const Tensor winners =
        input.eq(detail::with_kept_dims(step.saved(1), kept)).logical_or(input.isnan());
    return detail::with_kept_dims(step.grad(), kept)
        .div(winners.sum_to_size(kept))
        .where(winners, 0);
  });
  if (entry) {
    entry->save(self);
    entry->save_result(result);
  }
  return result;
}

/// The extremes, in the compute dtype and with no history, and their positions. With no `dim`, the
/// tensor is one line.
std::tuple<Tensor, Tensor> locate(const char* operation, Fold fold, const Tensor& self,
                                  std::optional<int64_t> dim, bool keepdim) {
  const ReducedShape shape =
      checked_shape(operation, self, dim ? IntArrayRef(*dim) : IntArrayRef(), keepdim);
  Tensor values = detail::reduce(
      operation, self, shape, comparing(fold, self.dtype(), detail::compute_dtype(self.dtype())));
  Tensor indices = detail::make_tensor(operation, shape.result, kInt64, self.device());
  if (self.numel() > 0) {
    const kernels::FindFirst kernel{shape.kept_loops(self),
                                    shape.reduced_loops(self, kernels::LoopPlan::kRowMajor),
                                    self.dtype()};
    detail::launch(operation, self.device(), kernel,
                   {detail::reads(self), detail::writes(indices), detail::reads(values)});
  }
  return {std::move(values), std::move(indices)};
}

std::tuple<Tensor, Tensor> extreme_along(const char* operation, Fold fold, const Tensor& self,
                                         int64_t dim, bool keepdim) {
  auto [values, indices] = locate(operation, fold, self, dim, keepdim);
  values = values.to(self.dtype());
  detail::record_selection(operation, self, detail::wrap_dim(operation, dim, self), values,
                           indices);
  return {std::move(values), std::move(indices)};
}

/// Of truth values, all is the minimum and any the maximum.
Tensor extreme_truth(const char* operation, Fold fold, const Tensor& self, IntArrayRef dims,
                     bool keepdim) {
  const ReducedShape shape(operation, self, dims, keepdim);
  const ScalarType dtype = self.dtype() == kUInt8 ? kUInt8 : kBool;
  if (shape.count == 0) return self.new_full(shape.result, fold == Fold::kMin, dtype);
  return detail::reduce(operation, self, shape, comparing(fold, kBool, dtype));
}

}  // namespace

Tensor max(const Tensor& self) { return extreme("max", Fold::kMax, self, {}, false); }
Tensor amax(const Tensor& self, IntArrayRef dim, bool keepdim) {
  return extreme("amax", Fold::kMax, self, dim, keepdim);
}
std::tuple<Tensor, Tensor> max(const Tensor& self, int64_t dim, bool keepdim) {
  return extreme_along("max", Fold::kMax, self, dim, keepdim);
}
Tensor argmax(const Tensor& self, std::optional<int64_t> dim, bool keepdim) {
  return std::get<1>(locate("argmax", Fold::kMax, self, dim, keepdim));
}
Tensor any(const Tensor& self, OptionalIntArrayRef dim, bool keepdim) {
  return extreme_truth("any", Fold::kMax, self, dim, keepdim);
}

Tensor min(const Tensor& self) { return extreme("min", Fold::kMin, self, {}, false); }
Tensor amin(const Tensor& self, IntArrayRef dim, bool keepdim) {
  return extreme("amin", Fold::kMin, self, dim, keepdim);
}
std::tuple<Tensor, Tensor> min(const Tensor& self, int64_t dim, bool keepdim) {
  return extreme_along("min", Fold::kMin, self, dim, keepdim);
}
Tensor argmin(const Tensor& self, std::optional<int64_t> dim, bool keepdim) {
  return std::get<1>(locate("argmin", Fold::kMin, self, dim, keepdim));
}
Tensor all(const Tensor& self, OptionalIntArrayRef dim, bool keepdim) {
  return extreme_truth("all", Fold::kMin, self, dim, keepdim);
}

// The other forms.

Tensor any(const Tensor& self) { return any(self, nullopt); }
Tensor any(const Tensor& self, int64_t dim, bool keepdim) {
  return any(self, IntArrayRef(dim), keepdim);
}
Tensor& any_out(Tensor& out, const Tensor& self) { return deliver("any", out, any(self)); }
Tensor& any_out(Tensor& out, const Tensor& self, int64_t dim, bool keepdim) {
  return deliver("any", out, any(self, dim, keepdim));
}
Tensor& any_out(Tensor& out, const Tensor& self, OptionalIntArrayRef dim, bool keepdim) {
  return deliver("any", out, any(self, dim, keepdim));
}
Tensor& max_out(Tensor& out, const Tensor& self) { return deliver("max", out, max(self)); }
std::tuple<Tensor&, Tensor&> max_out(Tensor& values, Tensor& indices, const Tensor& self,
                                     int64_t dim, bool keepdim) {
  return deliver("max", values, indices, max(self, dim, keepdim));
}
Tensor& amax_out(Tensor& out, const Tensor& self, IntArrayRef dim, bool keepdim) {
  return deliver("amax", out, amax(self, dim, keepdim));
}
Tensor& argmax_out(Tensor& out, const Tensor& self, std::optional<int64_t> dim, bool keepdim) {
  return deliver("argmax", out, argmax(self, dim, keepdim));
}

Tensor all(const Tensor& self) { return all(self, nullopt); }
Tensor all(const Tensor& self, int64_t dim, bool keepdim) {
  return all(self, IntArrayRef(dim), keepdim);
}
Tensor& all_out(Tensor& out, const Tensor& self) { return deliver("all", out, all(self)); }
Tensor& all_out(Tensor& out, const Tensor& self, int64_t dim, bool keepdim) {
  return deliver("all", out, all(self, dim, keepdim));
}
Tensor& all_out(Tensor& out, const Tensor& self, OptionalIntArrayRef dim, bool keepdim) {
  return deliver("all", out, all(self, dim, keepdim));
}
Tensor& min_out(Tensor& out, const Tensor& self) { return deliver("min", out, min(self)); }
std::tuple<Tensor&, Tensor&> min_out(Tensor& values, Tensor& indices, const Tensor& self,
                                     int64_t dim, bool keepdim) {
  return deliver("min", values, indices, min(self, dim, keepdim));
}
Tensor& amin_out(Tensor& out, const Tensor& self, IntArrayRef dim, bool keepdim) {
  return deliver("amin", out, amin(self, dim, keepdim));
}
Tensor& argmin_out(Tensor& out, const Tensor& self, std::optional<int64_t> dim, bool keepdim) {
  return deliver("argmin", out, argmin(self, dim, keepdim));
}

Tensor Tensor::max() const { return spoolgrad::max(*this); }
std::tuple<Tensor, Tensor> Tensor::max(int64_t dim, bool keepdim) const {
  return spoolgrad::max(*this, dim, keepdim);
}
Tensor Tensor::amax(IntArrayRef dim, bool keepdim) const {
  return spoolgrad::amax(*this, dim, keepdim);
}
Tensor Tensor::argmax(std::optional<int64_t> dim, bool keepdim) const {
  return spoolgrad::argmax(*this, dim, keepdim);
}
Tensor Tensor::any() const { return spoolgrad::any(*this); }
Tensor Tensor::any(int64_t dim, bool keepdim) const { return spoolgrad::any(*this, dim, keepdim); }
Tensor Tensor::any(OptionalIntArrayRef dim, bool keepdim) const {
  return spoolgrad::any(*this, dim, keepdim);
}

Tensor Tensor::min() const { return spoolgrad::min(*this); }
std::tuple<Tensor, Tensor> Tensor::min(int64_t dim, bool keepdim) const {
  return spoolgrad::min(*this, dim, keepdim);
}
Tensor Tensor::amin(IntArrayRef dim, bool keepdim) const {
  return spoolgrad::amin(*this, dim, keepdim);
}
Tensor Tensor::argmin(std::optional<int64_t> dim, bool keepdim) const {
  return spoolgrad::argmin(*this, dim, keepdim);
}
Tensor Tensor::all() const { return spoolgrad::all(*this); }
Tensor Tensor::all(int64_t dim, bool keepdim) const { return spoolgrad::all(*this, dim, keepdim); }
Tensor Tensor::all(OptionalIntArrayRef dim, bool keepdim) const {
  return spoolgrad::all(*this, dim, keepdim);
}

}  // namespace spoolgrad
