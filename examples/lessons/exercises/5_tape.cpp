// Exercise 5. This is a whole optimizer, and its first step is right.
#include "exercises.h"

namespace course {

void descend(Tensor& weight, const TensorFunction& loss_of, double rate) {
  // TODO: make the later steps right too.
  loss_of(weight).backward();
  NoGradGuard no_grad;
  weight -= rate * weight.grad();
}

}  // namespace course
