// An operation with a derivative of your own, and how to check that derivative.
#include <spoolgrad/spoolgrad.h>

#include <iostream>

using namespace spoolgrad;
using autograd::AutogradContext;
using autograd::tensor_list;

// softplus(x) = log(1 + exp(beta * x)) / beta, in a form that cannot overflow.
struct Softplus : autograd::Function<Softplus> {
  // Nothing in here is recorded. The tape gets one entry, which calls backward below.
  static Tensor forward(AutogradContext* ctx, const Tensor& x, double beta) {
    ctx->save_for_backward({x});
    ctx->saved_data["beta"] = beta;
    return relu(x) + log1p(exp(-beta * abs(x))) / beta;
  }

  // One gradient for each argument of forward; beta is no tensor, so it gets an undefined one.
  // This is written in tensor operations, so it can be differentiated in turn.
  static tensor_list backward(AutogradContext* ctx, const tensor_list& grads) {
    const Tensor x = ctx->get_saved_variables()[0];
    return {grads[0] * sigmoid(ctx->saved_data["beta"].toDouble() * x), Tensor()};
  }
};

// The same with a classic slip: the derivative forgets beta.
struct Careless : autograd::Function<Careless> {
  static Tensor forward(AutogradContext* ctx, const Tensor& x, double beta) {
    return Softplus::forward(ctx, x, beta);
  }
  static tensor_list backward(AutogradContext* ctx, const tensor_list& grads) {
    return {grads[0] * sigmoid(ctx->get_saved_variables()[0]), Tensor()};
  }
};

int main() {
  const Tensor x = tensor({-1.0, 0.0, 2.0}, dtype(kFloat64).requires_grad(true));
  const Tensor y = Softplus::apply(x, 2.0);
  y.sum().backward();
  std::cout << "y     = " << y << "\ndy/dx = " << x.grad() << '\n';

  // These compare backward with finite differences, and throw if the two disagree.
  const auto softplus = [](const tensor_list& in) { return Softplus::apply(in[0], 2.0); };
  autograd::gradcheck(softplus, {x});
  autograd::gradgradcheck(softplus, {x});
  std::cout << "Softplus has the right first and second derivatives.\n";

  try {
    autograd::gradcheck([](const tensor_list& in) { return Careless::apply(in[0], 2.0); }, {x});
  } catch (const Error& error) {
    std::cout << "Careless does not:\n  " << error.what() << '\n';
    return 0;
  }
  return 1;
}
