// Exercise 4. The windows of 3 over 0, 1, 2, 3, 4 are the rows 0 1 2, 1 2 3 and 2 3 4.
#include "exercises.h"

namespace course {

Tensor windows(const Tensor& signal, int64_t width) {
  const int64_t rows = signal.size(0) - width + 1;
  // TODO: choose the strides.
  return signal.as_strided({rows, width}, {0, 0});
}

}  // namespace course
