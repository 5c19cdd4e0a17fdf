// Solution 7. tanh saves its result. Adding or multiplying by a number saves no tensor.
#include "exercises.h"

namespace course {

Tensor soft_switch(const Tensor& x) {
  Tensor y = 3 * x;
  y.tanh_();
  y = y + 1;
  y.div_(2);
  return y;
}

}  // namespace course
