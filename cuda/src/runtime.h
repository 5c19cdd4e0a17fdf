#pragma once

#include <cuda_runtime.h>
#include <spoolgrad/core/device.h>

#include <cstddef>

#include "core/src/cuda_backend.h"

// What the host side of a kernel uses. While cuda::run is called, the call's GPU is "in scope".

/// What the driver's CUcontext points to.
struct CUctx_st;

namespace spoolgrad::cuda {

struct Gpu;

/// Makes a GPU's context the thread's, and afterwards restores the one that it had, or none. To go
/// back with cudaSetDevice would make a context on GPU 0, in a program that never uses that one.
class DeviceScope {
 public:
  /// Errors inside the scope name `operation`.
  DeviceScope(const char* operation, Device device);
  DeviceScope(const DeviceScope&) = delete;
  DeviceScope& operator=(const DeviceScope&) = delete;
  ~DeviceScope();

  /// The calling thread's innermost scope, which must exist.
  static const DeviceScope& current();

  const char* operation() const { return operation_; }
  Gpu& gpu() const { return *gpu_; }

 private:
  const char* operation_;
  Gpu* gpu_;
  CUctx_st* previous_context_ = nullptr;
  const DeviceScope* outer_;
};

/// The GPU in scope, and its one stream, which every launch, copy and library handle must name.
Device current_device();
cudaStream_t stream();
/// Takes the place of that stream, unless it is null, while the thread records a KernelGraph.
extern constinit thread_local cudaStream_t side_stream;

/// Throws the Error for a call of the runtime that has failed.
[[noreturn]] void fail_status(cudaError_t status, const char* call);

inline void check(cudaError_t status, const char* call) {
  if (status != cudaSuccess) fail_status(status, call);
}

/// Whether work for the stream goes into a CUDA Graph, and so cannot be waited for.
bool is_capturing();

/// Waits for the stream, and throws if a check on values has failed. Not for cuda::run to call,
/// unless it is a transfer. The caller holds the GPU's turn.
void wait_for_stream();

/// Memory for the kernels of one call. It may be dropped as soon as they are enqueued, since
/// whatever gets it next runs later on the same stream.
class Scratch {
 public:
  explicit Scratch(size_t bytes) : device_(current_device()), block_(allocate(bytes, device_)) {}
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() { deallocate(block_, device_); }

  template <class T = std::byte>
  T* get() const {
    return static_cast<T*>(block_);
  }

 private:
  Device device_;
  void* block_;
};

}  // namespace spoolgrad::cuda

/// Calls the CUDA runtime, and throws if that fails.
#define SPOOLGRAD_CUDA_CHECK(call) ::spoolgrad::cuda::check(call, #call)
