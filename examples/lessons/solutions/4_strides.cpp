// Solution 4. A step along a row and a step down a column both move one place along the signal.
#include "exercises.h"

namespace course {

Tensor windows(const Tensor& signal, int64_t width) {
  const int64_t rows = signal.size(0) - width + 1;
  return signal.as_strided({rows, width}, {signal.stride(0), signal.stride(0)});
}

}  // namespace course
