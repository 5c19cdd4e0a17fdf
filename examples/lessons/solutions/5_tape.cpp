// Solution 5. Backward adds to .grad(), so the last gradient must go. At first there is none.
#include "exercises.h"

namespace course {

void descend(Tensor& weight, const TensorFunction& loss_of, double rate) {
  if (weight.grad().defined()) weight.grad().zero_();
  loss_of(weight).backward();
  NoGradGuard no_grad;
  weight -= rate * weight.grad();
}

}  // namespace course
