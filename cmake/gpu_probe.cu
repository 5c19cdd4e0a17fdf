// cmake/find_gpu.cmake builds and runs this. It succeeds if a kernel runs on one of the GPUs.

#include <cublasLt.h>
#include <cublas_v2.h>
#include <cuda_runtime.h>

// An nvcc that is older than the standard library stumbles over these.
#include <algorithm>
#include <complex>
#include <concepts>
#include <cstdio>
#include <functional>
#include <memory>

template <std::integral T>
__global__ void answer(T* result) {
  *result = 42;
}

int main() {
  int count = 0;
  cudaError_t status = cudaGetDeviceCount(&count);
  for (int device = 0; device < count; ++device) {
    int* result = nullptr;
    int found = 0;
    status = cudaSetDevice(device);
    if (status == cudaSuccess) status = cudaMalloc(&result, sizeof(int));
    if (status == cudaSuccess) {
      void* arguments[] = {&result};
      status = cudaLaunchKernel(answer<int>, 1, 1, arguments);
    }
    if (status == cudaSuccess) status = cudaMemcpy(&found, result, sizeof(int), cudaMemcpyDefault);
    if (found == 42) return 0;
  }
  int driver = 0;
  cudaDriverGetVersion(&driver);
  std::printf("driver %d.%d: %s\n", driver / 1000, driver % 1000 / 10, cudaGetErrorString(status));
  return 1;
}
