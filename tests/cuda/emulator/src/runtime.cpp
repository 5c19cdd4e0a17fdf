#include "tests/cuda/emulator/src/runtime.h"

#include <algorithm>
#include <cstdlib>
#include <string_view>
#include <utility>

#include "tests/cuda/emulator/src/memory.h"

// Devices and error codes.

namespace cuda_emulator::detail {
namespace {

thread_local int device_of_thread = 0;
thread_local cudaError_t last_error = cudaSuccess;

bool has_driver() {
  static const char* const devices = std::getenv("CUDA_EMULATOR_DEVICES");
  static const bool present = devices == nullptr || std::string_view(devices) != "none";
  return present;
}

int device_count() {
  static const int count = std::clamp<int>(setting("CUDA_EMULATOR_DEVICES", 2), 0, kMaxDevices);
  return count;
}

bool exists(int device) { return device >= 0 && device < device_count(); }

}  // namespace

bool in_host_function = false;

int64_t setting(const char* name, int64_t otherwise) {
  const char* text = std::getenv(name);
  return text == nullptr ? otherwise : std::strtoll(text, nullptr, 10);
}

int current_device() { return device_of_thread; }

cudaError_t refusal() {
  if (!has_driver()) return cudaErrorInsufficientDriver;
  if (device_count() == 0) return cudaErrorNoDevice;
  return in_host_function ? cudaErrorNotPermitted : cudaSuccess;
}

cudaError_t remember(cudaError_t status) {
  if (status != cudaSuccess) last_error = status;
  return status;
}

}  // namespace cuda_emulator::detail

using namespace cuda_emulator::detail;

cuda_emulator::Counts cuda_emulator::counts() {
  const std::lock_guard lock(the<std::recursive_mutex>());
  return the<Counts>();
}

const char* cudaGetErrorName(cudaError_t error) {
#define NAME(name, value, text) \
  if (error == name) return #name;
  CUDA_EMULATOR_ERRORS(NAME)
  return "unrecognized error code";
}

const char* cudaGetErrorString(cudaError_t error) {
#define TEXT(name, value, text) \
  if (error == name) return text;
  CUDA_EMULATOR_ERRORS(TEXT)
  return "unrecognized error code";
}

cudaError_t cudaPeekAtLastError() {
  return api_call([] { return last_error; });
}

cudaError_t cudaGetLastError() {
  const cudaError_t error = cudaPeekAtLastError();
  last_error = cudaSuccess;
  return error;
}

cudaError_t cudaDriverGetVersion(int* version) {
  *version = has_driver() ? CUDART_VERSION : 0;
  return cudaSuccess;
}

cudaError_t cudaRuntimeGetVersion(int* version) {
  *version = CUDART_VERSION;
  return cudaSuccess;
}

cudaError_t cudaGetDeviceCount(int* count) {
  return api_call([&] {
    *count = device_count();
    return cudaSuccess;
  });
}

cudaError_t cudaGetDevice(int* device) {
  return api_call([&] {
    *device = device_of_thread;
    return cudaSuccess;
  });
}

cudaError_t cudaSetDevice(int device) {
  return api_call([&] {
    if (!exists(device)) return cudaErrorInvalidDevice;
    device_of_thread = device;
    return cudaSuccess;
  });
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int device) {
  return api_call([&] {
    if (!exists(device)) return cudaErrorInvalidDevice;
    // So small a device keeps grids short, and makes small tensors go round grid-stride loops.
    *properties = {.name = "Emulated CUDA device",
                   .totalGlobalMem = memory_limit,
                   .sharedMemPerBlock = kSharedBytes,
                   .sharedMemPerBlockOptin = kSharedBytesOnRequest,
                   .major = 9,
                   .minor = 0,
                   .multiProcessorCount = 2,
                   .warpSize = warpSize,
                   .maxThreadsPerBlock = kMaxThreadsPerBlock,
                   .maxThreadsPerMultiProcessor = kMaxThreadsPerBlock,
                   .maxThreadsDim = {kMaxBlock.x, kMaxBlock.y, kMaxBlock.z},
                   .maxGridSize = {kMaxGrid.x, kMaxGrid.y, kMaxGrid.z}};
    return cudaSuccess;
  });
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int device) {
  cudaDeviceProp p;
  if (const cudaError_t error = cudaGetDeviceProperties(&p, device)) return error;
  const std::pair<cudaDeviceAttr, size_t> values[] = {
      {cudaDevAttrMaxThreadsPerBlock, p.maxThreadsPerBlock},
      {cudaDevAttrMaxSharedMemoryPerBlock, p.sharedMemPerBlock},
      {cudaDevAttrWarpSize, p.warpSize},
      {cudaDevAttrMultiProcessorCount, p.multiProcessorCount},
      {cudaDevAttrMaxThreadsPerMultiProcessor, p.maxThreadsPerMultiProcessor},
      {cudaDevAttrComputeCapabilityMajor, p.major},
      {cudaDevAttrComputeCapabilityMinor, p.minor},
      {cudaDevAttrMaxSharedMemoryPerBlockOptin, p.sharedMemPerBlockOptin}};
  for (const auto& [known, number] : values) {
    if (known != attribute) continue;
    *value = static_cast<int>(number);
    return cudaSuccess;
  }
  return remember(cudaErrorInvalidValue);
}
