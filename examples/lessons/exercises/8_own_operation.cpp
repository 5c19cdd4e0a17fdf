// Exercise 8. Both gradcheck and gradgradcheck must pass.
#include "exercises.h"

namespace course {

struct Hypotenuse : autograd::Function<Hypotenuse> {
  static Tensor forward([[maybe_unused]] autograd::AutogradContext* ctx, const Tensor& a,
                        const Tensor& b) {
    // TODO: save what backward needs.
    return sqrt(a * a + b * b);
  }
  static autograd::tensor_list backward([[maybe_unused]] autograd::AutogradContext* ctx,
                                        const autograd::tensor_list& grads) {
    // TODO: these are the gradients of a + b.
    return {grads[0], grads[0]};
  }
};

Tensor hypotenuse(const Tensor& a, const Tensor& b) { return Hypotenuse::apply(a, b); }

}  // namespace course
