#include "tensors.h"

namespace course {
namespace {

void check_broadcasting() {
  seed_tensors();
  const int n = whole(2, 3), m = whole(4, 5);
  const Tensor gradient = randint(9, {n, n, m}).to(kFloat32);
  const std::vector<std::vector<int64_t>> inputs = {{n, n, m}, {n, m}, {m}, {n, 1, m},
                                                    {1, n, 1}, {n, 1}, {1}, {}};
  for (const IntArrayRef sizes : inputs) {
    expect(str("From a result ", gradient.sizes(), ", the gradient for an input ", sizes),
           unbroadcast(gradient, sizes), gradient.sum_to_size(sizes),
           "Sum over each dimension that the input lacked, and each where its size was 1.");
  }
}

const Check kBroadcasting(6, check_broadcasting);

}  // namespace
}  // namespace course
