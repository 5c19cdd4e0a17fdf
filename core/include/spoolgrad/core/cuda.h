#pragma once

#include <spoolgrad/core/device.h>

#include <cstdint>
#include <string>

/// What a cudaStream_t points to, named here so that this header needs none of CUDA's.
struct CUstream_st;

// These exist in every build. A `device_index` of -1 means the current GPU. A function that needs a
// GPU throws where there is none, and says why.

namespace spoolgrad::cuda {

/// How many GPUs tensors can be put on: 0 with no GPU, no driver, or no CUDA back end.
DeviceIndex device_count();
/// Whether there is at least one.
bool is_available();
/// Always false: convolutions run on cuBLAS.
inline bool cudnn_is_available() { return false; }

/// The model, such as "NVIDIA H100 80GB HBM3".
std::string device_name(int64_t device_index = -1);

/// Waits for the GPU's work. If a check on values failed there, throws its Error.
void synchronize(int64_t device_index = -1);

/// The cudaStream_t that all work on the GPU goes to. Launch kernels of your own on it.
CUstream_st* current_stream(int64_t device_index = -1);

/// Seeds the default generator of the current GPU, or of every GPU. With none, does nothing.
void manual_seed(uint64_t seed);
void manual_seed_all(uint64_t seed);

/// The bytes of GPU memory that tensors hold; 0 if there is no GPU.
int64_t memory_allocated(int64_t device_index = -1);
/// The same with the freed memory that is kept for reuse.
int64_t memory_reserved(int64_t device_index = -1);
/// Returns the memory that is kept for reuse to the driver.
void empty_cache();

/// Whether a convolution times its algorithms once for each shape and keeps the fastest. Results
/// may then differ from run to run. Off at first.
void set_benchmark(bool enabled);
bool benchmark();
/// Whether float32 products may round their inputs to TF32, for speed. Off at first.
void set_allow_tf32(bool allowed);
bool allow_tf32();

}  // namespace spoolgrad::cuda
