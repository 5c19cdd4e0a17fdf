#include "ops/src/kernels/ranges.h"

#include "cuda/src/elements.cuh"
#include "cuda/src/enqueue.cuh"

namespace spoolgrad::cuda {
namespace {

template <class T>
__global__ void write_ramp(Fault fault, void* out, kernels::Ramp<T> ramp) {
  if (fault.is_raised()) return;
  for (const int64_t i : grid_stride(ramp.count)) {
    const T value = ramp.value_after(static_cast<T>(i - ramp.anchor_place));
    store_as(out, i * ramp.stride, ramp.dtype, value);
  }
}

}  // namespace

template <>
void run(const kernels::Ramp<int64_t>& kernel, Pointers data) {
  enqueue(write_ramp<int64_t>, grid_for(kernel.count), data.get(0), kernel);
}

template <>
void run(const kernels::Ramp<double>& kernel, Pointers data) {
  enqueue(write_ramp<double>, grid_for(kernel.count), data.get(0), kernel);
}

}  // namespace spoolgrad::cuda
