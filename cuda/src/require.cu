#include "cuda/src/check.cuh"
#include "ops/src/kernels/require.h"

namespace spoolgrad::cuda {
namespace {

struct IsTrue {
  using Finding = kernels::Require::Unmet;

  __device__ bool fails(int64_t position) const { return condition[position] == 0; }
  __device__ Finding finding(int64_t position) const {
    Finding found = unmet;
    found.position = position;
    return found;
  }

  const uint8_t* condition;
  Finding unmet;
};

}  // namespace

template <>
void run(const kernels::Require& kernel, Pointers data) {
  enqueue_check(kernel.count, IsTrue{data.get<const uint8_t>(0), kernel.unmet});
}

}  // namespace spoolgrad::cuda
