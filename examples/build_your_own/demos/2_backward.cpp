// The gradient of a loop, and then a square root by gradient descent.
#include "../engine/2_backward.h"

#include <iostream>

#include "../given/tape_page.h"

using namespace mini;

int main() {
  const Var<double> x = leaf(3.0, "x");
  Var<double> y = x;
  while (y->value < 50) y = y * y;
  const Var<double> loss = y + x;
  backward(loss);
  std::cout << "the gradient of x is " << x->grad.value_or(0) << '\n';
  write_page(loss, "tape.html");

  const Var<double> root = leaf(1.0);
  for (int step = 0; step < 50; ++step) {
    const Var<double> error = root * root - leaf(2.0);
    backward(error * error);
    root->value -= 0.05 * root->grad.value_or(0);
    root->grad.reset();
  }
  std::cout << "the root of 2 is " << root->value << '\n';
}
