#pragma once

#include <cuda_runtime.h>
#include <gmock/gmock.h>

#include <cstddef>
#include <vector>

#define ASSERT_OK(call) ASSERT_EQ(call, cudaSuccess)
#define EXPECT_OK(call) EXPECT_EQ(call, cudaSuccess)
/// Expects the emulator to end the process with this message.
#define EXPECT_FAULT(statement, message) EXPECT_DEATH(statement, "CUDA emulator: .*" message)

namespace cuda_emulator::test {

inline constexpr unsigned kAllLanes = ~0U;

/// A test with a stream on device 0.
class OnStream : public ::testing::Test {
 protected:
  OnStream() {
    EXPECT_OK(cudaSetDevice(0));
    stream = new_stream();
  }
  ~OnStream() override {
    for (void* pointer : allocations_) EXPECT_OK(cudaFree(pointer));
    cudaGetLastError();
  }

  static cudaStream_t new_stream() {
    cudaStream_t made = nullptr;
    EXPECT_OK(cudaStreamCreateWithFlags(&made, cudaStreamNonBlocking));
    return made;
  }

  template <class T = int>
  T* allocate(size_t count) {
    T* pointer = nullptr;
    EXPECT_OK(cudaMalloc(&pointer, count * sizeof(T)));
    allocations_.push_back(pointer);
    return pointer;
  }

  template <class T = int>
  T* upload(const std::vector<T>& values) {
    T* pointer = allocate<T>(values.size());
    EXPECT_OK(cudaMemcpyAsync(pointer, values.data(), values.size() * sizeof(T),
                              cudaMemcpyHostToDevice, stream));
    return pointer;
  }

  template <class T>
  std::vector<T> download(const T* pointer, size_t count) {
    std::vector<T> values(count);
    EXPECT_OK(
        cudaMemcpyAsync(values.data(), pointer, count * sizeof(T), cudaMemcpyDeviceToHost, stream));
    EXPECT_OK(cudaStreamSynchronize(stream));
    return values;
  }

  template <class... Parameters, class... Arguments>
  cudaError_t launch(void (*kernel)(Parameters...), dim3 grid, dim3 block, Arguments... arguments) {
    const cudaLaunchConfig_t config{grid, block, shared_bytes, stream, nullptr, 0};
    return cudaLaunchKernelEx(&config, kernel, arguments...);
  }

  /// Launches, and waits.
  template <class... Parameters, class... Arguments>
  void run(void (*kernel)(Parameters...), dim3 grid, dim3 block, Arguments... arguments) {
    EXPECT_OK(launch(kernel, grid, block, arguments...));
    EXPECT_OK(cudaStreamSynchronize(stream));
  }

  cudaStream_t stream;
  size_t shared_bytes = 0;

 private:
  std::vector<void*> allocations_;
};

/// Adds `amount` to one element.
inline __global__ void add(int* values, int index, int amount) { values[index] += amount; }

}  // namespace cuda_emulator::test
