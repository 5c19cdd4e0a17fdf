// Lesson 5: the tape. Read docs/course/5_tape.md beside it.
#include "lesson.h"

using namespace spoolgrad;

int main() {
  lesson::heading("The derivative of a loop");
  Tensor x = tensor(3.0, requires_grad()).set_name("x");
  Tensor y = x;
  while (y.item<float>() < 50) y = y * y;
  Tensor loss = y + x;
  SHOW(autograd::tape_of(loss));

  lesson::heading("The backward pass");
  loss.backward();
  SHOW(x.grad());

  lesson::heading("Backward runs once");
  SHOW_ERROR(loss.backward());

  lesson::heading("Gradients accumulate");
  (2 * x).backward();
  SHOW(x.grad());
  x.grad().zero_();
  (2 * x).backward();
  SHOW(x.grad());

  lesson::heading("Without recording");
  SHOW(2 * x);
  SHOW(2 * x.detach());
  {
    NoGradGuard no_grad;
    SHOW(2 * x);
  }
}
