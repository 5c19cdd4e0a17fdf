#include <spoolgrad/ops/join.h>
#include <spoolgrad/ops/operators.h>
#include <spoolgrad/ops/reduce.h>
#include <spoolgrad/ops/views.h>

#include <algorithm>

#include "autograd/src/engine/write.h"
#include "autograd/src/inspect/watcher.h"
#include "core/src/dtypes.h"
#include "core/src/layout.h"
#include "core/src/log.h"
#include "ops/src/reduce/reduction.h"

// var, std and logsumexp. Each is two reductions, the first of which finds a shift for the second.

namespace spoolgrad {
namespace {

using detail::deliver;
using detail::Fold;
using detail::ReducedShape;
using detail::Step;
using detail::with_kept_dims;
using OptionalScalar = std::optional<Scalar>;

enum class Spread : uint8_t { kVariance, kDeviation };

/// The first element of each group that is reduced.
Tensor first_elements(const Tensor& x, IntArrayRef kept) {
  return detail::make_alias(x, kept, x.strides(), x.storage_offset()).to(kFloat64);
}

/// The variance or standard deviation of a real tensor, in float64.
///
/// A shift changes neither. Taking away each group's first element leaves small numbers, whose mean
/// loses no digits to rounding however far the data lies from zero. Differences are halved, so that
/// they cannot overflow.
Tensor real_spread(const char* operation, Spread spread, const Tensor& x, IntArrayRef dims,
                   const ReducedShape& shape, double freedom) {
  const auto fold = [&](Fold kind, double divisor, const detail::PerResult& shifts) {
    return detail::reduce(operation, x, shape,
                          {kind, x.dtype(), kFloat64, kFloat64, detail::Term::kDeviation, divisor},
                          shifts);
  };
  const Tensor first = x.numel() > 0 ? detail::row_major(first_elements(x, shape.kept)) : Tensor();
  const Tensor mean = x.numel() > 0 ? fold(Fold::kSum, shape.count, {first}) : Tensor();
  Tensor result = fold(spread == Spread::kVariance ? Fold::kSumOfSquares : Fold::kNorm, freedom / 4,
                       {first, mean});

  auto* entry = detail::record(
      operation, {x}, result,
      [spread, freedom, kept = shape.kept, dims = detail::Dims(dims)](Step& step) {
        const Tensor input = step.saved(0);
        if (input.numel() == 0) return step.input().zeros();
        const Tensor shifted = (input.to(kFloat64) * 0.5).sub(first_elements(input, kept), 0.5);
        const Tensor halves = shifted - shifted.mean(IntArrayRef(dims), true);
        const Tensor grad = with_kept_dims(step.grad(), kept);
        if (spread == Spread::kVariance) return halves * (grad * (4 / freedom));
        // Where there is no spread, the root has no slope, and the gradient is 0.
        const Tensor deviation = with_kept_dims(step.saved(1), kept);
        const Tensor is_flat = deviation == 0;
        return halves / deviation.masked_fill(is_flat, 1) *
               (grad * (2 / freedom)).masked_fill(is_flat, 0);
      });
  if (entry) {
    entry->save(x);
    if (spread == Spread::kDeviation) entry->save_result(result);
  }
  return result;
}

Tensor spread_of(Spread spread, const Tensor& self, IntArrayRef dims,
                 const OptionalScalar& correction, bool keepdim) {
  const char* operation = spread == Spread::kVariance ? "var" : "std";
  const ReducedShape shape(operation, self, dims, keepdim);
  detail::check_fractional(operation, self.dtype());
  const Scalar lost = correction.value_or(1);
  SPOOLGRAD_REQUIRE(!lost.isComplex(), operation, "the correction must be real, not ", lost);
  const double freedom = std::max(static_cast<double>(shape.count) - lost.toDouble(), 0.0);
  if (freedom == 0) {
    detail::warn(str(operation, ": a correction of ", lost, " leaves no degree of freedom among ",
                     shape.count, " elements, so the result is not finite"));
  }

  const auto of = [&](const Tensor& x) {
    return real_spread(operation, spread, x, dims, shape, freedom);
  };
  if (!self.is_complex()) return of(self).to(self.dtype());
  const Tensor parts = stack({of(real(self)), of(imag(self))});
  return (spread == Spread::kVariance ? parts.sum(0) : parts.norm(2, 0))
      .to(toRealValueType(self.dtype()));
}

}  // namespace

Tensor var(const Tensor& self, OptionalIntArrayRef dim, const OptionalScalar& correction,
           bool keepdim) {
  return spread_of(Spread::kVariance, self, dim, correction, keepdim);
}

Tensor std(const Tensor& self, OptionalIntArrayRef dim, const OptionalScalar& correction,
           bool keepdim) {
  return spread_of(Spread::kDeviation, self, dim, correction, keepdim);
}

Tensor logsumexp(const Tensor& self, IntArrayRef dim, bool keepdim) {
  const char* name = "logsumexp";
  const ReducedShape shape(name, self, dim, keepdim);
  const ScalarType dtype = isIntegralType(self.dtype(), true) ? kFloat32 : self.dtype();
  const ScalarType wide = detail::compute_dtype(dtype), part = toRealValueType(wide);
  if (shape.count == 0) return self.sum(dim, keepdim, dtype).log();

  Tensor peak, result;
  {
    const detail::InnerSteps inner;
    // Any shift gives the same result. An infinite one would give NaN.
    const Tensor real_parts = real(detail::make_alias(self));
    peak = detail::reduce(name, real_parts, shape, {Fold::kMax, part, part, wide});
    real(peak).nan_to_num_(0, 0, 0);
    const Tensor sum = detail::reduce(
        name, self, shape, {Fold::kSum, wide, wide, wide, detail::Term::kExponential}, {peak});
    result = sum.log_().add_(peak).to(dtype);
  }
  auto* entry = detail::record(name, {self}, result, [wide, kept = shape.kept](Step& step) {
    // The softmax. Where all elements are -inf, none has a share, and 0 / 0 must not say NaN.
    const Tensor powers = (step.saved(0).to(wide) - with_kept_dims(step.saved(1), kept)).exp();
    const Tensor sum = powers.sum_to_size(kept);
    return (powers / sum.masked_fill(sum == 0, 1)).conj() * with_kept_dims(step.grad(), kept);
  });
  if (entry) {
    entry->save(self);
    entry->save(peak);
  }
  return result;
}

// The other forms.

Tensor var(const Tensor& self, OptionalIntArrayRef dim, bool unbiased, bool keepdim) {
  return var(self, dim, Scalar(unbiased ? 1 : 0), keepdim);
}
Tensor var(const Tensor& self, bool unbiased) { return var(self, nullopt, unbiased); }
Tensor var(const Tensor& self, int dim) { return var(self, IntArrayRef{dim}); }
Tensor& var_out(Tensor& out, const Tensor& self, OptionalIntArrayRef dim,
                const OptionalScalar& correction, bool keepdim) {
  return deliver("var", out, var(self, dim, correction, keepdim));
}
Tensor& var_out(Tensor& out, const Tensor& self, OptionalIntArrayRef dim, bool unbiased,
                bool keepdim) {
  return deliver("var", out, var(self, dim, unbiased, keepdim));
}

Tensor std(const Tensor& self, OptionalIntArrayRef dim, bool unbiased, bool keepdim) {
  return std(self, dim, Scalar(unbiased ? 1 : 0), keepdim);
}
Tensor std(const Tensor& self, bool unbiased) { return std(self, nullopt, unbiased); }
Tensor std(const Tensor& self, int dim) { return std(self, IntArrayRef{dim}); }
Tensor& std_out(Tensor& out, const Tensor& self, OptionalIntArrayRef dim,
                const OptionalScalar& correction, bool keepdim) {
  return deliver("std", out, std(self, dim, correction, keepdim));
}
Tensor& std_out(Tensor& out, const Tensor& self, OptionalIntArrayRef dim, bool unbiased,
                bool keepdim) {
  return deliver("std", out, std(self, dim, unbiased, keepdim));
}

Tensor& logsumexp_out(Tensor& out, const Tensor& self, IntArrayRef dim, bool keepdim) {
  return deliver("logsumexp", out, logsumexp(self, dim, keepdim));
}

Tensor Tensor::var(bool unbiased) const { return spoolgrad::var(*this, unbiased); }
Tensor Tensor::var(OptionalIntArrayRef dim, bool unbiased, bool keepdim) const {
  return spoolgrad::var(*this, dim, unbiased, keepdim);
}
Tensor Tensor::var(OptionalIntArrayRef dim, const OptionalScalar& correction, bool keepdim) const {
  return spoolgrad::var(*this, dim, correction, keepdim);
}
Tensor Tensor::std(bool unbiased) const { return spoolgrad::std(*this, unbiased); }
Tensor Tensor::std(OptionalIntArrayRef dim, bool unbiased, bool keepdim) const {
  return spoolgrad::std(*this, dim, unbiased, keepdim);
}
Tensor Tensor::std(OptionalIntArrayRef dim, const OptionalScalar& correction, bool keepdim) const {
  return spoolgrad::std(*this, dim, correction, keepdim);
}
Tensor Tensor::logsumexp(IntArrayRef dim, bool keepdim) const {
  return spoolgrad::logsumexp(*this, dim, keepdim);
}

}  // namespace spoolgrad
