#include <spoolgrad/ops/join.h>
#include <spoolgrad/ops/operators.h>
#include <spoolgrad/ops/reduce.h>
#include <spoolgrad/ops/views.h>

#include <algorithm>

#include "core/src/log.h"
#include "core/src/observer.h"
#include "ops/src/autocast.h"
#include "ops/src/elementwise/apply.h"
#include "ops/src/reduce/reduction.h"

// var, std and logsumexp. Each is two reductions, the first of which finds a shift for the second.

namespace spoolgrad {
namespace detail {
namespace {

constexpr Op kVar{"var", "x", "y = Σ (x − mean(x))² / n", "∇x = ∇y · 2(x − mean(x)) / n",
                  "n is the number of terms, less the correction."};
constexpr Op kStd{"std", "x", "y = √(Σ (x − mean(x))² / n)", "∇x = ∇y · (x − mean(x)) / (n · y)",
                  kVar.note};

constexpr Elementwise kSquaredError = kElementwise<formulas::MseLoss>.named("var_backward");

/// The first element of each group that is reduced.
Tensor first_elements(const Tensor& x, IntArrayRef kept) {
  return make_alias(x, kept, x.strides(), x.storage_offset()).to(kFloat64);
}

/// The variance or standard deviation of a real tensor, in float64.
///
/// Both are invariant to a shift. Subtracting each group's first element avoids cancellation when
/// the data lies far from zero. Differences are halved, so that they cannot overflow.
template <bool kTakesRoot>
struct Variance {
  static constexpr const Op& op = kTakesRoot ? kStd : kVar;
  static constexpr Saves saves = kTakesRoot ? kInput | kResult : kInput;
  Dims dims, kept;
  double freedom;  // the n of the formulas
  SPOOLGRAD_ATTRIBUTES(kept, freedom)

  Tensor forward(const Tensor& x, const ReducedShape& shape) const {
    const auto fold = [&](Fold kind, double divisor, const PerResult& shifts) {
      return reduce(op.name, x, shape,
                    {kind, x.dtype(), kFloat64, kFloat64, Term::kDeviation, divisor}, shifts);
    };
    const Tensor first = x.numel() > 0 ? row_major(first_elements(x, kept)) : Tensor();
    const Tensor mean = x.numel() > 0 ? fold(Fold::kSum, shape.count, {first}) : Tensor();
    return fold(kTakesRoot ? Fold::kNorm : Fold::kSumOfSquares, freedom / 4, {first, mean});
  }
  Tensor backward(Step& step) const {
    const Tensor x = step.saved(0);
    if (x.numel() == 0) return step.input().zeros();
    const Tensor shifted = (x.to(kFloat64) * 0.5).sub(first_elements(x, kept), 0.5);
    const Tensor halves = shifted - shifted.mean(IntArrayRef(dims), true);
    const Tensor grad = with_kept_dims(step.grad(), kept);
    if (!kTakesRoot) return halves * (grad * (4 / freedom));
    return over_deviation(step, halves) * where_uneven(step, grad * (2 / freedom));
  }
  // Narrower numbers need no shift in float64. What is left is the gradient of a squared error from
  // the mean, which takes one pass and no float64 copy.
  Tensor fused_backward(Step& step) const {
    const Tensor x = step.saved(0);
    if (x.numel() == 0 || x.dtype() == kFloat64) return backward(step);
    Tensor share = with_kept_dims(step.grad(), kept) * ((kTakesRoot ? 0.5 : 1) / freedom);
    if (kTakesRoot) share = where_uneven(step, over_deviation(step, share));
    Tensor result = make_tensor(op.name, x.sizes(), x.dtype(), x.device());
    constexpr int kByFirstInput = 0;  // the derivative, not the error itself
    launch_map(kSquaredError, kByFirstInput, kFloat64, result,
               {share, x, x.mean(IntArrayRef(dims), true, kFloat64)});
    return result;
  }

