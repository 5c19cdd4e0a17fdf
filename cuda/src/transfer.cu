#include <cstring>

#include "cuda/src/enqueue.cuh"
#include "ops/src/kernels/copy.h"

namespace spoolgrad::cuda {
namespace {

/// So few bytes that they can travel among a kernel's arguments, and the host need not wait.
struct Parcel {
  unsigned char bytes[256];
};

/// No failed check affects data from the host, so this writes even after one.
__global__ void unpack(Fault /*fault*/, unsigned char* to, Parcel parcel, int64_t count) {
  for (const int64_t i : grid_stride(count)) to[i] = parcel.bytes[i];
}

}  // namespace

template <>
void run(const kernels::Transfer& kernel, Pointers data) {
  auto* to = data.get<unsigned char>(0);
  const std::byte* from = data.get(1);
  const auto bytes = static_cast<size_t>(kernel.bytes);
  if (kernel.from.is_cpu() && bytes <= sizeof(Parcel)) {
    Parcel parcel = {};
    std::memcpy(parcel.bytes, from, bytes);
    return enqueue(unpack, grid_for(kernel.bytes), to, parcel, kernel.bytes);
  }

  // A check that has failed throws here, before the destination changes.
  wait_for_stream();
  if (kernel.from.is_cuda() && kernel.to.is_cuda()) {
    SPOOLGRAD_CUDA_CHECK(
        cudaMemcpyPeerAsync(to, kernel.to.index(), from, kernel.from.index(), bytes, stream()));
  } else {
    const auto direction = kernel.to.is_cuda() ? cudaMemcpyHostToDevice : cudaMemcpyDeviceToHost;
    SPOOLGRAD_CUDA_CHECK(cudaMemcpyAsync(to, from, bytes, direction, stream()));
  }
  // The other device knows nothing of this stream, and may reuse its memory as soon as we return.
  SPOOLGRAD_CUDA_CHECK(cudaStreamSynchronize(stream()));
}

}  // namespace spoolgrad::cuda
