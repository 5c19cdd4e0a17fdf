// Exercise 7. The values are right, but backward throws.
#include "exercises.h"

namespace course {

Tensor soft_switch(const Tensor& x) {
  Tensor y = 3 * x;
  // TODO: have one of these three make a new tensor, and leave the other two in place.
  y.tanh_();
  y.add_(1);
  y.div_(2);
  return y;
}

}  // namespace course
