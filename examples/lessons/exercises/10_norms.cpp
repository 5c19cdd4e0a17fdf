// Exercise 10. Write layer norm, without the library's norms.
#include "exercises.h"

namespace course {

Tensor normalise_features(const Tensor& x, const Tensor& scale, const Tensor& shift) {
  // TODO: first give each row a mean of 0 and a variance of 1.
  return x * scale + shift;
}

}  // namespace course
