#pragma once

#include <cstddef>
#include <cstdint>

// What the emulator adds to CUDA's own API. It also reads these variables, once:
//
//   CUDA_EMULATOR_DEVICES    how many devices there are (2), or "none" for a missing driver
//   CUDA_EMULATOR_SMS        how many multiprocessors each says it has (2)
//   CUDA_EMULATOR_SEED       decides the order of blocks and threads (0)
//   CUDA_EMULATOR_DRY_RUN    if 1, kernels are checked and counted but do not run
//   CUDA_EMULATOR_MPROTECT   if 1, hides device memory without the CPU's protection keys
//
// What a real device would answer with a status, the emulator does too. What would be undefined
// there ends the process with a message that starts with "CUDA emulator:".

#define CUDA_EMULATOR 1

namespace cuda_emulator {

/// Starts another sequence of orders for blocks and threads.
void set_seed(uint64_t seed);

/// Sets how many bytes each device has, and returns how many it had.
size_t set_memory_limit(size_t bytes);

/// Sets the major compute capability of all devices, and returns what it was.
int set_generation(int major);

/// Whether anything has made the device's context, which takes memory on a real one.
bool has_context(int device);

/// What has happened since the process started, on all devices.
struct Counts {
  int64_t kernels_launched = 0;
  /// Those of the kernels that are cuBLAS's.
  int64_t blas_calls = 0;
  int64_t graphs_launched = 0;
  int64_t allocations = 0;
  /// Calls that made the host wait for a device.
  int64_t synchronizations = 0;
  /// Calls that copy or set memory, and the bytes of those that cross to a device and back.
  int64_t copies = 0;
  int64_t bytes_uploaded = 0;
  int64_t bytes_downloaded = 0;
};
Counts counts();

/// Stands in for `extern __shared__`, inside a kernel.
void* dynamic_shared_memory();

}  // namespace cuda_emulator
