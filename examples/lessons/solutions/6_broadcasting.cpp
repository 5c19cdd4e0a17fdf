// Solution 6. The dimensions that the input lacked go; those that it had keep their size of 1.
#include "exercises.h"

namespace course {

Tensor unbroadcast(const Tensor& gradient, IntArrayRef sizes) {
  Tensor total = gradient;
  while (total.dim() > std::ssize(sizes)) total = total.sum(0);
  for (int64_t dim = 0; dim < total.dim(); ++dim) {
    if (sizes[dim] == 1) total = total.sum(dim, /*keepdim=*/true);
  }
  return total;
}

}  // namespace course
