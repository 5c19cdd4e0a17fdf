// Exercise 1. Do without the library's losses.
#include "exercises.h"

namespace course {

Tensor absolute_error(const Tensor& weight, const Tensor& bias, const Tensor& x, const Tensor& y) {
  // TODO: errors above and below the line cancel here.
  return (weight * x + bias - y).sum();
}

}  // namespace course
