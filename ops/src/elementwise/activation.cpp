#include <spoolgrad/ops/activation.h>

#include "ops/src/elementwise/apply.h"

namespace spoolgrad {
namespace {

using detail::apply;
using detail::Destination;

Tensor gelu_to(Destination to, const Tensor& x, std::string_view approximate) {
  if (approximate == "none") return apply<formulas::Gelu>({x}, to);
  SPOOLGRAD_REQUIRE(approximate == "tanh", "gelu", "approximate must be 'none' or 'tanh', not '",
                    approximate, "'");
  return apply<formulas::GeluTanh>({x}, to);
}

Tensor elu_to(Destination to, const Tensor& x, const Scalar& alpha, const Scalar& scale,
              const Scalar& input_scale) {
  if (scale.equal(1)) return apply<formulas::Elu>({x, alpha, input_scale}, to);
  SPOOLGRAD_REQUIRE(!scale.isComplex(), "elu", "the scale must be real, not ", scale);
  static constexpr auto kScale = detail::kElementwise<formulas::Mul>.named("elu");
  // The derivative reads x, which the second step may overwrite.
  const bool copies = to.kind == Destination::kInPlace && x.requires_grad();
  return apply(kScale, {apply<formulas::Elu>({copies ? x.clone() : x, alpha, input_scale}), scale},
               to);
}

}  // namespace

Tensor gelu(const Tensor& self, std::string_view approximate) {
  return gelu_to({}, self, approximate);
}
Tensor& gelu_(Tensor& self, std::string_view approximate) {
  gelu_to(Destination::in_place(self), self, approximate);
  return self;
}
Tensor& gelu_out(Tensor& out, const Tensor& self, std::string_view approximate) {
  gelu_to(Destination::out(out), self, approximate);
  return out;
}

Tensor silu(const Tensor& self) { return apply<formulas::Silu>({self}); }
Tensor& silu_(Tensor& self) {
  apply<formulas::Silu>({self}, Destination::in_place(self));
  return self;
}
Tensor& silu_out(Tensor& out, const Tensor& self) {
  apply<formulas::Silu>({self}, Destination::out(out));
  return out;
}

Tensor elu(const Tensor& self, const Scalar& alpha, const Scalar& scale,
           const Scalar& input_scale) {
  return elu_to({}, self, alpha, scale, input_scale);
}
Tensor& elu_(Tensor& self, const Scalar& alpha, const Scalar& scale, const Scalar& input_scale) {
  elu_to(Destination::in_place(self), self, alpha, scale, input_scale);
  return self;
}
Tensor& elu_out(Tensor& out, const Tensor& self, const Scalar& alpha, const Scalar& scale,
                const Scalar& input_scale) {
  elu_to(Destination::out(out), self, alpha, scale, input_scale);
  return out;
}

Tensor leaky_relu(const Tensor& self, const Scalar& negative_slope) {
  return apply<formulas::LeakyRelu>({self, negative_slope});
}
Tensor& leaky_relu_(Tensor& self, const Scalar& negative_slope) {
  const bool keeps_signs = !negative_slope.isComplex() && negative_slope.toDouble() >= 0;
  apply(keeps_signs ? detail::kElementwise<formulas::LeakyReluInPlace>
                    : detail::kElementwise<formulas::LeakyRelu>,
        {self, negative_slope}, Destination::in_place(self));
  return self;
}
Tensor& leaky_relu_out(Tensor& out, const Tensor& self, const Scalar& negative_slope) {
  apply<formulas::LeakyRelu>({self, negative_slope}, Destination::out(out));
  return out;
}

Tensor softplus(const Tensor& self, const Scalar& beta, const Scalar& threshold) {
  return apply<formulas::Softplus>({self, beta, threshold});
}
Tensor& softplus_out(Tensor& out, const Tensor& self, const Scalar& beta, const Scalar& threshold) {
  apply<formulas::Softplus>({self, beta, threshold}, Destination::out(out));
  return out;
}

}  // namespace spoolgrad
