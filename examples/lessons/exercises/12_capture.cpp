// Exercise 12. This step is right when it is called plainly. Under capture_static it has two
// faults.
#include "exercises.h"

namespace course {

TensorFunction running_mean() {
  // TODO: make it replay, and with the right result.
  return [total = zeros({}), count = 0](const Tensor& x) mutable {
    total = total + x;
    count += 1;
    return total / count;
  };
}

}  // namespace course
