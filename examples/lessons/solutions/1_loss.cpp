// Solution 1. An error counts the same on either side of the line.
#include "exercises.h"

namespace course {

Tensor absolute_error(const Tensor& weight, const Tensor& bias, const Tensor& x, const Tensor& y) {
  return (weight * x + bias - y).abs().mean();
}

}  // namespace course
