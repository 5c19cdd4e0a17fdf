#include <spoolgrad/ops/ternary.h>

#include "ops/src/autocast.h"
#include "ops/src/checks.h"
#include "ops/src/elementwise/apply.h"
#include "ops/src/forms.h"

namespace spoolgrad {
namespace {

using detail::apply;
using detail::Destination;
using detail::Input;
using detail::Inputs;
using detail::kElementwise;
using detail::promoted_dtype;

// The dtype of a result that may take on the value of any input, so must be able to hold it.
ScalarType dtype_holding(const char* operation, Inputs inputs) {
  const ScalarType dtype = promoted_dtype(operation, inputs);
  for (const Input& input : inputs) {
    if (input.scalar != nullptr) detail::check_fits(operation, *input.scalar, dtype);
  }
  return dtype;
}

void check_mask(const char* operation, const Tensor& mask) {
  SPOOLGRAD_REQUIRE(mask.impl(operation).dtype == kBool, operation, "the mask must be bool, not ",
                    mask.dtype(), "; make one with a comparison");
}

Tensor where_to(Destination to, const Tensor& condition, Input a, Input b) {
  // Programs from before libtorch had bool still pass uint8.
  if (condition.impl("where").dtype == kUInt8) return where_to(to, condition.ne(0), a, b);
  check_mask("where", condition);
  return apply<formulas::Where>({condition, a, b}, to, dtype_holding("where", {a, b}));
}

Tensor masked_fill_to(Destination to, const Tensor& x, const Tensor& mask, Input value) {
  static constexpr auto kMaskedFill = kElementwise<formulas::Where>.named(
      {"masked_fill", "mask v x", "y = v where mask, else x",
       "∇x = 0 where mask, else ∇y\n∇v = ∇y where mask, else 0"});
  check_mask("masked_fill", mask);
  const ScalarType dtype = x.impl("masked_fill").dtype;
  if (value.scalar != nullptr) {
    detail::check_fits("masked_fill", *value.scalar, dtype);
    const Scalar converted = dtype == kBool ? Scalar(value.scalar->toBool()) : *value.scalar;
    return apply(kMaskedFill, {mask, converted, x}, to, dtype);
  }
  SPOOLGRAD_REQUIRE(value.tensor->impl("masked_fill").sizes.empty(), "masked_fill",
                    "the value must be a 0-dim tensor, not ", value.tensor->sizes());
  return apply(kMaskedFill, {mask, value.tensor->to(dtype), x}, to, dtype);
}

// Clamps with the first formula if the bounds are numbers, and with the second if they are tensors.
template <class ForNumbers, class ForTensors, class... Bounds>
Tensor bounded(Destination to, const Tensor& x, const Bounds&... bounds) {
  using Formula =
      std::conditional_t<(std::is_same_v<Bounds, Scalar> && ...), ForNumbers, ForTensors>;
  static constexpr auto kClamp = kElementwise<Formula>.named(ForNumbers::op.name);
  return apply(kClamp, {x, bounds...}, to, dtype_holding(kClamp.name, {x, bounds...}));
}

Tensor at_least(Destination to, const Tensor& x, const auto& min) {
  return bounded<formulas::ClampMin, formulas::Maximum>(to, x, min);
}

Tensor at_most(Destination to, const Tensor& x, const auto& max) {
  return bounded<formulas::ClampMax, formulas::Minimum>(to, x, max);
}

bool is_given(const std::optional<Scalar>& bound) { return bound.has_value(); }
bool is_given(const std::optional<Tensor>& bound) { return bound && bound->defined(); }

Tensor clamp_to(Destination to, const Tensor& x, const auto& min, const auto& max) {
  if (is_given(min) && is_given(max)) {
    return bounded<formulas::Clamp, formulas::ClampBetween>(to, x, *min, *max);
  }
  if (is_given(min)) return at_least(to, x, *min);
  SPOOLGRAD_REQUIRE(is_given(max), "clamp", "give at least one of min and max");
  return at_most(to, x, *max);
}

Tensor lerp_to(Destination to, const Tensor& start, const Tensor& end, Input weight) {
  const ScalarType dtype = promoted_dtype("lerp", {start, end});
  SPOOLGRAD_REQUIRE(!isIntegralType(dtype, true), "lerp", "needs floating tensors, not ", dtype);
  return apply<formulas::Lerp>({start, end, weight}, to);
}

template <class Formula>
Tensor scaled(Destination to, const Tensor& a, const Tensor& b, const Tensor& c,
              const Scalar& value) {
  ScalarType dtype = promoted_dtype(Formula::op.name, {a, b, c});
  // Under autocast, a wider tensor counts even if it is 0-dim.
  if (a.dtype() != b.dtype() || a.dtype() != c.dtype()) {
    dtype = autocast_result(kWidenOnGpu, {a, b, c}, to).value_or(dtype);
  }
  detail::check_fits(Formula::op.name, value, dtype);
  return apply<Formula>({a, b, c, value}, to, dtype);
}

Tensor addcdiv_to(Destination to, const Tensor& a, const Tensor& b, const Tensor& c,
                  const Scalar& value) {
  SPOOLGRAD_REQUIRE(!isIntegralType(promoted_dtype("addcdiv", {b, c}), true), "addcdiv",
                    "cannot divide integers; convert one of them with to()");
  return scaled<formulas::Addcdiv>(to, a, b, c, value);
}

using OptionalScalar = const std::optional<Scalar>&;
using OptionalTensor = const std::optional<Tensor>&;

}  // namespace

SPOOLGRAD_ALL_FORMS(clamp, (OptionalScalar min, OptionalScalar max), clamp_to(to, self, min, max))
SPOOLGRAD_ALL_FORMS(clamp, (OptionalTensor min, OptionalTensor max), clamp_to(to, self, min, max))
SPOOLGRAD_ALL_FORMS(clamp_min, (const Scalar& min), at_least(to, self, min))
SPOOLGRAD_ALL_FORMS(clamp_min, (const Tensor& min), at_least(to, self, min))
SPOOLGRAD_ALL_FORMS(clamp_max, (const Scalar& max), at_most(to, self, max))
SPOOLGRAD_ALL_FORMS(clamp_max, (const Tensor& max), at_most(to, self, max))
SPOOLGRAD_THREE_FORMS(masked_fill, (const Tensor& mask, const Scalar& value),
                      masked_fill_to(to, self, mask, value))
SPOOLGRAD_THREE_FORMS(masked_fill, (const Tensor& mask, const Tensor& value),
                      masked_fill_to(to, self, mask, value))
SPOOLGRAD_THREE_FORMS(lerp, (const Tensor& end, const Scalar& weight),
                      lerp_to(to, self, end, weight))
SPOOLGRAD_THREE_FORMS(lerp, (const Tensor& end, const Tensor& weight),
                      lerp_to(to, self, end, weight))
SPOOLGRAD_THREE_FORMS(addcmul, (const Tensor& tensor1, const Tensor& tensor2, const Scalar& value),
                      scaled<formulas::Addcmul>(to, self, tensor1, tensor2, value))
SPOOLGRAD_THREE_FORMS(addcdiv, (const Tensor& tensor1, const Tensor& tensor2, const Scalar& value),
                      addcdiv_to(to, self, tensor1, tensor2, value))

Tensor where(const Tensor& condition, const Tensor& self, const Tensor& other) {
  return where_to({}, condition, self, other);
}
Tensor where(const Tensor& condition, const Tensor& self, const Scalar& other) {
  return where_to({}, condition, self, other);
}
Tensor where(const Tensor& condition, const Scalar& self, const Tensor& other) {
  return where_to({}, condition, self, other);
}
Tensor where(const Tensor& condition, const Scalar& self, const Scalar& other) {
  return where_to({}, condition, self, other);
}
Tensor& where_out(Tensor& out, const Tensor& condition, const Tensor& self, const Tensor& other) {
  where_to(Destination::out(out), condition, self, other);
  return out;
}
Tensor Tensor::where(const Tensor& condition, const Tensor& other) const {
  return where_to({}, condition, *this, other);
}
Tensor Tensor::where(const Tensor& condition, const Scalar& other) const {
  return where_to({}, condition, *this, other);
}

}  // namespace spoolgrad
