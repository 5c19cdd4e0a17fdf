#include <spoolgrad/ops/binary.h>
#include <spoolgrad/ops/creation.h>
#include <spoolgrad/ops/extra/aliases.h>
#include <spoolgrad/ops/operators.h>

#include "ops/src/elementwise/apply.h"
#include "ops/src/extra/overwrite.h"

namespace spoolgrad {
namespace {

using OptionalMode = std::optional<std::string_view>;
using TensorBound = const std::optional<Tensor>&;

/// A shift is a product with a power of two, or a floor division by one, here in int64.
template <class A, class B>
Tensor shifted(const char* name, bool left, const A& a, const B& b, const Tensor& model) {
  const Device where = model.impl(name).device;
  const ScalarType dtype = result_type(a, b);
  SPOOLGRAD_REQUIRE(isIntegralType(dtype, false), name, "the operands give ", dtype,
                    " but must be integers; convert with to(kInt64)");
  const auto wide = [&]<class T>(const T& operand) {
    if constexpr (std::is_same_v<T, Scalar>) {
      return scalar_tensor(operand, device(where).dtype(kInt64));
    } else {
      return operand.to(kInt64);
    }
  };
  const Tensor x = wide(a), count = wide(b);
  detail::broadcast_sizes(name, x.sizes(), count.sizes());
  // 2^63 is not an int64, so the shift is made in two halves.
  const Tensor bits = count.masked_fill(count < 0, 64).clamp_max(64);
  const Tensor half = bits.floor_divide(2);
  const Tensor first = pow(2, half), second = pow(2, bits - half);
  return (left ? x * first * second : x.floor_divide(first).floor_divide(second)).to(dtype);
}

}  // namespace

// f(x, ...), x.f(...) and the method that writes in place, from the methods of another name.
#define SPOOLGRAD_ALIAS(f, in_place, first, parameters, arguments)         \
  Tensor Tensor::f parameters const { return first arguments; }            \
  Tensor& Tensor::in_place parameters const { return first##_ arguments; } \
  SPOOLGRAD_FREE_FUNCTION(f, parameters, arguments)

#define SPOOLGRAD_UNARY_ALIAS(f, first)   \
  SPOOLGRAD_ALIAS(f, f##_, first, (), ()) \
  Tensor& f##_(Tensor& self) { return self.f##_(); }
#define SPOOLGRAD_BINARY_ALIAS(f, in_place, first)                    \
  SPOOLGRAD_ALIAS(f, in_place, first, (const Tensor& other), (other)) \
  SPOOLGRAD_ALIAS(f, in_place, first, (const Scalar& other), (other))
#include <spoolgrad/core/methods/extra/alias_list.inc>

SPOOLGRAD_ALIAS(subtract, subtract_, sub, (const Tensor& other, const Scalar& alpha),
                (other, alpha))
SPOOLGRAD_ALIAS(subtract, subtract_, sub, (const Scalar& other, const Scalar& alpha),
                (other, alpha))
SPOOLGRAD_ALIAS(divide, divide_, div, (const Tensor& other, OptionalMode rounding_mode),
                (other, rounding_mode))
SPOOLGRAD_ALIAS(divide, divide_, div, (const Scalar& other, OptionalMode rounding_mode),
                (other, rounding_mode))
SPOOLGRAD_ALIAS(clip, clip_, clamp, (TensorBound min, TensorBound max), (min, max))
#undef SPOOLGRAD_ALIAS

Tensor& clip_(Tensor& self, TensorBound min, TensorBound max) { return self.clamp_(min, max); }
Tensor& clip_(Tensor& self, const std::optional<Scalar>& min, const std::optional<Scalar>& max) {
  return self.clamp_(min, max);
}
Tensor& Tensor::floor_divide_(const Tensor& other) const { return div_(other, "floor"); }
Tensor& Tensor::floor_divide_(const Scalar& other) const { return div_(other, "floor"); }

Tensor rsub(const Tensor& self, const Tensor& other, const Scalar& alpha) {
  return sub(other, self, alpha);
}
Tensor rsub(const Tensor& self, const Scalar& other, const Scalar& alpha) {
  return other - (alpha.equal(1) ? self : self.to(result_type(self, other)) * alpha);
}

Tensor positive(const Tensor& self) {
  SPOOLGRAD_REQUIRE(self.impl("positive").dtype != kBool, "positive",
                    "a bool has no sign; convert with to(kInt64)");
  return self;
}
SPOOLGRAD_METHOD(positive, (), ())

Tensor bitwise_and(const Scalar& self, const Tensor& other) { return self & other; }
Tensor bitwise_or(const Scalar& self, const Tensor& other) { return self | other; }
Tensor bitwise_xor(const Scalar& self, const Tensor& other) { return self ^ other; }

#define SPOOLGRAD_SHIFT_BY(f, left, Other)                                                 \
  Tensor f(const Tensor& self, const Other& other) {                                       \
    return shifted(#f, left, self, other, self);                                           \
  }                                                                                        \
  SPOOLGRAD_METHOD(f, (const Other& other), (other))                                       \
  Tensor& Tensor::f##_(const Other& other) const {                                         \
    return detail::overwrite(#f "_", self(), [&](const Tensor& x) { return x.f(other); }); \
  }
SPOOLGRAD_SHIFT_BY(bitwise_left_shift, true, Tensor)
SPOOLGRAD_SHIFT_BY(bitwise_left_shift, true, Scalar)
SPOOLGRAD_SHIFT_BY(bitwise_right_shift, false, Tensor)
SPOOLGRAD_SHIFT_BY(bitwise_right_shift, false, Scalar)
#undef SPOOLGRAD_SHIFT_BY

Tensor bitwise_left_shift(const Scalar& self, const Tensor& other) {
  return shifted("bitwise_left_shift", true, self, other, other);
}
Tensor bitwise_right_shift(const Scalar& self, const Tensor& other) {
  return shifted("bitwise_right_shift", false, self, other, other);
}

Tensor conj_physical(const Tensor& self) { return self.conj(); }
Tensor& conj_physical_(Tensor& self) {
  if (!isComplexType(self.impl("conj_physical_").dtype)) return self;
  return detail::overwrite("conj_physical_", self, [](const Tensor& x) { return x.conj(); });
}
Tensor resolve_conj(const Tensor& self) {
  self.impl("resolve_conj");
  return self;
}
Tensor resolve_neg(const Tensor& self) {
  self.impl("resolve_neg");
  return self;
}
Tensor& Tensor::conj_physical_() const { return spoolgrad::conj_physical_(self()); }
SPOOLGRAD_METHOD(conj_physical, (), ())
SPOOLGRAD_METHOD(resolve_conj, (), ())
SPOOLGRAD_METHOD(resolve_neg, (), ())

ScalarType result_type(const Tensor& tensor, const Tensor& other) {
  return detail::promoted_dtype("result_type", {tensor, other});
}
ScalarType result_type(const Tensor& tensor, const Scalar& other) {
  return detail::promoted_dtype("result_type", {tensor, other});
}
ScalarType result_type(const Scalar& scalar, const Tensor& tensor) {
  return result_type(tensor, scalar);
}
ScalarType result_type(const Scalar& scalar1, const Scalar& scalar2) {
  return detail::promoted_dtype("result_type", {scalar1, scalar2});
}

}  // namespace spoolgrad
