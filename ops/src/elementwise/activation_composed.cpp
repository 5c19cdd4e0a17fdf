#include <spoolgrad/ops/activation.h>

#include "ops/src/autocast.h"
#include "ops/src/checks.h"
#include "ops/src/elementwise/in_floating.h"

// The rarer activations. They have no kernel and no derivative of their own.

namespace spoolgrad {
namespace {

using detail::in_floating;

Tensor between_bounds(const char* name, const Tensor& x, const Scalar& low, const Scalar& high) {
  SPOOLGRAD_REQUIRE(!isComplexType(x.impl(name).dtype) && x.dtype() != kBool, name,
                    "the input must hold real numbers, not ", x.dtype());
  SPOOLGRAD_REQUIRE(!low.isComplex() && !high.isComplex() && low.toDouble() <= high.toDouble(),
                    name, "the bounds ", low, " and ", high, " must be real and in order");
  detail::check_fits(name, low, x.dtype());
  detail::check_fits(name, high, x.dtype());
  return x.masked_fill(x.le(low), low).masked_fill(x.ge(high), high);
}

Tensor hard_gate(const Tensor& x) { return relu6(x.add(3)).div(6); }

}  // namespace

Tensor hardtanh(const Tensor& self, const Scalar& min_val, const Scalar& max_val) {
  return between_bounds("hardtanh", self, min_val, max_val);
}
Tensor relu6(const Tensor& self) { return between_bounds("relu6", self, 0, 6); }

Tensor hardsigmoid(const Tensor& self) { return in_floating("hardsigmoid", self, hard_gate); }
Tensor hardswish(const Tensor& self) {
  return in_floating("hardswish", self, [](const Tensor& x) { return x.mul(hard_gate(x)); });
}

Tensor selu(const Tensor& self) {
  constexpr double kAlpha = 1.6732632423543772, kScale = 1.0507009873554805;
  return in_floating("selu", self, [](const Tensor& x) { return elu(x, kAlpha, kScale); });
}

Tensor mish(const Tensor& self) {
  return in_floating("mish", self, [](const Tensor& x) { return x.mul(softplus(x).tanh()); });
}

Tensor log_sigmoid(const Tensor& self) {
  // The threshold is 40, above which softplus(x) rounds to x even in float64.
  return in_floating("log_sigmoid", self,
                     [](const Tensor& x) { return softplus(x.neg(), 1, 40).neg(); });
}

Tensor prelu(const Tensor& self, const Tensor& weight) {
  if (const Autocast cast{kLower}) return prelu(cast(self), cast(weight));
  detail::common_device("prelu", {self, weight});
  SPOOLGRAD_REQUIRE(self.is_floating_point() && weight.dtype() == self.dtype(), "prelu",
                    "the input and the weight must have one floating dtype, not ", self.dtype(),
                    " and ", weight.dtype());
  const int64_t channels = self.dim() > 1 ? self.size(1) : 1;
  SPOOLGRAD_REQUIRE(weight.dim() <= 1 && (weight.numel() == 1 || weight.numel() == channels),
                    "prelu", "the weight ", weight.sizes(),
                    " must have one slope, or one for each of ", "the ", channels, " channels of ",
                    self.sizes());
  detail::Dims sizes;
  for (int64_t d = 0; d < self.dim(); ++d) sizes.push_back(d == 1 ? weight.numel() : 1);
  // Zero the positive elements in the product: an infinite one would make a slope's gradient NaN.
  const Tensor positive = self.gt(0);
  return self.where(positive, self.masked_fill(positive, 0).mul(weight.reshape(sizes)));
}

Tensor glu(const Tensor& self, int64_t dim) {
  dim = detail::wrap_dim("glu", dim, self);
  SPOOLGRAD_REQUIRE(self.dim() > 0 && self.size(dim) % 2 == 0, "glu", "dimension ", dim, " of ",
                    self.sizes(), " cannot be halved");
  const int64_t half = self.size(dim) / 2;
  return in_floating("glu", self, [&](const Tensor& x) {
    return x.narrow(dim, 0, half).mul(x.narrow(dim, half, half).sigmoid());
  });
}

}  // namespace spoolgrad
