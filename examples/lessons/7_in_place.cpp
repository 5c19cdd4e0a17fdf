// Lesson 7: writes in place, and versions. Read docs/course/7_in_place.md beside it.
#include "lesson.h"

using namespace spoolgrad;

int main() {
  lesson::heading("One write, two outcomes");
  Tensor x = tensor({1.0, 4.0}, requires_grad()).set_name("x");
  Tensor logarithm = log(x);
  logarithm.add_(1);
  logarithm.sum().backward();
  SHOW(x.grad());

  Tensor root = sqrt(x);
  root.add_(1);
  SHOW_ERROR(root.sum().backward());

  lesson::heading("What was saved");
  SHOW(autograd::tape_of(log(x)));
  SHOW(autograd::tape_of(sqrt(x)));

  lesson::heading("How backward knows");
  Tensor whole = zeros({2, 2});
  Tensor first_row = whole[0];
  SHOW(first_row._version());
  whole[1].add_(1);
  SHOW(first_row._version());

  lesson::heading("A write is an operation too");
  x.grad().zero_();
  Tensor y = 3 * x;
  y[0] = 0;
  y.sum().backward();
  SHOW(x.grad());

  lesson::heading("Leaves");
  SHOW_ERROR(x.sub_(x.grad()));
  {
    NoGradGuard no_grad;
    x.sub_(x.grad());
  }
  SHOW(x);
}
