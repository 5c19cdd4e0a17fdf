#include <cstring>
#include <utility>

#include "cuda/src/enqueue.cuh"
#include "cuda/src/gpu.h"
#include "cuda/src/pinned.h"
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

void send_parcel(void* to, const void* from, int64_t bytes) {
  Parcel parcel = {};
  std::memcpy(parcel.bytes, from, bytes);
  enqueue(unpack, grid_for(bytes), static_cast<unsigned char*>(to), parcel, bytes);
}

void enqueue_transfer(const kernels::Transfer& kernel, void* to, const void* from) {
  const auto bytes = static_cast<size_t>(kernel.bytes);
  if (kernel.from.is_cuda() && kernel.to.is_cuda()) {
    SPOOLGRAD_CUDA_CHECK(
        cudaMemcpyPeerAsync(to, kernel.to.index(), from, kernel.from.index(), bytes, stream()));
  } else {
    const auto direction = kernel.to.is_cuda() ? cudaMemcpyHostToDevice : cudaMemcpyDeviceToHost;
    SPOOLGRAD_CUDA_CHECK(cudaMemcpyAsync(to, from, bytes, direction, stream()));
  }
}

}  // namespace

template <>
void run(const kernels::Transfer& kernel, Pointers data) {
  std::byte* to = data.get(0);
  const std::byte* from = data.get(1);
  const std::byte* on_host = kernel.to.is_cpu() ? to : from;
  const auto fits = [&](const auto& buffer) {
    return std::cmp_less_equal(kernel.bytes, sizeof(buffer));
  };
  if (!kernel.is_pinned && kernel.from.is_cpu() && fits(Parcel())) {
    return send_parcel(to, from, kernel.bytes);
  }

  if (kernel.non_blocking) {
    // The driver has taken its own copy of memory that is not pinned by the time this returns.
    enqueue_transfer(kernel, to, from);
    if (kernel.is_pinned) note_copy(on_host, kernel.to.is_cpu());
    return;
  }

  // A check that has failed must throw before a tensor changes.
  auto& staging = DeviceScope::current().gpu().mailbox->download;
  const bool is_staged = kernel.to.is_cpu() && fits(staging);
  if (kernel.overwrites && !is_staged) wait_for_stream();
  enqueue_transfer(kernel, is_staged ? staging : to, from);
  wait_for_stream();
  if (is_staged) std::memcpy(to, staging, kernel.bytes);
}

}  // namespace spoolgrad::cuda
