// Exercise 6. Write what backward does after each derivative, using sum(dim, keepdim) alone.
#include "exercises.h"

namespace course {

Tensor unbroadcast(const Tensor& gradient, [[maybe_unused]] IntArrayRef sizes) {
  // TODO: this is right only if nothing was broadcast.
  return gradient;
}

}  // namespace course
