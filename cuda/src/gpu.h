#pragma once

#include <cuda.h>
#include <cuda_runtime.h>
#include <spoolgrad/core/device.h>

#include <atomic>
#include <cstddef>
#include <mutex>

#include "cuda/src/allocator.h"
#include "cuda/src/fault_record.h"

namespace spoolgrad::cuda {

/// Pinned memory that a GPU writes and the host reads after a wait.
struct Mailbox {
  FaultReport report;
  /// A small download lands here, until the host knows that no check has failed.
  std::byte download[64 << 10];
};

/// All that the back end keeps for one GPU. It is never destroyed, so that tensors with static
/// lifetime can still be freed.
struct Gpu {
  Device device = kCUDA;
  Allocator allocator;

  /// Held while a thread sends work to the stream, and for as long as one captures from it.
  std::recursive_mutex turn;

  /// The rest is made when the GPU is first in scope.
  std::once_flag started;
  std::atomic<CUcontext> context = nullptr;
  int multiprocessors = 0;
  cudaStream_t stream = nullptr;
  FaultRecord* fault = nullptr;
  Mailbox* mailbox = nullptr;

  /// What all KernelGraphs share, under the turn: the stream that records them, and the memory for
  /// their kernels' scratch.
  cudaStream_t recording_stream = nullptr;
  std::weak_ptr<PrivatePool> graph_scratch;
};

/// The GPU of this index, or the current one for -1. Throws, saying why, if there is none.
Gpu& find_gpu(const char* operation, int64_t index);

/// A GPU for work that any can do. It is one that is in use already, if there is such a one.
Device any_gpu(const char* operation);

}  // namespace spoolgrad::cuda
