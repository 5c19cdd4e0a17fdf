#include <spoolgrad/ops/operators.h>
#include <spoolgrad/ops/reduce.h>
#include <spoolgrad/ops/views.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "autograd/src/inspect/watcher.h"
#include "autograd/src/write.h"
#include "core/src/dtypes.h"
#include "core/src/layout.h"
#include "core/src/log.h"
#include "ops/src/reduction.h"

// var, std, norm and logsumexp. They are composed, so their derivatives follow by themselves.

namespace spoolgrad {
namespace {

using detail::deliver;
using detail::ReducedShape;
using OptionalScalar = std::optional<Scalar>;

constexpr double kInfinity = std::numeric_limits<double>::infinity();

/// Checks for a floating or complex dtype.
void check_fractional(const char* operation, ScalarType dtype) {
  SPOOLGRAD_CHECK(!isIntegralType(dtype, true), operation,
                  ": the input must be floating or complex, not ", dtype,
                  "; convert it with to(kFloat32)");
}

/// The sum of |x|^2, divided by `divisor`.
Tensor sum_of_squares(const char* operation, const Tensor& x, const ReducedShape& shape,
                      double divisor) {
  if (x.is_complex()) {
    return sum_of_squares(operation, real(x), shape, divisor) +
           sum_of_squares(operation, imag(x), shape, divisor);
  }
  Tensor result = detail::reduce(operation, detail::Fold::kSumOfSquares, x, shape, divisor);
  auto* entry = detail::record(
      "sum_of_squares", {x}, result, [kept = shape.kept, divisor](detail::Step& step) {
        return step.saved() * (detail::with_kept_dims(step.grad(), kept) * (2 / divisor));
      });
  if (entry) entry->save(x);
  return result;
}

/// x^exponent for x >= 0. Its gradient at 0 is 0, where the formula may give infinity or NaN.
Tensor power_flat_at_zero(const Tensor& x, double exponent) {
  const auto power = [exponent](const Tensor& base) {
    return exponent == 0.5 ? base.sqrt() : base.pow(exponent);
  };
  if (!detail::is_recorded({x})) return power(x);
  const Tensor is_zero = x == 0;
  return power(x.masked_fill(is_zero, 1)).masked_fill(is_zero, exponent > 0 ? 0 : kInfinity);
}

/// The variance, in float64: the squares of float32 numbers may not fit where the result does.
Tensor variance(const char* operation, const Tensor& self, IntArrayRef dims,
                const OptionalScalar& correction, bool keepdim) {
  const ReducedShape shape(operation, self, dims, keepdim);
  check_fractional(operation, self.dtype());
  const Scalar lost = correction.value_or(1);
  SPOOLGRAD_CHECK(!lost.isComplex(), operation, ": the correction must be real, not ", lost);
  const double freedom = std::max(static_cast<double>(shape.count) - lost.toDouble(), 0.0);
  if (freedom == 0) {
    detail::warn(str(operation, ": a correction of ", lost, " leaves no degree of freedom among ",
                     shape.count, " elements, so the result is not finite"));
  }

  // A shift changes no variance. Taking away each group's first element leaves small numbers,
  // whose mean loses no digits to rounding however far the data lies from zero. Data that has just
  // been widened has digits to spare.
  Tensor x = self.to(promoteTypes(self.dtype(), kFloat64));
  if (x.numel() > 0) {
    if (x.dtype() == self.dtype()) {
      x = x - detail::make_alias(x, shape.kept, x.strides(), x.storage_offset());
    }
    x.sub_(x.mean(dims, true));
  }
  return sum_of_squares(operation, x, shape, freedom);
}

Tensor magnitude_norm(const Tensor& magnitude, double p, IntArrayRef dims, bool keepdim) {
  if (p == 0) return magnitude.masked_fill(magnitude != 0, 1).sum(dims, keepdim);
  if (p == 1) return magnitude.sum(dims, keepdim);
  if (p == kInfinity) return magnitude.amax(dims, keepdim);
  if (p == -kInfinity) return magnitude.amin(dims, keepdim);
  return power_flat_at_zero(power_flat_at_zero(magnitude, p).sum(dims, keepdim), 1 / p);
}

}  // namespace

Tensor var(const Tensor& self, OptionalIntArrayRef dim, const OptionalScalar& correction,
           bool keepdim) {
  const Tensor result = variance("var", self, dim, correction, keepdim);
  return result.to(toRealValueType(self.dtype()));
}

Tensor std(const Tensor& self, OptionalIntArrayRef dim, const OptionalScalar& correction,
           bool keepdim) {
  const Tensor square = variance("std", self, dim, correction, keepdim);
  return power_flat_at_zero(square, 0.5).to(toRealValueType(self.dtype()));
}

Tensor norm(const Tensor& self, const OptionalScalar& p, IntArrayRef dim, bool keepdim,
            ScalarType dtype) {
  const ReducedShape shape("norm", self, dim, keepdim);
  check_fractional("norm", self.dtype());
  SPOOLGRAD_CHECK(isComplexType(dtype) == self.is_complex() && !isIntegralType(dtype, true),
                  "norm: an input of ", self.dtype(), " cannot be measured in ", dtype,
                  "; choose a dtype of the same kind");
  SPOOLGRAD_CHECK(!p || !p->isComplex(), "norm: p must be real, not ", *p);
  const double order = p ? p->toDouble() : 2;
  SPOOLGRAD_CHECK(shape.count > 0 || (order >= 0 && order < kInfinity), "norm: p = ", order,
                  " needs an element, but a reduced dimension of ", self.sizes(), " is empty");

  const Tensor x = self.to(dtype).to(detail::compute_dtype(dtype));
  const Tensor result = order == 2 ? power_flat_at_zero(sum_of_squares("norm", x, shape, 1), 0.5)
                                   : magnitude_norm(x.abs(), order, dim, keepdim);
  return result.to(toRealValueType(dtype));
}

Tensor logsumexp(const Tensor& self, IntArrayRef dim, bool keepdim) {
  const ReducedShape shape("logsumexp", self, dim, keepdim);
  const ScalarType dtype = isIntegralType(self.dtype(), true) ? kFloat32 : self.dtype();
  const Tensor x = self.to(detail::compute_dtype(dtype));
  if (shape.count == 0) return x.sum(dim, keepdim).log().to(dtype);

  // Any shift gives the same result, so it needs no gradient. An infinite one would give NaN.
  const Tensor peak = real(detail::make_alias(x)).amax(dim, true).nan_to_num(0, 0, 0);
  return detail::as_one_operation("logsumexp", {self}, [&] {
    return ((x - peak).exp().sum(dim, keepdim).log() + peak.reshape(shape.result)).to(dtype);
  });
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

Tensor norm(const Tensor& self, const Scalar& p) { return norm(self, p, IntArrayRef()); }
Tensor norm(const Tensor& self, const OptionalScalar& p, ScalarType dtype) {
  return norm(self, p, IntArrayRef(), false, dtype);
}
Tensor norm(const Tensor& self, const OptionalScalar& p, IntArrayRef dim, bool keepdim) {
  return norm(self, p, dim, keepdim, self.impl("norm").dtype);
}
Tensor& norm_out(Tensor& out, const Tensor& self, const Scalar& p) {
  return deliver("norm", out, norm(self, p));
}
Tensor& norm_out(Tensor& out, const Tensor& self, const OptionalScalar& p, ScalarType dtype) {
  return deliver("norm", out, norm(self, p, dtype));
}
Tensor& norm_out(Tensor& out, const Tensor& self, const OptionalScalar& p, IntArrayRef dim,
                 bool keepdim) {
  return deliver("norm", out, norm(self, p, dim, keepdim));
}
Tensor& norm_out(Tensor& out, const Tensor& self, const OptionalScalar& p, IntArrayRef dim,
                 bool keepdim, ScalarType dtype) {
  return deliver("norm", out, norm(self, p, dim, keepdim, dtype));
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
Tensor Tensor::norm(const Scalar& p) const { return spoolgrad::norm(*this, p); }
Tensor Tensor::norm(const OptionalScalar& p, ScalarType dtype) const {
  return spoolgrad::norm(*this, p, dtype);
}
Tensor Tensor::norm(const OptionalScalar& p, IntArrayRef dim, bool keepdim) const {
  return spoolgrad::norm(*this, p, dim, keepdim);
}
Tensor Tensor::norm(const OptionalScalar& p, IntArrayRef dim, bool keepdim,
                    ScalarType dtype) const {
  return spoolgrad::norm(*this, p, dim, keepdim, dtype);
}
Tensor Tensor::logsumexp(IntArrayRef dim, bool keepdim) const {
  return spoolgrad::logsumexp(*this, dim, keepdim);
}

}  // namespace spoolgrad
