// Lesson 1: a loss, and gradient descent. Read docs/course/1_loss.md beside it.
#include "lesson.h"

using namespace spoolgrad;

// How wrong the model "price = weight * kilos" is.
Tensor loss_of(const Tensor& weight) {
  const Tensor kilos = tensor({0.0, 1.0, 1.0, 1.0, 1.0, 2.0, 2.0, 2.0});
  const Tensor prices = tensor({0.0, 3.0, 3.0, 3.0, 3.0, 6.0, 6.0, 6.0});
  return (weight * kilos - prices).square().mean();
}

Tensor descend(double rate, int steps) {
  Tensor weight = tensor(1.0, requires_grad());
  for (int step = 0; step < steps; ++step) {
    loss_of(weight).backward();
    NoGradGuard no_grad;
    weight -= rate * weight.grad();
    weight.grad().zero_();
  }
  return weight.detach();
}

int main() {
  lesson::heading("One number for how wrong");
  SHOW(loss_of(tensor(1.0)));
  SHOW(loss_of(tensor(2.0)));
  SHOW(loss_of(tensor(3.0)));

  lesson::heading("Which way is down");
  Tensor weight = tensor(1.0, requires_grad());
  loss_of(weight).backward();
  SHOW(weight.grad());

  lesson::heading("Gradient descent");
  SHOW(descend(0.125, 1));
  SHOW(descend(0.125, 2));
  SHOW(descend(0.125, 50));

  lesson::heading("The learning rate");
  SHOW(descend(0.75, 1));
  SHOW(descend(0.75, 2));
  SHOW(descend(0.75, 3));
}
