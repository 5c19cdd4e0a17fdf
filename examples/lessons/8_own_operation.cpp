// Lesson 8: an operation of your own. Read docs/course/8_own_operation.md beside it.
#include "lesson.h"

using namespace spoolgrad;
using autograd::AutogradContext;
using autograd::tensor_list;

Tensor newton_root(const Tensor& x) {
  Tensor y = x;
  for (int i = 0; i < 20; ++i) y = (y + x / y) / 2;
  return y;
}

struct HastyRoot : autograd::Function<HastyRoot> {
  static Tensor forward(AutogradContext* ctx, const Tensor& x) {
    Tensor y = newton_root(x);
    ctx->save_for_backward({y});
    return y;
  }
  static tensor_list backward(AutogradContext* ctx, const tensor_list& /*grads*/) {
    const Tensor y = ctx->get_saved_variables()[0];
    return {1 / (2 * y)};
  }
};

struct Root : autograd::Function<Root> {
  static Tensor forward(AutogradContext* ctx, const Tensor& x) {
    return HastyRoot::forward(ctx, x);
  }
  static tensor_list backward(AutogradContext* ctx, const tensor_list& grads) {
    const Tensor y = ctx->get_saved_variables()[0];
    return {grads[0] / (2 * y)};
  }
};

int main() {
  lesson::heading("Sixty entries for a square root");
  Tensor x = tensor({4.0, 16.0}, dtype(kFloat64).requires_grad(true)).set_name("x");
  SHOW(newton_root(x).detach());
  SHOW(autograd::tape_of(newton_root(x)).size());

  lesson::heading("One entry");
  Tensor root = HastyRoot::apply(x);
  SHOW(autograd::tape_of(root));
  root.sum().backward();
  SHOW(x.grad());

  lesson::heading("It is wrong");
  const auto hasty = [](const tensor_list& in) { return HastyRoot::apply(in[0]); };
  SHOW_ERROR(autograd::gradcheck(hasty, {x}));

  lesson::heading("The fix");
  const auto fixed = [](const tensor_list& in) { return Root::apply(in[0]); };
  SHOW(autograd::gradcheck(fixed, {x}));
  SHOW(autograd::gradgradcheck(fixed, {x}));
}
