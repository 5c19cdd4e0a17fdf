// Solution 9. Any shift gives the same function, so the shift needs no gradient.
#include "exercises.h"

namespace course {

Tensor safe_softplus(const Tensor& x) {
  const Tensor shift = relu(x).detach();
  return shift + log(exp(-shift) + exp(x - shift));
}

}  // namespace course
