// Lesson 6: the gradient of broadcasting. Read docs/course/6_broadcasting.md beside it.
#include "lesson.h"

using namespace spoolgrad;

int main() {
  lesson::heading("A slope of 1, a gradient of 4");
  Tensor batch = zeros({4, 3}, requires_grad());
  Tensor bias = zeros({3}, requires_grad());
  (batch + bias).sum().backward();
  SHOW(batch.grad()[0]);
  SHOW(bias.grad());

  lesson::heading("Repeat forward, sum backward");
  Tensor column = zeros({2, 1}, requires_grad());
  Tensor row = zeros({3}, requires_grad());
  Tensor table = column + row;
  table.backward(tensor({{1.0, 2.0, 3.0}, {10.0, 20.0, 30.0}}));
  SHOW(column.grad());
  SHOW(row.grad());

  lesson::heading("Perfect predictions, and yet a loss");
  Tensor target = tensor({1.0, 5.0});
  Tensor prediction = tensor({{1.0}, {5.0}}, requires_grad());
  Tensor loss = (prediction - target).square().mean();
  loss.backward();
  SHOW(loss);
  SHOW(prediction.grad());

  lesson::heading("Finding it on the tape");
  Tensor error = prediction.set_name("prediction") - target;
  SHOW(autograd::tape_of(error.square().mean()));
  SHOW((prediction.squeeze(1) - target).square().mean());
}