  // Where all elements are equal, the root has no derivative, and the gradient is 0.
  Tensor over_deviation(const Step& step, const Tensor& values) const {
    const Tensor deviation = with_kept_dims(step.saved(1), kept);
    return values / deviation.masked_fill(deviation == 0, 1);
  }
  Tensor where_uneven(const Step& step, const Tensor& values) const {
    return values.masked_fill(with_kept_dims(step.saved(1), kept) == 0, 0);
  }
};

template <bool kTakesRoot>
Tensor var_or_std(const Tensor& self, IntArrayRef dims, const std::optional<Scalar>& correction,
                  bool keepdim) {
  const char* operation = Variance<kTakesRoot>::op.name;
  const ReducedShape shape(operation, self, dims, keepdim);
  check_fractional(operation, self.dtype());
  const Scalar lost = correction.value_or(1);
  SPOOLGRAD_REQUIRE(!lost.isComplex(), operation, "the correction must be real, not ", lost);
  const double freedom = std::max(static_cast<double>(shape.count) - lost.toDouble(), 0.0);
  if (freedom == 0) {
    warn(str(operation, ": a correction of ", lost, " leaves no degree of freedom among ",
             shape.count, " elements, so the result is not finite"));
  }

  const Variance<kTakesRoot> of{dims, shape.kept, freedom};
  if (!self.is_complex()) return run(of, self, shape).to(self.dtype());
  const Tensor parts = stack({run(of, real(self), shape), run(of, imag(self), shape)});
  return (kTakesRoot ? parts.norm(2, 0) : parts.sum(0)).to(toRealValueType(self.dtype()));
}

struct LogSumExp {
  static constexpr Op op{"logsumexp", "x", "y = log Σ exp(x)", "∇x = ∇y · exp(x − y)"};
  static constexpr Saves saves = kInput;
  Dims kept;
  ScalarType dtype;
  SPOOLGRAD_ATTRIBUTES(kept)

  WithSaved<1> forward(const Tensor& x, const ReducedShape& shape) const {
    const ScalarType wide = compute_dtype(dtype), part = toRealValueType(wide);
    // Any shift gives the same result. An infinite one would give NaN.
    const Tensor peak = reduce(op.name, real(make_alias(x)), shape, {Fold::kMax, part, part, wide});
    real(peak).nan_to_num_(0, 0, 0);
    const Tensor sum =
        reduce(op.name, x, shape, {Fold::kSum, wide, wide, wide, Term::kExponential}, {peak});
    return {sum.log_().add_(peak).to(dtype), {peak}};
  }
  Tensor backward(Step& step) const {
    // The softmax. Where all elements are -inf, each gets 0 rather than 0 / 0.
    const Tensor peak = with_kept_dims(step.saved(1), kept);
    const Tensor powers = (step.saved(0).to(peak.dtype()) - peak).exp();
    const Tensor sum = powers.sum_to_size(kept);
    return (powers / sum.masked_fill(sum == 0, 1)).conj() * with_kept_dims(step.grad(), kept);
  }
};

}  // namespace
}  // namespace detail

using OptionalScalar = std::optional<Scalar>;

#define SPOOLGRAD_VARIANCE_FORMS(name, takes_root)                                           \
  Tensor name(const Tensor& self, OptionalIntArrayRef dim, const OptionalScalar& correction, \
              bool keepdim) {                                                                \
    return detail::var_or_std<takes_root>(self, dim, correction, keepdim);                   \
  }                                                                                          \
  Tensor name(const Tensor& self, OptionalIntArrayRef dim, bool unbiased, bool keepdim) {    \
    return name(self, dim, Scalar(unbiased ? 1 : 0), keepdim);                               \
  }                                                                                          \
  Tensor name(const Tensor& self, bool unbiased) { return name(self, nullopt, unbiased); }   \
  Tensor name(const Tensor& self, int dim) { return name(self, IntArrayRef{dim}); }          \
  SPOOLGRAD_METHOD_AND_OUT(                                                                  \
      name, (OptionalIntArrayRef dim, const OptionalScalar& correction, bool keepdim),       \
      (dim, correction, keepdim))                                                            \
  SPOOLGRAD_METHOD_AND_OUT(name, (OptionalIntArrayRef dim, bool unbiased, bool keepdim),     \
                           (dim, unbiased, keepdim))                                         \
  SPOOLGRAD_METHOD(name, (bool unbiased), (unbiased))

SPOOLGRAD_VARIANCE_FORMS(var, /*takes_root=*/false)
SPOOLGRAD_VARIANCE_FORMS(std, /*takes_root=*/true)

Tensor logsumexp(const Tensor& self, IntArrayRef dim, bool keepdim) {
  const detail::ReducedShape shape("logsumexp", self, dim, keepdim);
  const ScalarType dtype =
      autocast_result(kWidenOnGpu, {self})
          .value_or(isIntegralType(self.dtype(), true) ? get_default_dtype() : self.dtype());
  if (shape.count == 0) return self.sum(dim, keepdim, dtype).log();
  return run(detail::LogSumExp{shape.kept, dtype}, self, shape).result;
}
SPOOLGRAD_METHOD_AND_UNCAST_OUT(logsumexp, (IntArrayRef dim, bool keepdim), (dim, keepdim))

}  // namespace spoolgrad
