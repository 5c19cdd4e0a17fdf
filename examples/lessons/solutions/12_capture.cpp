// Solution 12. Both numbers live in tensors that exist before the step, and are written in place.
#include "exercises.h"

namespace course {

TensorFunction running_mean() {
  return [total = zeros({}), count = zeros({})](const Tensor& x) {
    total.add_(x);
    count.add_(1);
    return total / count;
  };
}

}  // namespace course
