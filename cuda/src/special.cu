#include "ops/src/kernels/special.h"

#include <cmath>

#include "cuda/src/draw.cuh"
#include "cuda/src/elements.cuh"

namespace spoolgrad::cuda {
namespace {

template <class T>
__global__ void compute_special(Fault fault, kernels::Special kernel, T* result, const T* first,
                                const T* second) {
  if (fault.is_raised()) return;
  for (const int64_t i : grid_stride(kernel.count)) kernel.compute(i, result, first, second);
}

/// The random numbers of one element. Its blocks lie `step` apart, so no other element uses them,
/// however many it needs.
struct ElementSource {
  __device__ PhiloxStream::Block take() {
    const PhiloxStream::Block block = state.block(next);
    next += step;
    return block;
  }
  __device__ double uniform() { return fraction<double>(take().words); }
  __device__ double normal() {
    const PhiloxStream::Block block = take();
    const double radius = std::sqrt(-2 * std::log1p(-fraction<double>(block.words)));
    return radius * cospi(2 * fraction<double>(block.words + 2));
  }

  PhiloxStream state;
  int64_t next;
  int64_t step;
};

__global__ void draw_by_rejection(Fault fault, kernels::DrawByRejection kernel, double* result,
                                  PhiloxStream* stream, const double* parameters) {
  if (fault.is_raised()) return;
  const PhiloxStream state = *stream;
  for (const int64_t i : grid_stride(kernel.count)) {
    ElementSource source{state, i, kernel.count};
    result[i] = kernel.draw(parameters[i], source);
  }
  if (is_last_at_work(fault)) stream->offset = state.offset + 1;
}

}  // namespace

template <>
void run(const kernels::Special& kernel, Pointers data) {
  cuda::dispatch<float, double>("special", kernel.dtype, [&]<class T>(std::type_identity<T>) {
    enqueue(compute_special<T>, grid_for(kernel.count), kernel, data.get<T>(0),
            data.get<const T>(1), data.get<const T>(2));
  });
}

template <>
void run(const kernels::DrawByRejection& kernel, Pointers data) {
  enqueue(draw_by_rejection, grid_for(kernel.count), kernel, data.get<double>(0),
          data.get<PhiloxStream>(1), data.get<const double>(2));
}

}  // namespace spoolgrad::cuda
