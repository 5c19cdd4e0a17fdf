#include "cuda/src/check.cuh"
#include "cuda/src/elements.cuh"
#include "ops/src/kernels/probability_check.h"

namespace spoolgrad::cuda {
namespace {

/// The positions run through the input, and then through the target.
template <class T>
struct ProbabilityCheck {
  using Finding = kernels::BadProbability;

  __device__ T at(int64_t i) const { return i < count ? input[i] : target[i - count]; }
  __device__ bool fails(int64_t i) const { return !kernels::is_probability(at(i)); }
  __device__ Finding finding(int64_t i) const { return {i >= count, at(i)}; }

  const T* input;
  const T* target;
  int64_t count;
};

}  // namespace

template <>
void run(const kernels::CheckProbabilities& kernel, Pointers data) {
  cuda::dispatch<float, double>("check", kernel.dtype, [&]<class T>(std::type_identity<T>) {
    enqueue_check(2 * kernel.count,
                  ProbabilityCheck<T>{data.get<T>(0), data.get<T>(1), kernel.count});
  });
}

}  // namespace spoolgrad::cuda
