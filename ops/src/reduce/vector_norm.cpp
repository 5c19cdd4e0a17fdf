#include "ops/src/reduce/vector_norm.h"

#include <spoolgrad/ops/reduce.h>

#include <cmath>

#include "ops/src/autocast.h"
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

  // Divide by the element with the largest term, so that none overflows. Low powers cannot.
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

constexpr Op kNorm{"norm", "x", "y = (Σ |x| ^ p) ^ (1 / p)",
                   "∇x = ∇y · sgn x · (|x| / y) ^ (p − 1)",
                   "For p = 2 that is ∇y · x / y. Where y is 0, ∇x is 0. For p = ±∞, y is the "
                   "largest or smallest |x|; for p = 0, the number that are not 0."};
constexpr Op kScaledNorm{"scaled_norm", "x", "y = s · n,  n = (Σ |x| ^ p) ^ (1 / p)",
                         "∇x = ∇y · s · sgn x · (|x| / n) ^ (p − 1)",
                         "s is 1, unless n overflows or is denormal. Where n is 0, ∇x is 0."};

/// Saves the input, and the length and the scale of its norm. If `kScaled`, the result is that
/// length.
template <bool kScaled>
struct VectorNorm {
  static constexpr const Op& op = kScaled ? kScaledNorm : kNorm;
  static constexpr const char* name = "norm";
  static constexpr Saves saves = kInput;
  double p;
  Dims kept;
  SPOOLGRAD_ATTRIBUTES(p, kept)

  WithSaved<2> forward(const Tensor& x, const ReducedShape& shape, ScalarType dtype) const {
    const ScaledNorm norm = measure_norms(x, dtype, p, shape);
    if (kScaled) return forward(x, norm);
    return {(norm.length / norm.scale).to(toRealValueType(dtype)), {norm.length, norm.scale}};
  }
  /// For a length that is known already.
  WithSaved<2> forward(const Tensor& x, const ScaledNorm& norm) const {
    return {norm.length, {is_recorded({x}) ? make_alias(norm.length) : Tensor(), norm.scale}};
  }
  Tensor backward(Step& step) const {
    const Tensor x = step.saved(0);
    const ScaledNorm norm{make_alias(with_kept_dims(step.saved(1), kept)),
                          with_kept_dims(step.saved(2), kept)};
    // A second derivative must know that the length depends on the input.
    if (GradMode::is_enabled()) run(VectorNorm<true>{p, kept}, x, norm);
    const Tensor grad = with_kept_dims(step.grad(), kept);
    const Tensor wide = x.to(promoteTypes(x.dtype(), norm.length.dtype()));
    return norm_slope(wide, p, norm, kept) * (kScaled ? grad * norm.scale : grad);
  }
};

}  // namespace

double scale_down_of(ScalarType dtype) {
  return dtype == kFloat32 ? kernels::kScaleDown<float> : kernels::kScaleDown<double>;
}

double smallest_normal_of(ScalarType dtype) {
  return dtype == kFloat32 ? kernels::kSmallestNormal<float> : kernels::kSmallestNormal<double>;
}

ScaledNorm scaled_norm(const Tensor& x, double p) {
  const NoGradGuard no_grad;
  const ReducedShape shape("norm", x, {}, false);
  const auto norm = run(VectorNorm<true>{p, shape.kept}, x, shape, x.dtype());
  return {norm.result, norm.saved[1]};
}

Tensor unit_vectors(const Tensor& x, double p, int64_t dim, double eps) {
  const ReducedShape shape("norm", x, dim, true);
  const auto [length, saved] = run(VectorNorm<true>{p, shape.kept}, x, shape, x.dtype());
  const Tensor& scale = saved[1];
  Tensor units = divided_by(x, {eps > 0 ? length.clamp_min(scale * eps) : length, scale});
  report_function("normalize", {x}, units, "p, kept, eps", p, shape.kept, eps);
  return units;
}

}  // namespace detail

using OptionalScalar = std::optional<Scalar>;

Tensor norm(const Tensor& self, const OptionalScalar& p, IntArrayRef dim, bool keepdim,
            ScalarType dtype) {
  const detail::ReducedShape shape("norm", self, dim, keepdim);
  detail::check_fractional("norm", self.dtype());
  SPOOLGRAD_REQUIRE(isComplexType(dtype) == self.is_complex() && !isIntegralType(dtype, true),
                    "norm", "an input of ", self.dtype(), " cannot be measured in ", dtype,
                    "; choose a dtype of the same kind");
  SPOOLGRAD_REQUIRE(!p || !p->isComplex(), "norm", "p must be real, not ", *p);
  return run(detail::VectorNorm<false>{p ? p->toDouble() : 2, shape.kept}, self, shape, dtype)
      .result;
}

// The other forms.

Tensor norm(const Tensor& self, const Scalar& p) { return norm(self, p, IntArrayRef()); }
Tensor norm(const Tensor& self, const OptionalScalar& p, ScalarType dtype) {
  return norm(self, p, IntArrayRef(), false, dtype);
}
Tensor norm(const Tensor& self, const OptionalScalar& p, IntArrayRef dim, bool keepdim) {
  const ScalarType own = self.impl("norm").dtype;
  return norm(self, p, dim, keepdim, autocast_result(kWidenOnGpu, {self}).value_or(own));
}
SPOOLGRAD_METHOD_AND_UNCAST_OUT(norm, (const Scalar& p), (p))
SPOOLGRAD_METHOD_AND_OUT(norm, (const OptionalScalar& p, ScalarType dtype), (p, dtype))
SPOOLGRAD_METHOD_AND_UNCAST_OUT(norm, (const OptionalScalar& p, IntArrayRef dim, bool keepdim),
                                (p, dim, keepdim))
SPOOLGRAD_METHOD_AND_OUT(norm,
                         (const OptionalScalar& p, IntArrayRef dim, bool keepdim, ScalarType dtype),
                         (p, dim, keepdim, dtype))

}  // namespace spoolgrad
