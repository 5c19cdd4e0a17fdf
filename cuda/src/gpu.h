#pragma once

#include <cuda_runtime.h>
#include <spoolgrad/core/device.h>

#include <mutex>

#include "cuda/src/allocator.h"
#include "cuda/src/fault_record.h"

namespace spoolgrad::cuda {

/// All that the back end keeps for one GPU. It is never destroyed, so that tensors with static
/// lifetime can still be freed.
struct Gpu {
  Device device = kCUDA;
  Allocator allocator;

  /// Held while a thread sends work to the stream, and for as long as one captures from it.
  std::recursive_mutex turn;

  /// The rest is made when the GPU is first in scope.
  std::once_flag started;
  cudaStream_t stream = nullptr;
  FaultRecord* fault = nullptr;
  /// Held from reading the record to clearing it.
  std::mutex fault_mutex;
};

/// The GPU of this index, or the current one for -1. Throws, saying why, if there is none.
Gpu& find_gpu(const char* operation, int64_t index);

}  // namespace spoolgrad::cuda
