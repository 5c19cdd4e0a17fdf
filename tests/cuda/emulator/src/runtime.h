#pragma once

#include <cuda_runtime.h>

#include <cstddef>
#include <cstdint>
#include <mutex>

// What all parts of the emulator share. One lock guards all of its state. That state is never
// destroyed, so that tensors with static lifetime can still be freed.

namespace cuda_emulator::detail {

inline constexpr int kMaxDevices = 4;
inline constexpr int kNoDevice = -1;
inline constexpr int kMaxThreadsPerBlock = 1024;
inline constexpr dim3 kMaxBlock(1024, 1024, 64);
inline constexpr dim3 kMaxGrid(0x7fffffff, 65535, 65535);
inline constexpr size_t kSharedBytes = 48 << 10;
inline constexpr size_t kSharedBytesOnRequest = 227 << 10;

/// The one T of the process.
template <class T>
T& the() {
  static T& instance = *new T;
  return instance;
}

/// The number in an environment variable.
int64_t setting(const char* name, int64_t otherwise);

/// With CUDA_EMULATOR_DRY_RUN=1, kernels and products are checked and counted, but do not run.
inline bool is_dry_run() {
  static const bool dry = setting("CUDA_EMULATOR_DRY_RUN", 0) != 0;
  return dry;
}

/// That of the thread's context or, if it has none, the one that it would get.
int current_device();
bool thread_has_context();
/// Gives the thread the context of its current device, and makes that if need be.
void bind_context();

/// Whether a function of cudaLaunchHostFunc is running.
extern bool in_host_function;

/// Why no call can succeed now, if none can.
cudaError_t refusal();
cudaError_t remember(cudaError_t status);

/// Runs the body of one of the few API functions that need no context.
template <class Body>
cudaError_t contextless_call(const Body& body) {
  const std::lock_guard lock(the<std::recursive_mutex>());
  const cudaError_t refused = refusal();
  return remember(refused != cudaSuccess ? refused : body());
}

/// Runs the body of any other.
template <class Body>
cudaError_t api_call(const Body& body) {
  return contextless_call([&] {
    bind_context();
    return body();
  });
}

}  // namespace cuda_emulator::detail
