// Exercise 9. Stay in float32, and do without the library's softplus and logsumexp.
#include "exercises.h"

namespace course {

Tensor safe_softplus(const Tensor& x) {
  // TODO: this overflows for a large x.
  return log(1 + exp(x));
}

}  // namespace course
