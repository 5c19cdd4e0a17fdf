#include <spoolgrad/ops/unary.h>
#include <spoolgrad/ops/views.h>

#include <cmath>
#include <limits>
#include <type_traits>

#include "ops/src/autocast.h"
#include "ops/src/elementwise/apply.h"
#include "ops/src/forms.h"

namespace spoolgrad {
namespace {

using detail::apply;
using detail::Destination;
using Bound = std::optional<double>;

template <class F, class... Listed>
constexpr bool kIsAmong = (std::is_same_v<F, Listed> || ...);

template <class F>
Tensor unary_to(Destination to, const Tensor& x) {
  using namespace formulas;
  // A 16-bit result of these would overflow, or lose too many digits.
  if constexpr (kIsAmong<F, Acos, Asin, Cosh, Exp, Expm1, Log, Log10, Log1p, Log2, Reciprocal,
                         Rsqrt, Sinh, Tan>) {
    return apply<F>({x}, to, autocast_result(kWidenOnGpu, {x}, to));
  } else {
    return apply<F>({x}, to);
  }
}

Tensor square_to(Destination to, const Tensor& x) {
  const ScalarType dtype = x.impl("square").dtype;
  return apply<formulas::Square>(
      {x}, to, autocast_result(kWidenOnGpu, {x}, to).value_or(dtype == kBool ? kInt64 : dtype));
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
  static constexpr auto kAngle = detail::kElementwise<formulas::Atan2>.named(
      {"angle", "im re", "y = atan2(im, re)",
       "∇im = ∇y · re / (re² + im²)\n∇re = −∇y · im / (re² + im²)"});
  return apply(kAngle, {imag(x), real(x)}, to);
}

}  // namespace

#define SPOOLGRAD_UNARY(name, Formula) \
  SPOOLGRAD_ALL_FORMS(name, (), unary_to<formulas::Formula>(to, self))
#include <spoolgrad/core/elementwise_list.inc>

SPOOLGRAD_ALL_FORMS(square, (), square_to(to, self))
SPOOLGRAD_ALL_FORMS(bitwise_not, (), bitwise_not_to(to, self))
SPOOLGRAD_ALL_FORMS(round, (int64_t decimals), round_to(to, self, decimals))
SPOOLGRAD_ALL_FORMS(nan_to_num, (Bound nan, Bound posinf, Bound neginf),
                    nan_to_num_to(to, self, nan, posinf, neginf))

SPOOLGRAD_NO_IN_PLACE(angle, (), angle_to(to, self))
SPOOLGRAD_NO_IN_PLACE(isnan, (), apply<formulas::IsNan>({self}, to))
SPOOLGRAD_NO_IN_PLACE(isinf, (), apply<formulas::IsInf>({self}, to))

Tensor isfinite(const Tensor& self) { return apply<formulas::IsFinite>({self}); }
SPOOLGRAD_METHOD(isfinite, (), ())

Tensor conj(const Tensor& self) {
  return isComplexType(self.impl("conj").dtype) ? apply<formulas::Conj>({self}) : self;
}
SPOOLGRAD_METHOD(conj, (), ())

}  // namespace spoolgrad
