#include <spoolgrad/ops/activation.h>

#include "ops/src/autocast.h"
#include "ops/src/elementwise/apply.h"
#include "ops/src/forms.h"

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
  static constexpr auto kScale = detail::kElementwise<formulas::Mul>.named(
      {"elu", "x s", "y = s · x", "∇x = ∇y · s", "This is the scale. x is the unscaled elu."});
  // The derivative reads x, which the second step may overwrite.
  const bool copies = to.kind == Destination::kInPlace && x.requires_grad();
  return apply(kScale, {apply<formulas::Elu>({copies ? x.clone() : x, alpha, input_scale}), scale},
               to);
}

Tensor leaky_relu_to(Destination to, const Tensor& x, const Scalar& slope) {
  if (to.kind == Destination::kInPlace && !slope.isComplex() && slope.toDouble() >= 0) {
    return apply<formulas::LeakyReluInPlace>({x, slope}, to);
  }
  return apply<formulas::LeakyRelu>({x, slope}, to);
}

}  // namespace

SPOOLGRAD_THREE_FUNCTIONS(gelu, (std::string_view approximate), gelu_to(to, self, approximate))
SPOOLGRAD_THREE_FUNCTIONS(silu, (), apply<formulas::Silu>({self}, to))
SPOOLGRAD_THREE_FUNCTIONS(elu,
                          (const Scalar& alpha, const Scalar& scale, const Scalar& input_scale),
                          elu_to(to, self, alpha, scale, input_scale))
SPOOLGRAD_THREE_FUNCTIONS(leaky_relu, (const Scalar& negative_slope),
                          leaky_relu_to(to, self, negative_slope))
SPOOLGRAD_FUNCTION_AND_OUT(softplus, (const Scalar& beta, const Scalar& threshold),
                           apply<formulas::Softplus>({self, beta, threshold}, to,
                                                     autocast_result(kWidenOnGpu,
                                                                     {self, beta, threshold}, to)))

}  // namespace spoolgrad
