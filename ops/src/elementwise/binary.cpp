#include <spoolgrad/ops/binary.h>
#include <spoolgrad/ops/operators.h>

#include "ops/src/elementwise/forms.h"

namespace spoolgrad {
namespace {

using detail::apply;
using detail::Destination;
using detail::Input;
using detail::kElementwise;
using detail::plain;
using detail::promoted_dtype;
using RoundingMode = std::optional<std::string_view>;

template <class Formula, class Scaled>
Tensor with_alpha(Destination to, Input a, Input b, const Scalar& alpha) {
  if (alpha.type() == kInt64 && alpha.equal(1)) return apply<Formula>({a, b}, to);
  const ScalarType dtype = promoted_dtype(Formula::name, {a, b});
  SPOOLGRAD_REQUIRE(alpha.isIntegral(true) || canCast(alpha.type(), dtype), Formula::name,
                    "alpha is ", alpha, ", which does not suit tensors of ", dtype);
  return apply<Scaled>({a, b, alpha}, to, dtype);
}

Tensor add_to(Destination to, Input a, Input b, const Scalar& alpha = 1) {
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

// The commonest powers have formulas that are far quicker than the general one.
Tensor pow_to(Destination to, const Tensor& base, const Scalar& exponent) {
  static constexpr std::pair<double, detail::Elementwise> kSpecial[] = {
      {2, kElementwise<formulas::Square>.named("pow")},
      {3, kElementwise<formulas::Cube>.named("pow")},
      {0.5, kElementwise<formulas::Sqrt>.named("pow")},
      {-0.5, kElementwise<formulas::Rsqrt>.named("pow")},
      {-1, kElementwise<formulas::Reciprocal>.named("pow")}};
  const ScalarType dtype = promoted_dtype("pow", {base, exponent});
  SPOOLGRAD_REQUIRE(!isIntegralType(dtype, true) || exponent.toLong() >= 0, "pow", dtype,
                    " cannot be raised to the negative power ", exponent, "; convert it with to()");
  for (const auto& [power, formula] : kSpecial) {
    if (!exponent.equal(power)) continue;
    Tensor result = apply(formula, {base}, to, dtype);
    // The formula has no use for the exponent, but a reader of the tape has.
    if (to.kind == Destination::kNew && result.requires_grad()) {
      detail::entry_of(detail::history_of(result))->add_input(exponent);
    }
    return result;
  }
  return apply<formulas::Pow>({base, exponent}, to);
}

}  // namespace

// The three forms, with a tensor or a number as the second operand.
#define SPOOLGRAD_BINARY(name, compute)                                \
  SPOOLGRAD_THREE_FORMS(name, compute, (const Tensor& other), (other)) \
  SPOOLGRAD_THREE_FORMS(name, compute, (const Scalar& other), (other))

SPOOLGRAD_BINARY(mul, plain<formulas::Mul>)
SPOOLGRAD_BINARY(div, plain<formulas::Div>)
SPOOLGRAD_BINARY(remainder, plain<formulas::Remainder>)
SPOOLGRAD_BINARY(fmod, plain<formulas::Fmod>)
SPOOLGRAD_BINARY(eq, plain<formulas::Eq>)
SPOOLGRAD_BINARY(ne, plain<formulas::Ne>)
SPOOLGRAD_BINARY(lt, plain<formulas::Lt>)
SPOOLGRAD_BINARY(le, plain<formulas::Le>)
SPOOLGRAD_BINARY(gt, plain<formulas::Gt>)
SPOOLGRAD_BINARY(ge, plain<formulas::Ge>)
SPOOLGRAD_BINARY(bitwise_and, plain<formulas::BitwiseAnd>)
SPOOLGRAD_BINARY(bitwise_or, plain<formulas::BitwiseOr>)
SPOOLGRAD_BINARY(bitwise_xor, plain<formulas::BitwiseXor>)

SPOOLGRAD_THREE_FORMS(add, add_to, (const Tensor& other, const Scalar& alpha), (other, alpha))
SPOOLGRAD_THREE_FORMS(add, add_to, (const Scalar& other, const Scalar& alpha), (other, alpha))
SPOOLGRAD_THREE_FORMS(sub, sub_to, (const Tensor& other, const Scalar& alpha), (other, alpha))
SPOOLGRAD_THREE_FORMS(sub, sub_to, (const Scalar& other, const Scalar& alpha), (other, alpha))
SPOOLGRAD_THREE_FORMS(div, div_to, (const Tensor& other, RoundingMode rounding_mode),
                      (other, rounding_mode))
SPOOLGRAD_THREE_FORMS(div, div_to, (const Scalar& other, RoundingMode rounding_mode),
                      (other, rounding_mode))
SPOOLGRAD_THREE_FORMS(pow, plain<formulas::Pow>, (const Tensor& exponent), (exponent))
SPOOLGRAD_THREE_FORMS(pow, pow_to, (const Scalar& exponent), (exponent))
SPOOLGRAD_THREE_FORMS(atan2, plain<formulas::Atan2>, (const Tensor& other), (other))
SPOOLGRAD_THREE_FORMS(logical_and, plain<formulas::LogicalAnd>, (const Tensor& other), (other))
SPOOLGRAD_THREE_FORMS(logical_or, plain<formulas::LogicalOr>, (const Tensor& other), (other))
SPOOLGRAD_THREE_FORMS(logical_xor, plain<formulas::LogicalXor>, (const Tensor& other), (other))
SPOOLGRAD_FUNCTION_AND_OUT(maximum, plain<formulas::Maximum>, (const Tensor& other), (other))
SPOOLGRAD_FUNCTION_AND_OUT(minimum, plain<formulas::Minimum>, (const Tensor& other), (other))
SPOOLGRAD_FUNCTION_AND_OUT(max, plain<formulas::Maximum>, (const Tensor& other), (other))
SPOOLGRAD_FUNCTION_AND_OUT(min, plain<formulas::Minimum>, (const Tensor& other), (other))

Tensor pow(const Scalar& self, const Tensor& exponent) {
  return apply<formulas::Pow>({self, exponent});
}
Tensor& pow_out(Tensor& out, const Scalar& self, const Tensor& exponent) {
  apply<formulas::Pow>({self, exponent}, Destination::out(out));
  return out;
}
Tensor remainder(const Scalar& self, const Tensor& other) { return self % other; }
Tensor& remainder_out(Tensor& out, const Scalar& self, const Tensor& other) {
  apply<formulas::Remainder>({self, other}, Destination::out(out));
  return out;
}

#define SPOOLGRAD_OPERATOR(symbol, compute)                                              \
  Tensor operator symbol(const Tensor& a, const Tensor& b) { return compute({}, a, b); } \
  Tensor operator symbol(const Tensor& a, const Scalar& b) { return compute({}, a, b); } \
  Tensor operator symbol(const Scalar& a, const Tensor& b) { return compute({}, a, b); }

SPOOLGRAD_OPERATOR(+, plain<formulas::Add>)
SPOOLGRAD_OPERATOR(-, sub_to)
SPOOLGRAD_OPERATOR(*, plain<formulas::Mul>)
SPOOLGRAD_OPERATOR(/, plain<formulas::Div>)
SPOOLGRAD_OPERATOR(%, plain<formulas::Remainder>)
SPOOLGRAD_OPERATOR(&, plain<formulas::BitwiseAnd>)
SPOOLGRAD_OPERATOR(|, plain<formulas::BitwiseOr>)
SPOOLGRAD_OPERATOR(^, plain<formulas::BitwiseXor>)
SPOOLGRAD_OPERATOR(==, plain<formulas::Eq>)
SPOOLGRAD_OPERATOR(!=, plain<formulas::Ne>)
SPOOLGRAD_OPERATOR(<, plain<formulas::Lt>)
SPOOLGRAD_OPERATOR(<=, plain<formulas::Le>)
SPOOLGRAD_OPERATOR(>, plain<formulas::Gt>)
SPOOLGRAD_OPERATOR(>=, plain<formulas::Ge>)

}  // namespace spoolgrad
