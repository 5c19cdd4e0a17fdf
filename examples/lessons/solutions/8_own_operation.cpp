// Solution 8. Only inputs and results are saved with their history: a / c, worked out in forward,
// would pass gradcheck but be a constant to gradgradcheck.
#include "exercises.h"

namespace course {

struct Hypotenuse : autograd::Function<Hypotenuse> {
  static Tensor forward(autograd::AutogradContext* ctx, const Tensor& a, const Tensor& b) {
    Tensor c = sqrt(a * a + b * b);
    ctx->save_for_backward({a, b, c});
    return c;
  }
  static autograd::tensor_list backward(autograd::AutogradContext* ctx,
                                        const autograd::tensor_list& grads) {
    const autograd::tensor_list saved = ctx->get_saved_variables();
    const Tensor &a = saved[0], &b = saved[1], &c = saved[2];
    return {grads[0] * a / c, grads[0] * b / c};
  }
};

Tensor hypotenuse(const Tensor& a, const Tensor& b) { return Hypotenuse::apply(a, b); }

}  // namespace course
