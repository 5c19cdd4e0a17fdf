#pragma once

#include <cuda_runtime_api.h>
#include <device_functions.h>

#include <cstddef>
#include <type_traits>

// The runtime's C++ layer.

namespace cuda_emulator::detail {

/// A kernel with its arguments, as bytes that `run` knows how to call.
struct BoundKernel {
  const void* function;
  void (*run)(const void* bytes);
  const void* bytes;
  size_t size;
};

cudaError_t launch(const cudaLaunchConfig_t& config, const BoundKernel& kernel);

template <class... Parameters>
cudaError_t bind_and_launch(const cudaLaunchConfig_t& config, void (*kernel)(Parameters...),
                            std::type_identity_t<Parameters>... arguments) {
  static_assert((std::is_trivially_copyable_v<Parameters> && ...), "arguments travel as bytes");
  const auto call = [kernel, arguments...] { kernel(arguments...); };
  using Call = decltype(call);
  static_assert(sizeof(Call) - sizeof(kernel) <= 32764, "the arguments are too large for CUDA");
  static_assert(alignof(Call) <= alignof(std::max_align_t));
  const auto run = [](const void* bytes) { (*static_cast<Call*>(bytes))(); };
  return launch(config, {reinterpret_cast<const void*>(kernel), run, &call, sizeof(Call)});
}

}  // namespace cuda_emulator::detail

template <class... Parameters, class... Arguments>
cudaError_t cudaLaunchKernelEx(const cudaLaunchConfig_t* config, void (*kernel)(Parameters...),
                               Arguments&&... arguments) {
  return cuda_emulator::detail::bind_and_launch(*config, kernel, arguments...);
}

template <class... Parameters>
cudaError_t cudaFuncSetAttribute(void (*kernel)(Parameters...), cudaFuncAttribute attribute,
                                 int value) {
  return cudaFuncSetAttribute(reinterpret_cast<const void*>(kernel), attribute, value);
}

template <class T>
cudaError_t cudaMalloc(T** pointer, size_t bytes) {
  return cudaMalloc(reinterpret_cast<void**>(pointer), bytes);
}
template <class T>
cudaError_t cudaHostAlloc(T** pointer, size_t bytes, unsigned flags) {
  return cudaHostAlloc(reinterpret_cast<void**>(pointer), bytes, flags);
}
template <class T>
cudaError_t cudaMallocHost(T** pointer, size_t bytes, unsigned flags = 0) {
  return cudaHostAlloc(pointer, bytes, flags);
}
template <class T>
cudaError_t cudaHostGetDevicePointer(T** on_device, void* on_host, unsigned flags) {
  return cudaHostGetDevicePointer(reinterpret_cast<void**>(on_device), on_host, flags);
}
