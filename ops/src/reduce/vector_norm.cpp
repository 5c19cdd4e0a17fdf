#include "ops/src/reduce/vector_norm.h"

#include <spoolgrad/ops/reduce.h>

#include <cmath>

#include "autograd/src/inspect/watcher.h"
#include "core/src/dtypes.h"
#include "core/src/layout.h"
#include "ops/src/elementwise/apply.h"
#include "ops/src/lane/range.h"
#include "ops/src/reduce/reduction.h"

namespace spoolgrad {
namespace detail {
namespace {

/// The norms of `x`, whose elements are first converted to `read_as`. Records nothing.
ScaledNorm measure_norms(const Tensor& x, ScalarType read_as, double p, const ReducedShape& shape) {
  SPOOLGRAD_REQUIRE(shape.count > 0 || (p >= 0 && std::isfinite(p)), "norm", "p = ", p,
                    " needs an element, but a reduced dimension of ", x.sizes(), " is empty");
  const InnerSteps inner;
  const ScalarType dtype = toRealValueType(compute_dtype(read_as));
  const auto fold = [&](Fold kind, Term term, const PerResult& numbers = {}) {
    return reduce("norm", x, shape, {kind, read_as, dtype, dtype, term, 1, p}, numbers);
  };
  const Tensor scale = make_tensor("norm", shape.result, dtype, x.device());
  if (p == 1) return {fold(Fold::kSum, Term::kMagnitude, {.scales = scale}), scale};
  if (p == 2) {
    const Term term = x.is_complex() ? Term::kMagnitude : Term::kElement;
    return {fold(Fold::kNorm, term, {.scales = scale}), scale};
  }

  scale.fill_(1);
  if (p == 0) return {reduce("norm", x, shape, {Fold::kSum, kBool, kInt64, dtype}), scale};
  const auto extreme = [&] { return fold(p > 0 ? Fold::kMax : Fold::kMin, Term::kMagnitude); };
  if (std::isinf(p)) return {extreme(), scale};

  // Divided by the element that counts most, no term is above 1. Low powers are in range anyway.
  const bool is_low = std::abs(p) <= 0.5;
  const Tensor unit = is_low ? scale.clone() : extreme().nan_to_num_(1, 1);
  unit.masked_fill_(unit == 0, 1);
  const Tensor sum = fold(Fold::kSum, Term::kPower, {unit});
  const Tensor root = sum.pow(1 / p);
  const Tensor norm = root * unit;
  scale.masked_fill_(norm.isinf(), scale_down_of(dtype));
  scale.masked_fill_((norm > 0) & (norm < smallest_normal_of(dtype)), 1 / scale_down_of(dtype));
  return {is_low ? (sum * scale.pow(p)).pow(1 / p) : root * (unit * scale), scale};
}

/// x / norm, in one pass. Adding -0 changes no number, not even a zero's sign.
Tensor divided_by(const Tensor& x, const ScaledNorm& norm) {
  return apply<formulas::Addcdiv>({Scalar(-0.0), x, norm.length, norm.scale});
}

/// The derivative of the norm by each element. At 0, where there is none, it is taken as 0.
Tensor norm_slope(const Tensor& x, double p, const ScaledNorm& norm, IntArrayRef kept) {
  if (p == 0) return x.sgn() * 0;
  if (p == 1) return x.sgn();
  if (std::isinf(p)) {
    // Rounding may differ for a complex magnitude, so the extreme is found again among these.
    const Tensor sizes = make_alias(x).abs();
    const ScalarType dtype = sizes.dtype();
    const Tensor extreme = reduce("norm", sizes, ReducedShape(sizes, kept),
                                  {p > 0 ? Fold::kMax : Fold::kMin, dtype, dtype, dtype});
    const Tensor winners = (sizes == extreme) | sizes.isnan();
    return x.sgn().where(winners, 0) / winners.sum_to_size(kept);
  }
  const Tensor is_zero = norm.length == 0;
  Tensor direction = divided_by(x, {norm.length.masked_fill(is_zero, 1), norm.scale});
  if (p == 2) return direction;
  const Tensor is_flat = (direction == 0) | is_zero;
  return x.sgn().masked_fill(is_flat, 0) * direction.abs().masked_fill(is_flat, 1).pow(p - 1);
}

/// Records that `result` is the norm of `x`, or if `is_scaled`, the length of that.
void record_norm(const Tensor& x, const Tensor& result, double p, const ScaledNorm& norm,
                 IntArrayRef kept_sizes, bool is_scaled) {
  const Tensor length_alone = make_alias(norm.length);
  Entry* entry = record("norm", {x}, result, [p, is_scaled, kept = Dims(kept_sizes)](Step& step) {
    const Tensor input = step.saved(0);
    const ScaledNorm saved{make_alias(with_kept_dims(step.saved(1), kept)),
                           with_kept_dims(step.saved(2), kept)};
    // A second derivative must know that the length depends on the input.
    if (GradMode::is_enabled()) record_norm(input, saved.length, p, saved, kept, true);
    const Tensor grad = with_kept_dims(step.grad(), kept);
    const Tensor wide = input.to(promoteTypes(input.dtype(), saved.length.dtype()));
    return norm_slope(wide, p, saved, kept) * (is_scaled ? grad * saved.scale : grad);
  });
  if (entry == nullptr) return;
  entry->save(x);
  entry->save(length_alone);
  entry->save(norm.scale);
}

}  // namespace

double scale_down_of(ScalarType dtype) {
  return dtype == kFloat32 ? kernels::kScaleDown<float> : kernels::kScaleDown<double>;
}

double smallest_normal_of(ScalarType dtype) {
  return dtype == kFloat32 ? kernels::kSmallestNormal<float> : kernels::kSmallestNormal<double>;
}

ScaledNorm scaled_norm(const Tensor& x, double p) {
  return measure_norms(x, x.dtype(), p, ReducedShape("norm", x, {}, false));
}

Tensor unit_vectors(const Tensor& x, double p, int64_t dim, double eps) {
  const ReducedShape shape("norm", x, dim, true);
  const ScaledNorm norm = measure_norms(x, x.dtype(), p, shape);
  record_norm(x, norm.length, p, norm, shape.kept, true);
  return divided_by(x,
                    {eps > 0 ? norm.length.clamp_min(norm.scale * eps) : norm.length, norm.scale});
}

}  // namespace detail

using detail::deliver;
using OptionalScalar = std::optional<Scalar>;

Tensor norm(const Tensor& self, const OptionalScalar& p, IntArrayRef dim, bool keepdim,
            ScalarType dtype) {
  const detail::ReducedShape shape("norm", self, dim, keepdim);
  detail::check_fractional("norm", self.dtype());
  SPOOLGRAD_REQUIRE(isComplexType(dtype) == self.is_complex() && !isIntegralType(dtype, true),
                    "norm", "an input of ", self.dtype(), " cannot be measured in ", dtype,
                    "; choose a dtype of the same kind");
  SPOOLGRAD_REQUIRE(!p || !p->isComplex(), "norm", "p must be real, not ", *p);
  const double order = p ? p->toDouble() : 2;

  const detail::ScaledNorm scaled = detail::measure_norms(self, dtype, order, shape);
  Tensor result;
  {
    const detail::InnerSteps inner;
    result = (scaled.length / scaled.scale).to(toRealValueType(dtype));
  }
  detail::record_norm(self, result, order, scaled, shape.kept, false);
  return result;
}

// The other forms.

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

}  // namespace spoolgrad
