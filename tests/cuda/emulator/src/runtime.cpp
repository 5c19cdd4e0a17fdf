#include "tests/cuda/emulator/src/runtime.h"

#include <cuda.h>

#include <algorithm>
#include <cstdlib>
#include <string_view>
#include <utility>

#include "tests/cuda/emulator/src/memory.h"

// Devices, their contexts, and error codes.

struct CUctx_st {
  bool is_made = false;
};

namespace cuda_emulator::detail {
namespace {

CUctx_st contexts[kMaxDevices];
int generation = 9;

thread_local CUcontext context_of_thread = nullptr;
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

int current_device() {
  return thread_has_context() ? static_cast<int>(context_of_thread - contexts) : device_of_thread;
}

bool thread_has_context() { return context_of_thread != nullptr; }

void bind_context() {
  context_of_thread = &contexts[current_device()];
  context_of_thread->is_made = true;
}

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

int cuda_emulator::set_generation(int major) {
  const std::lock_guard lock(the<std::recursive_mutex>());
  return std::exchange(generation, major);
}

bool cuda_emulator::has_context(int device) {
  const std::lock_guard lock(the<std::recursive_mutex>());
  return contexts[device].is_made;
}

CUresult cuDeviceGet(CUdevice* device, int index) {
  *device = index;
  return exists(index) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice device) {
  const std::lock_guard lock(the<std::recursive_mutex>());
  if (!exists(device)) return CUDA_ERROR_INVALID_DEVICE;
  *context = &contexts[device];
  (*context)->is_made = true;
  return CUDA_SUCCESS;
}

CUresult cuCtxGetCurrent(CUcontext* context) {
  *context = context_of_thread;
  return CUDA_SUCCESS;
}

CUresult cuCtxSetCurrent(CUcontext context) {
  context_of_thread = context;
  return CUDA_SUCCESS;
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
  return contextless_call([] { return last_error; });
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
  return contextless_call([&] {
    *count = device_count();
    return cudaSuccess;
  });
}

cudaError_t cudaGetDevice(int* device) {
  return contextless_call([&] {
    *device = current_device();
    return cudaSuccess;
  });
}

cudaError_t cudaSetDevice(int device) {
  return contextless_call([&] {
    if (!exists(device)) return cudaErrorInvalidDevice;
    device_of_thread = device;
    context_of_thread = nullptr;
    bind_context();  // as since CUDA 12
    return cudaSuccess;
  });
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int device) {
  return contextless_call([&] {
    if (!exists(device)) return cudaErrorInvalidDevice;
    // So small a device leaves all but the smallest products to cuBLAS, which is quicker here.
    static const auto multiprocessors = static_cast<int>(setting("CUDA_EMULATOR_SMS", 2));
    *properties = {.name = "Emulated CUDA device",
                   .totalGlobalMem = memory_limit,
                   .sharedMemPerBlock = kSharedBytes,
                   .sharedMemPerBlockOptin = kSharedBytesOnRequest,
                   .major = generation,
                   .minor = 0,
                   .multiProcessorCount = multiprocessors,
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
