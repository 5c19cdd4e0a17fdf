#include <spoolgrad/ops/binary.h>
#include <spoolgrad/ops/operators.h>

#include "ops/src/autocast.h"
#include "ops/src/elementwise/apply.h"
#include "ops/src/forms.h"

namespace spoolgrad {
namespace {

using detail::apply;
using detail::Destination;
using detail::Input;
using detail::kElementwise;
using detail::promoted_dtype;
using RoundingMode = std::optional<std::string_view>;

template <class Formula, class Scaled>
Tensor with_alpha(Destination to, Input a, Input b, const Scalar& alpha) {
  if (alpha.type() == kInt64 && alpha.equal(1)) return apply<Formula>({a, b}, to);
  const ScalarType dtype = promoted_dtype(Formula::op.name, {a, b});
  SPOOLGRAD_REQUIRE(alpha.isIntegral(true) || canCast(alpha.type(), dtype), Formula::op.name,
                    "alpha is ", alpha, ", which does not suit tensors of ", dtype);
  return apply<Scaled>({a, b, alpha}, to, dtype);
}

Tensor add_to(Destination to, Input a, Input b, const Scalar& alpha) {
  return with_alpha<formulas::Add, formulas::AddScaled>(to, a, b, alpha);
}

Tensor sub_to(Destination to, Input a, Input b, const Scalar& alpha = 1) {
  for (const Input& input : {a, b}) {
    SPOOLGRAD_REQUIRE(
        (input.tensor ? input.tensor->impl("sub").dtype : input.scalar->type()) != kBool, "sub",
        "bool is not supported; invert a mask with ~, or convert it with to()");
  }
  return with_alpha<formulas::Sub, formulas::SubScaled>(to, a, b, alpha);
}

Tensor div_to(Destination to, Input a, Input b, RoundingMode mode) {
  if (!mode) return apply<formulas::Div>({a, b}, to);
  if (mode == "trunc") return apply<formulas::TruncDiv>({a, b}, to);
  SPOOLGRAD_REQUIRE(mode == "floor", "div", "the rounding mode \"", *mode,
                    "\" is unknown; use \"floor\" or \"trunc\"");
  return apply<formulas::FloorDiv>({a, b}, to);
}

// A formula of x alone, as a case of pow. The exponent is an input only so that the tape shows it.
template <class F>
constexpr detail::Elementwise kPower =
    kElementwise<F>.named({"pow", "x n", F::op.forward, F::op.backward,
                           "This exponent n has a faster formula of its own."});

Tensor any_power(Destination to, Input base, Input exponent) {
  return apply<formulas::Pow>({base, exponent}, to,
                              autocast_result(kWidenOnGpu, {base, exponent}, to));
}

Tensor pow_to(Destination to, const Tensor& base, const Scalar& exponent) {
  static constexpr std::pair<double, detail::Elementwise> kSpecial[] = {
      {2, kPower<formulas::Square>},
      {3, kPower<formulas::Cube>},
      {0.5, kPower<formulas::Sqrt>},
      {-0.5, kPower<formulas::Rsqrt>},
      {-1, kPower<formulas::Reciprocal>}};
  const ScalarType dtype = autocast_result(kWidenOnGpu, {base, exponent}, to)
                               .value_or(promoted_dtype("pow", {base, exponent}));
  SPOOLGRAD_REQUIRE(!isIntegralType(dtype, true) || exponent.toLong() >= 0, "pow", dtype,
                    " cannot be raised to the negative power ", exponent, "; convert it with to()");
  for (const auto& [power, formula] : kSpecial) {
    if (exponent.equal(power)) return apply(formula, {base, exponent}, to, dtype);
  }
  return any_power(to, base, exponent);
}

template <class F>
Tensor of_tensors(Destination to, const Tensor& a, const Tensor& b) {
  if constexpr (std::is_same_v<F, formulas::Atan2>) {
    return apply<F>({a, b}, to, autocast_result(if_mixed(kWidenOnGpu, a, b), {a, b}, to));
  } else {
    return apply<F>({a, b}, to);
  }
}

}  // namespace

#define SPOOLGRAD_BINARY_WITH(Other, name, Formula) \
  SPOOLGRAD_THREE_FORMS(name, (const Other& other), \
                        apply(kElementwise<formulas::Formula>, {self, other}, to))
#define SPOOLGRAD_BINARY_OF_TENSORS(name, Formula) \
  SPOOLGRAD_THREE_FORMS(name, (const Tensor& other), of_tensors<formulas::Formula>(to, self, other))
#define SPOOLGRAD_BINARY(name, Formula) \
  SPOOLGRAD_BINARY_WITH(Tensor, name, Formula) SPOOLGRAD_BINARY_WITH(Scalar, name, Formula)
#include <spoolgrad/core/elementwise_list.inc>

SPOOLGRAD_THREE_FORMS(add, (const Tensor& other, const Scalar& alpha),
                      add_to(to, self, other, alpha))
SPOOLGRAD_THREE_FORMS(add, (const Scalar& other, const Scalar& alpha),
                      add_to(to, self, other, alpha))
SPOOLGRAD_THREE_FORMS(sub, (const Tensor& other, const Scalar& alpha),
                      sub_to(to, self, other, alpha))
SPOOLGRAD_THREE_FORMS(sub, (const Scalar& other, const Scalar& alpha),
                      sub_to(to, self, other, alpha))
SPOOLGRAD_THREE_FORMS(div, (const Tensor& other, RoundingMode mode), div_to(to, self, other, mode))
SPOOLGRAD_THREE_FORMS(div, (const Scalar& other, RoundingMode mode), div_to(to, self, other, mode))
SPOOLGRAD_THREE_FORMS(pow, (const Tensor& exponent), any_power(to, self, exponent))
SPOOLGRAD_THREE_FORMS(pow, (const Scalar& exponent), pow_to(to, self, exponent))
SPOOLGRAD_NO_IN_PLACE(maximum, (const Tensor& other), apply<formulas::Maximum>({self, other}, to))
SPOOLGRAD_NO_IN_PLACE(minimum, (const Tensor& other), apply<formulas::Minimum>({self, other}, to))
SPOOLGRAD_NO_IN_PLACE(max, (const Tensor& other), apply<formulas::Maximum>({self, other}, to))
SPOOLGRAD_NO_IN_PLACE(min, (const Tensor& other), apply<formulas::Minimum>({self, other}, to))

Tensor pow(const Scalar& self, const Tensor& exponent) { return any_power({}, self, exponent); }
Tensor& pow_out(Tensor& out, const Scalar& self, const Tensor& exponent) {
  apply<formulas::Pow>({self, exponent}, Destination::out(out));
  return out;
}
Tensor remainder(const Scalar& self, const Tensor& other) { return self % other; }
Tensor& remainder_out(Tensor& out, const Scalar& self, const Tensor& other) {
  apply<formulas::Remainder>({self, other}, Destination::out(out));
  return out;
}

#define SPOOLGRAD_OPERATOR(symbol, ...)                                            \
  Tensor operator symbol(const Tensor& a, const Tensor& b) { return __VA_ARGS__; } \
  Tensor operator symbol(const Tensor& a, const Scalar& b) { return __VA_ARGS__; } \
  Tensor operator symbol(const Scalar& a, const Tensor& b) { return __VA_ARGS__; }

SPOOLGRAD_OPERATOR(+, apply<formulas::Add>({a, b}))
SPOOLGRAD_OPERATOR(-, sub_to({}, a, b))
SPOOLGRAD_OPERATOR(*, apply<formulas::Mul>({a, b}))
SPOOLGRAD_OPERATOR(/, apply<formulas::Div>({a, b}))
SPOOLGRAD_OPERATOR(%, apply<formulas::Remainder>({a, b}))
SPOOLGRAD_OPERATOR(&, apply<formulas::BitwiseAnd>({a, b}))
SPOOLGRAD_OPERATOR(|, apply<formulas::BitwiseOr>({a, b}))
SPOOLGRAD_OPERATOR(^, apply<formulas::BitwiseXor>({a, b}))
SPOOLGRAD_OPERATOR(==, apply<formulas::Eq>({a, b}))
SPOOLGRAD_OPERATOR(!=, apply<formulas::Ne>({a, b}))
SPOOLGRAD_OPERATOR(<, apply<formulas::Lt>({a, b}))
SPOOLGRAD_OPERATOR(<=, apply<formulas::Le>({a, b}))
SPOOLGRAD_OPERATOR(>, apply<formulas::Gt>({a, b}))
SPOOLGRAD_OPERATOR(>=, apply<formulas::Ge>({a, b}))

}  // namespace spoolgrad
