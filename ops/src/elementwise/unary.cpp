#include <spoolgrad/ops/unary.h>
#include <spoolgrad/ops/views.h>

#include <cmath>
#include <limits>

#include "ops/src/elementwise/forms.h"

namespace spoolgrad {
namespace {

using detail::apply;
using detail::Destination;
using detail::plain;
using Bound = std::optional<double>;

Tensor abs_to(Destination to, const Tensor& x) {
  SPOOLGRAD_REQUIRE(to.kind != Destination::kInPlace || !isComplexType(x.impl("abs").dtype), "abs",
                    "the result for a complex tensor is real, so it cannot replace it in place");
  return apply<formulas::Abs>({x}, to);
}

Tensor square_to(Destination to, const Tensor& x) {
  const ScalarType dtype = x.impl("square").dtype;
  return apply<formulas::Square>({x}, to, dtype == kBool ? kInt64 : dtype);
}

Tensor bitwise_not_to(Destination to, const Tensor& x) {
  if (x.impl("bitwise_not").dtype == kBool) return apply<formulas::LogicalNot>({x}, to);
  return apply<formulas::BitwiseNot>({x}, to);
}

Tensor round_to(Destination to, const Tensor& x, int64_t decimals) {
  if (decimals == 0) return apply<formulas::Round>({x}, to);
  SPOOLGRAD_REQUIRE(isFloatingType(x.impl("round").dtype), "round",
                    "decimals need a floating tensor, not ", x.dtype());
  const Scalar scale = std::pow(10.0, std::abs(static_cast<double>(decimals)));
  const Scalar one = 1;
  return apply<formulas::RoundScaled>({x, decimals > 0 ? scale : one, decimals > 0 ? one : scale},
                                      to);
}

double largest_of(ScalarType dtype) {
  if (dtype == kFloat16) return 0x1.ffcp15;
  if (dtype == kBFloat16) return 0x1.fep127;
  return dtype == kFloat32 ? std::numeric_limits<float>::max() : std::numeric_limits<double>::max();
}

Tensor nan_to_num_to(Destination to, const Tensor& x, Bound nan, Bound posinf, Bound neginf) {
  const ScalarType dtype = x.impl("nan_to_num").dtype;
  if (isComplexType(dtype)) {
    const Tensor parts = view_as_real(x);
    if (to.kind == Destination::kInPlace) return parts.nan_to_num_(nan, posinf, neginf);
    Tensor result = view_as_complex(parts.nan_to_num(nan, posinf, neginf));
    if (to.kind == Destination::kNew) return result;
    Tensor out = *to.tensor;
    return detail::deliver("nan_to_num", out, result);
  }
  const Scalar high = posinf.value_or(largest_of(dtype));
  const Scalar low = neginf.value_or(-largest_of(dtype));
  return apply<formulas::NanToNum>({x, Scalar(nan.value_or(0)), high, low}, to, dtype);
}

Tensor angle_to(Destination to, const Tensor& x) {
  if (!isComplexType(x.impl("angle").dtype)) return apply<formulas::RealAngle>({x}, to);
  static constexpr auto kAngle = detail::kElementwise<formulas::Atan2>.named("angle");
  return apply(kAngle, {imag(x), real(x)}, to);
}

}  // namespace

#define SPOOLGRAD_UNARY(name, compute)         \
  SPOOLGRAD_THREE_FORMS(name, compute, (), ()) \
  Tensor& name##_(Tensor& self) { return self.name##_(); }

SPOOLGRAD_UNARY(rsqrt, plain<formulas::Rsqrt>)
SPOOLGRAD_UNARY(sqrt, plain<formulas::Sqrt>)
SPOOLGRAD_UNARY(reciprocal, plain<formulas::Reciprocal>)
SPOOLGRAD_UNARY(exp, plain<formulas::Exp>)
SPOOLGRAD_UNARY(expm1, plain<formulas::Expm1>)
SPOOLGRAD_UNARY(log, plain<formulas::Log>)
SPOOLGRAD_UNARY(log1p, plain<formulas::Log1p>)
SPOOLGRAD_UNARY(log2, plain<formulas::Log2>)
SPOOLGRAD_UNARY(log10, plain<formulas::Log10>)
SPOOLGRAD_UNARY(sin, plain<formulas::Sin>)
SPOOLGRAD_UNARY(cos, plain<formulas::Cos>)
SPOOLGRAD_UNARY(tan, plain<formulas::Tan>)
SPOOLGRAD_UNARY(asin, plain<formulas::Asin>)
SPOOLGRAD_UNARY(acos, plain<formulas::Acos>)
SPOOLGRAD_UNARY(atan, plain<formulas::Atan>)
SPOOLGRAD_UNARY(tanh, plain<formulas::Tanh>)
SPOOLGRAD_UNARY(atanh, plain<formulas::Atanh>)
SPOOLGRAD_UNARY(sigmoid, plain<formulas::Sigmoid>)
SPOOLGRAD_UNARY(erf, plain<formulas::Erf>)
SPOOLGRAD_UNARY(neg, plain<formulas::Neg>)
SPOOLGRAD_UNARY(sign, plain<formulas::Sign>)
SPOOLGRAD_UNARY(sgn, plain<formulas::Sgn>)
SPOOLGRAD_UNARY(floor, plain<formulas::Floor>)
SPOOLGRAD_UNARY(ceil, plain<formulas::Ceil>)
SPOOLGRAD_UNARY(round, plain<formulas::Round>)
SPOOLGRAD_UNARY(trunc, plain<formulas::Trunc>)
SPOOLGRAD_UNARY(relu, plain<formulas::Relu>)
SPOOLGRAD_UNARY(logical_not, plain<formulas::LogicalNot>)
SPOOLGRAD_UNARY(abs, abs_to)
SPOOLGRAD_UNARY(square, square_to)
SPOOLGRAD_UNARY(bitwise_not, bitwise_not_to)

SPOOLGRAD_THREE_FORMS(round, round_to, (int64_t decimals), (decimals))
Tensor& round_(Tensor& self, int64_t decimals) { return self.round_(decimals); }

SPOOLGRAD_THREE_FORMS(nan_to_num, nan_to_num_to, (Bound nan, Bound posinf, Bound neginf),
                      (nan, posinf, neginf))
Tensor& nan_to_num_(Tensor& self, Bound nan, Bound posinf, Bound neginf) {
  return self.nan_to_num_(nan, posinf, neginf);
}

SPOOLGRAD_FUNCTION_AND_OUT(isnan, plain<formulas::IsNan>, (), ())
SPOOLGRAD_FUNCTION_AND_OUT(isinf, plain<formulas::IsInf>, (), ())
SPOOLGRAD_FUNCTION_AND_OUT(angle, angle_to, (), ())

Tensor conj(const Tensor& self) {
  return isComplexType(self.impl("conj").dtype) ? apply<formulas::Conj>({self}) : self;
}
Tensor isfinite(const Tensor& self) { return apply<formulas::IsFinite>({self}); }

Tensor Tensor::conj() const { return spoolgrad::conj(*this); }
Tensor Tensor::isfinite() const { return spoolgrad::isfinite(*this); }

}  // namespace spoolgrad
